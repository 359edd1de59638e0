// How tokenized samples become rows: templates, truncation, windows and padding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tokenloom {

// One place in a template: a segment's tokens, or one fixed token.
struct TemplatePart {
  static constexpr int32_t kFixed = -1;

  int32_t segment;
  int32_t id;
  int32_t type_id;
};

struct Template {
  std::vector<TemplatePart> parts;
  int64_t fixed_tokens = 0;
  std::vector<int32_t> repeats;  // How often each segment occurs. Empty if there is no template.

  // The segment that comes first in a row: 1 for `$B $A`.
  size_t leading_segment() const {
    for (const TemplatePart& part : parts) {
      if (part.segment != TemplatePart::kFixed) return part.segment;
    }
    return 0;
  }
};

enum class Truncation { kNone, kLongestFirst, kOnlyFirst, kOnlySecond };

struct Layout {
  static constexpr int64_t kNoWindows = -1;

  std::vector<Template> templates;  // By the number of segments.

  Truncation truncation = Truncation::kNone;
  int64_t max_length = 0;
  int64_t overlap = kNoWindows;
  bool truncate_left = false;

  int64_t least_width = 0;
  int64_t round_to = 1;
  bool pad_left = false;
  int32_t pad_id = 0;
  int32_t pad_type_id = 0;

  // What is left of `max_length` for a sample's own tokens.
  int64_t budget(size_t segments) const { return max_length - templates[segments].fixed_tokens; }
};

}  // namespace tokenloom
