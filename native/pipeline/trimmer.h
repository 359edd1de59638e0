// Takes the spaces that a token's text begins and ends with out of its span.
#pragma once

#include "normalizers/edges.h"
#include "pipeline/token_arrays.h"

namespace tokenloom {

class Trimmer {
 public:
  struct Spaces {
    uint16_t leading;
    uint16_t trailing;
  };

  explicit Trimmer(const Tables& tables)
      : by_id_(tables.array<Spaces>("by_id")),
        spaces_(take_map<uint8_t>(tables, "spaces")),
        spares_opening_space_(tables.flag("spares_opening_space")) {}

  bool spares_opening_space() const { return spares_opening_space_; }

  // Each returns the token's LeadingSpaceFix.
  uint8_t trim(Span& span, uint32_t id) const {
    return id < by_id_.size() ? trim(span, by_id_[id].leading, by_id_[id].trailing) : 0;
  }

  uint8_t trim(Span& span, Bytes text) const {
    const size_t begin = skip_forward(text, 0, spaces_);
    const size_t end = skip_backward(text, text.size(), 0, spaces_);
    return trim(span, utf8::count_chars(text.data(), begin),
                utf8::count_chars(text.data() + end, text.size() - end));
  }

 private:
  static Span trimmed(Span span, int64_t leading, int64_t trailing) {
    const auto start = static_cast<int32_t>(std::min<int64_t>(span.start + leading, span.end));
    return {start, static_cast<int32_t>(std::max<int64_t>(span.end - trailing, start))};
  }

  uint8_t trim(Span& span, int64_t leading, int64_t trailing) const {
    const Span opening =
        trimmed(span, spares_opening_space_ && leading == 1 ? 0 : leading, trailing);
    span = trimmed(span, leading, trailing);
    return (opening.start < span.start ? kStartsEarlier : 0) |
           (opening.end < span.end ? kEndsEarlier : 0);
  }

  std::span<const Spaces> by_id_;
  CodePointSet spaces_;
  bool spares_opening_space_;
};

}  // namespace tokenloom
