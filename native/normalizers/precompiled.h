// SentencePiece's character map, applied as the reference applies it: a short grapheme cluster is
// replaced whole by the mapping of its shortest mapped prefix; any other goes character by
// character.
#pragma once

#include <optional>

#include "pipeline/dfa.h"

namespace tokenloom {

class Precompiled {
 public:
  explicit Precompiled(const Tables& tables)
      : graphemes_(tables.scope("graphemes")),
        units_(tables.array<uint32_t>("units")),
        replacements_(take_utf8(tables, "replacements")) {
    tables.require(!units_.empty(), "units");
  }

  // Among characters that cluster as a letter does, each is a cluster of its own.
  bool may_act_on(uint32_t code) const {
    uint8_t bytes[4];
    return !graphemes_.treats_alike(code, 'a') || find({bytes, utf8::write(code, bytes)});
  }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context& context) const {
    if (!has_any_key(text.bytes())) return text;
    Editor<Aligned> editor(text, scratch);
    graphemes_.for_each_match(text.bytes(), [&](size_t begin, size_t end) {
      if (end - begin <= kLongestCluster && replace(text, begin, end, editor)) return;
      Pacer pacer(begin);
      for (size_t at = begin, next; at < end; pacer.reach(at = next)) {
        next = at + utf8::length_from_lead(text.data[at]);
        replace(text, at, next, editor);
      }
    });
    const TextView<Aligned> result = editor.finish();
    // After deleting a row's first characters, the reference takes what follows for its start.
    // That decides Metaspace's "first", and so the ids.
    if (Aligned && !result.empty() && text.span_at(0).start <= context.origin) {
      context.origin = std::max(context.origin, result.span_at(0).start);
    }
    return result;
  }

 private:
  static constexpr size_t kLongestCluster = 5;

  // A unit of the Darts double array holds a label, a leaf flag and the offset of its children.
  static uint32_t label(uint32_t unit) { return unit & 0x800000FF; }
  static bool has_leaf(uint32_t unit) { return unit & 0x100; }
  static uint32_t offset(uint32_t unit) { return unit >> 10 << (unit & 0x200 ? 8 : 0); }
  static uint32_t leaf_value(uint32_t unit) { return unit & 0x7FFFFFFF; }

  // Where the mapping of the shortest key that starts `text` begins. The array comes from a
  // downloaded file as it is, so each step is checked.
  std::optional<size_t> find(Bytes text) const {
    size_t at = offset(units_[0]);
    for (const uint8_t byte : text) {
      at ^= byte;
      if (byte == 0 || at >= units_.size() || label(units_[at]) != byte) break;
      const uint32_t unit = units_[at];
      at ^= offset(unit);
      if (has_leaf(unit)) {
        return at < units_.size() ? std::optional<size_t>(leaf_value(units_[at])) : std::nullopt;
      }
    }
    return std::nullopt;
  }

  bool has_any_key(Bytes text) const {
    Pacer pacer;
    for (size_t at = 0; at < text.size(); at += utf8::length_from_lead(text[at])) {
      pacer.reach(at);
      if (find(text.subspan(at, std::min(kLongestCluster, text.size() - at)))) return true;
    }
    return false;
  }

  // The nth new character points at the nth old one, or at the last.
  template <bool Aligned>
  bool replace(TextView<Aligned> text, size_t begin, size_t end, Editor<Aligned>& editor) const {
    const auto found = find(text.slice(begin, end).bytes());
    if (!found || *found >= replacements_.size() || utf8::is_continuation(replacements_[*found])) {
      return false;
    }
    Text<Aligned>& out = editor.replace(begin, end);
    size_t source = begin;
    for (size_t at = *found; at < replacements_.size() && replacements_[at] != 0;) {
      const size_t bytes = utf8::length_from_lead(replacements_[at]);
      out.append(replacements_.subspan(at, bytes), text.span_at(source));
      at += bytes;
      const size_t next = source + utf8::length_from_lead(text.data[source]);
      if (next < end) source = next;
    }
    return true;
  }

  Dfa graphemes_;
  std::span<const uint32_t> units_;
  Bytes replacements_;  // Each ends at a zero byte.
};

}  // namespace tokenloom
