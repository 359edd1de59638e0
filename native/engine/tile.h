// Some kilobytes of text, copied as UTF-8 and cut into fragments. Short rows then share one scan,
// and reading past the end of a fragment is safe.
#pragma once

#include <compare>

#include "base/lookups.h"
#include "engine/cuts.h"
#include "pipeline/text_batch.h"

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

  struct Added {
    uint32_t end;  // One past the last fragment that was added.
    // False if the cut after the first fragment was unsafe. Such a fragment is never cached, so the
    // cut after one that is found in the cache needs no check.
    bool is_cacheable;
  };

  // Takes about `bytes` of text from `at`, and returns where it stopped. Without `cuts` it takes
  // whole rows.
  Cursor fill(std::span<const Source> rows, Cursor at, Cursor end, size_t bytes, const Cuts* cuts);
  // Unless `positional`, every fragment counts as inside its row.
  void cut(const Cuts& cuts, bool positional);

  // Becomes the words of `text`, one in each fragment, for a pipeline whose cuts are too far apart
  // to cache what lies between them. Throws TextError.
  void split(const Tile& text, TextBatch<false>& batch);

  // Adds fragment `first` to the batch as one text. A cut after a non-ASCII character is
  // speculative: while a step reports the last character as unsafe, this doubles the number of
  // fragments and retries.
  template <bool Aligned>
  Added add_to(TextBatch<Aligned>& batch, uint32_t first) const {
    if (holds_words_) return add_word_to(batch, first);
    Added added{first + 1, !batch.add(fragment(first), positions_[first])};
    if (added.is_cacheable) [[likely]]
      return added;
    const uint32_t part_end =
        std::ranges::upper_bound(parts_, first, {}, &Part::end_fragment)->end_fragment;
    for (bool ends_unsafely = true; ends_unsafely && added.end != part_end;) {
      batch.drop_last();
      added.end += std::min(added.end - first, part_end - added.end);
      ends_unsafely = batch.add(fragments(first, added.end), positions_[first]);
    }
    return added;
  }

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

  Bytes fragment(uint32_t i) const { return fragments(i, i + 1); }

  const Position* positions() const { return positions_.data(); }  // By fragment.
  // The fragments whose position is not kInside, in order, and then UINT32_MAX.
  std::span<const uint32_t> openers() const { return openers_; }

 private:
  // In a tile of words, an added token is written as this byte, which UTF-8 never has, and then the
  // three bytes of its id.
  static constexpr uint8_t kAddedToken = 0xFF;

  template <bool Aligned>
  Added add_word_to(TextBatch<Aligned>& batch, uint32_t i) const {
    const Bytes word = fragment(i);
    batch.add_word(word, word[0] == kAddedToken ? load<uint32_t>(word.data()) >> 8 : kNoId);
    return {i + 1, true};
  }

  void pad_text();
  void mark_all_inside();
  uint32_t fragment_at(uint32_t byte) const;

  bool holds_words_ = false;
  Buffer<uint8_t> text_;
  Buffer<Part> parts_;
  Buffer<uint64_t> part_ends_;  // One bit for each byte.
  Buffer<uint32_t> bounds_;
  Buffer<Position> positions_;
  Buffer<uint32_t> openers_;
};

}  // namespace tokenloom
