#include "vocabulary/lattice.h"

#include <atomic>
#include <limits>
#include <numeric>

#include "base/parallel.h"
#include "builders/builders.h"
#include "shared/utf8.h"

namespace tokenloom {
namespace {

constexpr size_t kWordsPerJob = 1024;
constexpr size_t kLookahead = 16;

void require(bool holds) {
  if (!holds) throw std::invalid_argument("each character must be a piece");
}

}  // namespace

struct Lattice::Scratch {
  struct Edge {
    double value;
    uint32_t piece;
    uint32_t length;
  };

  Buffer<uint64_t> sums;  // By piece.
  Buffer<double> values;  // The rest are by character.
  Buffer<double> inverses;
  Buffer<uint32_t> choices;
  Buffer<Edge> edges;
};

Lattice::Lattice(const Strings& words, std::span<const uint64_t> counts, const Strings& pieces,
                 unsigned threads)
    : threads_(std::max(threads, 1u)) {
  std::vector<uint32_t> numbers(pieces.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<TrieNode> nodes = build_trie(pieces, numbers);
  const Trie trie{nodes.data()};
  const auto longest_in = [&](Bytes text) {
    return trie.longest(trie.root(), text.data(), text.size()).value;
  };

  InterruptCheck interrupts;
  size_t steps = 0;
  for (size_t i = 0; i < pieces.size(); interrupts.reach(++steps), ++i) {
    const Bytes piece = pieces[i];
    const uint32_t length = utf8::count_chars(piece.data(), piece.size());
    require(length != 0);
    pieces_.push_back({0, longest_in(piece.first(piece.size() - 1)), length});
    require((length == 1) == (pieces_.back().prefix == kNoId));
    most_length_ = std::max(most_length_, length);
  }
  counts_.append(counts.data(), counts.size());
  word_splits_.push_back(0);
  for (size_t i = 0; i < words.size(); ++i) {
    const Bytes word = words[i];
    for (size_t at = 0; at < word.size(); interrupts.reach(++steps), ++at) {
      if (utf8::is_continuation(word[at])) continue;
      longest_.push_back(longest_in(word.subspan(at)));
      require(longest_.back() != kNoId);
    }
    total_chars_ += double(counts[i]) * (longest_.size() - word_splits_.back());
    word_splits_.push_back(longest_.size());
  }
}

void Lattice::set_values(std::span<const double> values) {
  if (values.size() != size()) throw std::invalid_argument("each piece needs a value");
  for (size_t i = 0; i < size(); ++i) pieces_[i].value = values[i];
}

template <typename AddWord>
Buffer<uint64_t> Lattice::sum_over_words(AddWord add_word) const {
  std::vector<Scratch> workers(std::min<size_t>(threads_, counts_.size() / kWordsPerJob + 1));
  std::atomic<size_t> next_word = 0;
  run_workers(workers.size(), [&](unsigned worker) {
    Scratch& scratch = workers[worker];
    scratch.sums = Buffer<uint64_t>(size(), 0);
    for (size_t word; (word = next_word.fetch_add(kWordsPerJob)) < counts_.size();) {
      for (const size_t end = std::min(word + kWordsPerJob, counts_.size()); word < end; ++word) {
        const uint32_t first = word_splits_[word], last = word_splits_[word + 1];
        for (size_t at = first + kLookahead; at < std::min(last + kLookahead, longest_.size());
             ++at)
          __builtin_prefetch(&pieces_[longest_[at]]);
        add_word(std::span(longest_).subspan(first, last - first), counts_[word], scratch);
      }
      check_interrupt();
    }
  });
  for (const Scratch& other : std::span(workers).subspan(1)) {
    for (size_t i = 0; i < size(); ++i) workers[0].sums[i] += other.sums[i];
  }
  return std::move(workers[0].sums);
}

Buffer<double> Lattice::expected_counts(std::span<const double> probabilities) {
  set_values(probabilities);
  const double unit = 0x1p62 / std::max(total_chars_, 1.0);
  Buffer<double> expected;
  const auto add_word = [&](std::span<const uint32_t> word, uint64_t count, Scratch& scratch) {
    add_expected(word, count * unit, scratch);
  };
  for (const uint64_t sum : sum_over_words(add_word)) expected.push_back(sum / unit);
  return expected;
}

// Going backwards, it finds the probability of the rest of the word from each character, and so
// each piece's share of the splits that reach its start. Then the count flows forwards by those.
void Lattice::add_expected(std::span<const uint32_t> word, double count, Scratch& scratch) const {
  // Only the ratios of nearby probabilities matter, so they are rescaled before they underflow.
  constexpr double kSmallest = 1e-60, kLargest = 1e200;
  Buffer<double>& rest = scratch.values;
  rest.resize(word.size() + 1);
  rest.back() = 1;
  scratch.inverses.resize(word.size());
  scratch.edges.clear();
  InterruptCheck interrupts;
  for (size_t at = word.size(); at-- > 0; interrupts.reach(word.size() - at)) {
    Scratch::Edge* edge = scratch.edges.room(most_length_);
    double sum = 0;
    for (uint32_t id = word[at]; id != kNoId; id = pieces_[id].prefix) {
      const Piece& piece = pieces_[id];
      *edge = {piece.value * rest[at + piece.length], id, piece.length};
      sum += edge++->value;
    }
    scratch.edges.set_end(edge);
    rest[at] = sum;
    scratch.inverses[at] = 1 / sum;
    if (sum > kSmallest && sum < 1 / kSmallest) [[likely]]
      continue;
    for (size_t i = at; i <= std::min(at + most_length_, word.size()); ++i) {
      rest[i] = std::min(rest[i] / sum, kLargest);
    }
  }

  Buffer<double>& reaching = scratch.values;
  std::ranges::fill(reaching, 0);
  reaching[0] = count;
  const Scratch::Edge* edge = scratch.edges.end();
  for (size_t at = 0; at < word.size(); ++at) {
    const double count_here = reaching[at], inverse = scratch.inverses[at];
    do {  // From the character to the longest piece.
      --edge;
      const double flow = count_here * (edge->value * inverse);
      reaching[at + edge->length] += flow;
      scratch.sums[edge->piece] += int64_t(flow);
    } while (edge->piece != word[at]);
  }
}

// Uses only pieces that lie within the text and have at most `longest` characters. Of equal sums,
// that with the longer first piece wins.
template <typename OnPart>
void Lattice::split_best(std::span<const uint32_t> text, size_t longest, Scratch& scratch,
                         OnPart on_part) const {
  Buffer<double>& rest = scratch.values;
  rest.resize(text.size() + 1);
  rest.back() = 0;
  scratch.choices.resize(text.size());
  InterruptCheck interrupts;
  for (size_t at = text.size(); at-- > 0; interrupts.reach(text.size() - at)) {
    uint32_t id = text[at];
    while (pieces_[id].length > std::min(longest, text.size() - at)) id = pieces_[id].prefix;
    uint32_t choice = id;
    double best = -std::numeric_limits<double>::infinity();
    for (; id != kNoId; id = pieces_[id].prefix) {
      const double score = pieces_[id].value + rest[at + pieces_[id].length];
      choice = score > best ? id : choice;
      best = std::max(best, score);
    }
    rest[at] = best;
    scratch.choices[at] = choice;
  }
  for (size_t at = 0; at < text.size(); at += pieces_[scratch.choices[at]].length) {
    on_part(scratch.choices[at]);
  }
}

Buffer<uint64_t> Lattice::best_counts(std::span<const double> scores) {
  set_values(scores);
  return sum_over_words([&](std::span<const uint32_t> word, uint64_t count, Scratch& scratch) {
    split_best(word, word.size(), scratch, [&](uint32_t id) { scratch.sums[id] += count; });
  });
}

Lattice::Splits Lattice::alternatives(std::span<const double> scores) {
  set_values(scores);
  Buffer<uint32_t> starts(size(), kNoId);  // Of each piece's first occurrence.
  InterruptCheck finding, splitting;
  for (uint32_t at = 0; at < longest_.size(); finding.reach(++at)) {
    for (uint32_t id = longest_[at]; id != kNoId && starts[id] == kNoId; id = pieces_[id].prefix) {
      starts[id] = at;
    }
  }
  Splits found;
  Scratch scratch;
  found.splits.push_back(0);
  for (size_t id = 0; id < size(); splitting.reach(++id)) {
    if (const uint32_t length = pieces_[id].length; length > 1 && starts[id] != kNoId) {
      split_best(std::span(longest_).subspan(starts[id], length), length - 1, scratch,
                 [&](uint32_t part) { found.parts.push_back(part); });
    }
    found.splits.push_back(found.parts.size());
  }
  return found;
}

void Lattice::keep(std::span<const bool> is_kept) {
  if (is_kept.size() != size()) throw std::invalid_argument("each piece needs a flag");
  Buffer<uint32_t> numbers;  // The new number of each piece, or else of its longest kept prefix.
  for (uint32_t id = 0, kept = 0; id < size(); kept += is_kept[id++]) {
    require(is_kept[id] || pieces_[id].length > 1);
    numbers.push_back(kept);
  }
  for (uint32_t id = 0; id < size(); ++id) {
    uint32_t prefix = id;
    while (!is_kept[prefix]) prefix = pieces_[prefix].prefix;
    numbers[id] = numbers[prefix];
  }
  Buffer<Piece> kept;
  for (uint32_t id = 0; id < size(); ++id) {
    const Piece& piece = pieces_[id];
    if (is_kept[id])
      kept.push_back({0, piece.length > 1 ? numbers[piece.prefix] : kNoId, piece.length});
  }
  pieces_ = std::move(kept);
  for (uint32_t& id : longest_) id = numbers[id];
}

}  // namespace tokenloom
