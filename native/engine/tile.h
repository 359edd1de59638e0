// Some kilobytes of text, copied as UTF-8 and cut into fragments. Short rows then share one scan,
// and reading past the end of a fragment is safe.
#pragma once

#include <compare>

#include "base/lookups.h"
#include "engine/cuts.h"

namespace tokenloom {

// A place in a list of texts. Unless `unit` is 0, it is a certain cut.
struct Cursor {
  size_t row;
  uint32_t unit;

  auto operator<=>(const Cursor&) const = default;
};

class Tile {
 public:
  // A row, or the part of one between two certain cuts.
  struct Part {
    size_t row;
    uint32_t end;           // In the text.
    uint32_t end_fragment;  // Set by `cut`.
    Position position;
    bool ends_row;
  };

  // Takes text from `at`, and returns where it stopped. Without `cuts` it takes whole rows.
  Cursor fill(std::span<const Source> rows, Cursor at, Cursor end, const Cuts* cuts);
  void cut(const Cuts& cuts);

  std::span<const Part> parts() const { return parts_; }
  const uint8_t* text() const { return text_.data(); }
  size_t size() const { return text_.size(); }
  size_t capacity() const { return text_.capacity(); }

  // Fragment i is text[bounds[i], bounds[i + 1]).
  const uint32_t* bounds() const { return bounds_.data(); }
  uint32_t fragment_count() const { return bounds_.size() - 1; }
  Bytes fragments(uint32_t first, uint32_t end) const {
    return {text() + bounds_[first], bounds_[end] - bounds_[first]};
  }

 private:
  uint32_t fragment_at(uint32_t byte) const;

  Buffer<uint8_t> text_;
  Buffer<Part> parts_;
  Buffer<uint64_t> part_ends_;  // One bit for each byte.
  Buffer<uint32_t> bounds_;
};

}  // namespace tokenloom
