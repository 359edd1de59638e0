// Writes each space as a marker, and may start a range with one. With a space for the marker, this
// is ByteLevel's add_prefix_space.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class MarkSpaces {
 public:
  explicit MarkSpaces(const Tables& tables)
      : marker_(take_utf8(tables, "marker")),
        prefix_(static_cast<Prefix>(tables.integer("prefix", kNever, kAlways))) {
    tables.require(!marker_.empty(), "marker");
    marker_code_ = utf8::read(marker_.data()).code;
  }

  // Whether the ids depend on spans, so that the start of a row must always run aligned.
  bool reads_origin() const { return prefix_ == kFirst; }
  bool always_prefixes() const { return prefix_ == kAlways; }
  uint32_t marker_code() const { return marker_code_; }

  template <bool Aligned>
  void rewrite(TextView<Aligned> range, Text<Aligned>& out, const Context& context) const {
    const bool wanted =
        prefix_ == kAlways || (prefix_ == kFirst && range.span_at(0).start <= context.origin);
    const uint32_t first = range.char_at(0).code;
    if (wanted && first != ' ' && first != marker_code_) out.append(marker_, range.span_at(0));
    size_t done = 0;
    InterruptCheck interrupts;
    for (size_t at; (at = find_byte(range.bytes(), done, ' ')) < range.size; interrupts.reach(at)) {
      out.append(range.slice(done, at));
      out.append(marker_, range.span_at(at));
      done = at + 1;
    }
    out.append(range.slice(done, range.size));
  }

 private:
  enum Prefix { kNever, kFirst, kAlways };

  Bytes marker_;
  uint32_t marker_code_;
  Prefix prefix_;
};

}  // namespace tokenloom
