// These are the inner nodes of the words' suffix tree, which follow from the sorted suffixes.
#include "vocabulary/substrings.h"

#include <bit>
#include <vector>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

struct Suffix {
  uint64_t key;  // Its next few characters, while sorting.
  uint32_t start;
  uint32_t word;
};

// The words' characters with a zero before and after each word, and their sorted suffixes.
class SuffixArray {
 public:
  SuffixArray(std::span<const int32_t> chars, std::span<const int64_t> splits, uint32_t longest)
      : longest_(longest) {
    text_.reserve(chars.size() + splits.size());
    suffixes_.reserve(chars.size());
    text_.push_back(0);
    for (uint32_t word = 0; word + 1 < splits.size(); ++word) {
      for (int64_t at = splits[word]; at < splits[word + 1]; interrupts_.reach(++steps_), ++at) {
        if (at + 1 < splits[word + 1]) suffixes_.push_back({0, uint32_t(text_.size()), word});
        text_.push_back(chars[at]);
      }
      text_.push_back(0);
    }
    char_bits_ = std::bit_width(std::ranges::max(text_) | 1);
    sort(suffixes_, 0);
  }

  std::span<const Suffix> suffixes() const { return suffixes_; }
  bool starts_word(const Suffix& suffix) const { return text_[suffix.start - 1] == 0; }
  void prefetch(const Suffix& suffix) const { __builtin_prefetch(&text_[suffix.start]); }

  // How many characters they start with in common, up to the limit.
  uint32_t shared(const Suffix& a, const Suffix& b) const {
    const uint32_t *left = &text_[a.start], *right = &text_[b.start];
    uint32_t length = 0;
    while (length < longest_ && left[length] != 0 && left[length] == right[length]) ++length;
    return length;
  }

 private:
  // The suffixes agree in their first `depth` characters.
  void sort(std::span<Suffix> suffixes, uint32_t depth) {
    const uint32_t key_chars = 64 / char_bits_;
    for (Suffix& suffix : suffixes) {
      const uint32_t* at = &text_[suffix.start + depth];
      suffix.key = 0;
      for (uint32_t i = 0; i < key_chars; ++i, at += *at != 0) {
        suffix.key = suffix.key << char_bits_ | *at;
      }
      interrupts_.reach(++steps_);
    }
    sort_by_key(suffixes, key_chars * char_bits_);
    if (depth + key_chars >= longest_) return;
    for (size_t first = 0, end = 0; first < suffixes.size(); first = end) {
      const uint64_t key = suffixes[first].key;
      while (end < suffixes.size() && suffixes[end].key == key) ++end;
      const bool goes_on = key % (uint64_t{1} << char_bits_) != 0;
      if (goes_on && end - first > 1) sort(suffixes.subspan(first, end - first), depth + key_chars);
    }
  }

  // A radix sort in place, from the top. The keys differ only in their lowest `bits`.
  void sort_by_key(std::span<Suffix> suffixes, int bits) {
    constexpr int kDigitBits = 8;
    constexpr size_t kDigits = 1 << kDigitBits, kLeastForRadix = 96;
    if (suffixes.size() < kLeastForRadix)
      return (void)std::ranges::sort(suffixes, {}, &Suffix::key);
    const int shift = std::max(bits - kDigitBits, 0);
    const auto digit_of = [&](const Suffix& suffix) { return (suffix.key >> shift) % kDigits; };
    uint32_t ends[kDigits] = {}, heads[kDigits];
    for (const Suffix& suffix : suffixes) ++ends[digit_of(suffix)];
    for (uint32_t digit = 0, total = 0; digit < kDigits; ++digit) {
      heads[digit] = total;
      total = ends[digit] += total;
    }
    for (size_t digit = 0, first = 0; digit < kDigits; first = ends[digit++]) {
      for (; heads[digit] < ends[digit]; interrupts_.reach(++steps_)) {
        Suffix& suffix = suffixes[heads[digit]];
        std::swap(suffix, suffixes[heads[digit_of(suffix)]++]);
      }
      if (shift != 0) sort_by_key(suffixes.subspan(first, ends[digit] - first), shift);
    }
  }

  const uint32_t longest_;
  Buffer<uint32_t> text_;
  Buffer<Suffix> suffixes_;
  int char_bits_;
  InterruptCheck interrupts_;
  size_t steps_ = 0;
};

}  // namespace

Substrings find_substrings(std::span<const int32_t> chars, std::span<const int64_t> splits,
                           std::span<const uint64_t> counts, uint32_t longest) {
  constexpr size_t kLookahead = 16;
  const SuffixArray array(chars, splits, longest);
  const std::span<const Suffix> suffixes = array.suffixes();
  Substrings found;

  struct Node {
    uint32_t length;
    uint64_t count;
  };
  std::vector<Node> open{{0, 0}};  // The path from the root to the suffix.
  InterruptCheck interrupts;
  for (size_t i = 0; i < suffixes.size(); interrupts.reach(++i)) {
    if (i + kLookahead < suffixes.size()) array.prefetch(suffixes[i + kLookahead]);
    const Suffix& suffix = suffixes[i];
    const auto give = [&](Node node) {
      if (node.length < 2) return;
      found.starts.push_back(suffix.start - suffix.word - 1);
      found.lengths.push_back(node.length);
      found.counts.push_back(node.count);
    };
    const uint32_t shared = i + 1 < suffixes.size() ? array.shared(suffix, suffixes[i + 1]) : 0;
    uint64_t count = counts[suffix.word];
    if (count > 1 && array.starts_word(suffix)) {
      const uint32_t length = array.shared(suffix, suffix);
      if (length > std::max(shared, open.back().length)) give({length, count});
    }
    for (; open.back().length > shared; open.pop_back()) {
      give({open.back().length, count += open.back().count});
    }
    if (open.back().length < shared) open.push_back({shared, 0});
    open.back().count += count;
  }
  return found;
}

}  // namespace tokenloom
