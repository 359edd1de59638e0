#include "engine/tile.h"

#include "base/errors.h"
#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kTileRows = 2048;

}  // namespace

Cursor Tile::fill(std::span<const Source> rows, Cursor at, Cursor end, size_t bytes,
                  const Cuts* cuts) {
  text_.clear();
  parts_.clear();
  while (at < end && text_.size() < bytes && parts_.size() < kTileRows) {
    const Source& row = rows[at.row];
    if (at.row + 1 < rows.size()) rows[at.row + 1].prefetch();
    uint32_t stop = at.row == end.row ? end.unit : row.size;
    if (stop - at.unit > bytes && cuts != nullptr) {
      stop = cuts->next_certain(row.slice(0, stop), size_t{at.unit} + bytes);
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
  pad_text();
  return at;
}

void Tile::split(const Tile& text, TextBatch<false>& batch) {
  holds_words_ = true;
  parts_.clear();
  batch.clear();
  InterruptCheck interrupts;
  uint32_t fragment = 0;
  for (Part part : text.parts()) {
    while (fragment < part.end_fragment) {
      interrupts.reach(text.bounds()[fragment]);
      fragment = text.add_to(batch, fragment).end;
    }
    part.end_fragment = batch.words().words.size();
    parts_.push_back(part);
  }
  const WordList& list = batch.words();
  if (list.text.size() > kLongestText / 2)
    throw TextError("1 GiB of the text has no place to cut it; split it");
  text_.clear();
  bounds_.clear();
  bounds_.push_back(0);
  for (const Word& word : list.words) {
    if (word.is_added()) {
      store(text_.extend(sizeof word.added_id), word.added_id << 8 | kAddedToken);
    } else {
      text_.append(&list.text[word.bytes.begin], word.size());
    }
    bounds_.push_back(text_.size());
  }
  pad_text();
  mark_all_inside();
  openers_.push_back(UINT32_MAX);
}

void Tile::pad_text() { std::memset(text_.room(2 * kCutBlock), 0, 2 * kCutBlock); }

void Tile::mark_all_inside() {
  positions_.resize(fragment_count());
  std::ranges::fill(positions_, Position::kInside);
  openers_.clear();
}

void Tile::cut(const Cuts& cuts, bool positional) {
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

  mark_all_inside();
  uint32_t first = 0;
  for (Part& part : parts_) {
    part.end_fragment = part.end == size ? fragment_count() : fragment_at(part.end);
    if (positional && part.position != Position::kInside && first < part.end_fragment) {
      positions_[first] = part.position;
      openers_.push_back(first);
    }
    first = part.end_fragment;
  }
  openers_.push_back(UINT32_MAX);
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
