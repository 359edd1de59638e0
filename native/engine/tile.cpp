#include "engine/tile.h"

#include "base/errors.h"
#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kTileBytes = 16 << 10;
constexpr size_t kTileRows = 2048;

}  // namespace

Cursor Tile::fill(std::span<const Source> rows, Cursor at, Cursor end, const Cuts* cuts) {
  text_.clear();
  parts_.clear();
  while (at < end && text_.size() < kTileBytes && parts_.size() < kTileRows) {
    const Source& row = rows[at.row];
    if (at.row + 1 < rows.size()) rows[at.row + 1].prefetch();
    uint32_t stop = at.row == end.row ? end.unit : row.size;
    if (stop - at.unit > kTileBytes && cuts != nullptr) {
      stop = cuts->next_certain(row.slice(0, stop), size_t{at.unit} + kTileBytes);
    }
    const Source part = row.slice(at.unit, stop);
    part.append_utf8(text_);
    if (text_.size() > kLongestText) {
      throw IndexedTextError(at.row, "2 GiB of the text have no place to cut them; split it");
    }
    const bool ends_row = stop == row.size;
    parts_.push_back({at.row, uint32_t(text_.size()), 0, part.position, ends_row});
    at = ends_row ? Cursor{at.row + 1, 0} : Cursor{at.row, stop};
  }
  std::memset(text_.room(2 * kCutBlock), 0, 2 * kCutBlock);
  return at;
}

void Tile::cut(const Cuts& cuts) {
  const size_t size = text_.size();
  part_ends_.resize(size / 64 + 1);
  std::ranges::fill(part_ends_, 0);
  for (const Part& part : parts_) {
    if (part.end != 0) part_ends_[(part.end - 1) / 64] |= uint64_t{1} << (part.end - 1) % 64;
  }
  bounds_.clear();
  bounds_.push_back(0);
  uint32_t* const ends = bounds_.room(size + kCutBlock);
  bounds_.set_end(ends + cuts.find(text_.data(), size, part_ends_.data(), ends));
  for (Part& part : parts_)
    part.end_fragment = part.end == size ? fragment_count() : fragment_at(part.end);
}

// A binary search whose steps do not branch, so that those of several parts overlap.
uint32_t Tile::fragment_at(uint32_t byte) const {
  const uint32_t* found = bounds_.data();
  for (size_t count = bounds_.size(); count > 1; count -= count / 2) {
    found += found[count / 2] <= byte ? count / 2 : 0;
  }
  return found - bounds_.data();
}

}  // namespace tokenloom
