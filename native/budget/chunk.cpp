// A chunk ends at the last boundary of the strongest kind that fits. Two rules keep chunks from
// being needlessly small:
//
// - A chunk that is at most half full goes on into the section that follows, if that section fits
//   in no chunk and so must be divided anyway. A heading then stays with a long paragraph.
// - Two neighbours that fit together are joined.
#include "budget/budget.h"
#include "budget/reach.h"

namespace tokenloom::budget {
namespace {

constexpr Strength kGapStrengths[] = {Strength::kParagraph, Strength::kLine, Strength::kSentence,
                                      Strength::kWord};

struct Chunk : Part {
  Strength strength;  // Of its end.
  uint32_t horizon;   // Nothing that starts where it does and ends later fits.
};

class Chunker {
 public:
  Chunker(const Counter& counter, const BoundaryRules& rules, const Source& text, size_t limit,
          size_t overlap)
      : ruler_(counter, text, limit),
        boundaries_(rules, text),
        size_(text.size),
        limit_(limit),
        overlap_(overlap),
        chars_per_token_(double(size_) / std::max<size_t>(ruler_.count(0, size_), 1)) {}

  std::vector<Part> run() {
    std::vector<Chunk> chunks;
    for (uint32_t done = 0; done < size_; done = chunks.back().end) {
      interrupts_.reach(done);
      Chunk chunk = chunk_after(chunks.empty() ? Part{} : chunks.back());
      while (!chunks.empty() && take_in(chunks.back(), chunk)) chunks.pop_back();
      chunks.push_back(chunk);
    }
    return {chunks.begin(), chunks.end()};
  }

 private:
  // Gives up the overlap where it leaves no room for the next word.
  Chunk chunk_after(const Part& previous) {
    const uint32_t done = previous.end, begin = begin_after(previous);
    const auto overlapping = begin < done ? best_chunk(begin, done) : std::nullopt;
    if (overlapping && overlapping->strength >= Strength::kWord) return *overlapping;
    const auto apart = best_chunk(done, done);
    if (overlapping && (!apart || overlapping->strength >= apart->strength)) return *overlapping;
    if (apart) return *apart;
    throw DoesNotFit{done, boundaries_.code_at(done), ruler_.count(done, done + 1)};
  }

  // Extends `chunk` back over `previous`, if that fits.
  bool take_in(const Chunk& previous, Chunk& chunk) {
    if (chunk.end > previous.horizon) return false;
    const size_t tokens = ruler_.count(previous.begin, chunk.end);
    if (tokens > limit_) return false;
    chunk = {{previous.begin, chunk.end, tokens}, chunk.strength, previous.horizon};
    return true;
  }

  // Of those that start at `begin` and end after `floor`.
  std::optional<Chunk> best_chunk(uint32_t begin, uint32_t floor) {
    Reach reach = reach_from(begin);
    std::optional<Chunk> best;
    for (const Strength strength : kGapStrengths) {
      if (auto found = last_at_gap(reach, begin, best ? best->end : floor, strength)) best = found;
      if (best &&
          (best->end == size_ || is_over_half_full(*best) || keeps_whole(*best, strength))) {
        return best;
      }
    }
    if (auto found =
            last_inside_word(reach, begin, best ? best->end : floor, Strength::kCharacter)) {
      return found;
    }
    return best ? best : last_inside_word(reach, begin, floor, Strength::kCodePoint);
  }

  Reach reach_from(uint32_t begin) {
    Reach reach(ruler_, begin, size_, limit_, chars_per_token_);
    chars_per_token_ = reach.chars_per_token();
    return reach;
  }

  bool is_over_half_full(const Part& chunk) const { return 2 * chunk.tokens > limit_ + overlap_; }

  // Whether the next chunk could hold the whole of the section that follows this one.
  bool keeps_whole(const Part& chunk, Strength section) {
    const uint32_t begin = begin_after(chunk);
    Reach reach = reach_from(begin);
    return last_at_gap(reach, begin, chunk.end, section).has_value();
  }

  // The text's end counts as the strongest gap. A gap's white space goes with the chunk before it
  // if it fits there, and otherwise with the next.
  std::optional<Chunk> last_at_gap(Reach& reach, uint32_t begin, uint32_t floor, Strength least) {
    const uint32_t horizon = reach.horizon(), ceiling = horizon + Reach::kLookahead;
    if (const auto tokens = reach.fit(size_)) {
      return Chunk{{begin, size_, *tokens}, Strength::kParagraph, size_};
    }
    uint32_t place = horizon;
    while (const auto gap = boundaries_.last_gap(least, floor, place, ceiling)) {
      place = gap->begin - 1;
      for (const uint32_t end : {gap->end, gap->begin}) {
        const auto tokens = reach.fit(end);
        if (tokens && boundaries_.cluster_start(end, begin) == end) {
          return Chunk{{begin, end, *tokens}, gap->strength, reach.proven_horizon()};
        }
      }
    }
    return std::nullopt;
  }

  // Trying every place back from the horizon is slow in a huge word, so that is the last resort.
  std::optional<Chunk> last_inside_word(Reach& reach, uint32_t begin, uint32_t floor,
                                        Strength strength) {
    const uint32_t crossing = reach.crossing();
    for (const uint32_t from : {crossing, reach.horizon()}) {
      for (uint32_t end = from; end > floor; --end) {
        if (strength == Strength::kCharacter) end = boundaries_.cluster_start(end, begin);
        if (end <= floor) break;
        if (const auto tokens = reach.fit(end)) {
          return Chunk{{begin, end, *tokens}, strength, reach.proven_horizon()};
        }
      }
    }
    return std::nullopt;
  }

  // Where the next chunk starts: at the strongest boundary that gives at least half the overlap, or
  // else as early as a word can start, or else a character. It is after this chunk's start.
  uint32_t begin_after(const Part& chunk) {
    if (overlap_ == 0 || chunk.end - chunk.begin < 2) return chunk.end;
    Reach reach(ruler_, chunk.end, chunk.begin + 1, overlap_, chars_per_token_);
    const std::vector<Gap> gaps = gaps_ending_within(reach.horizon(), chunk);
    for (const Strength strength : kGapStrengths) {
      for (const Gap& gap : gaps) {
        const auto tokens = gap.strength >= strength ? reach.fit(gap.end) : std::nullopt;
        if (!tokens || boundaries_.cluster_start(gap.end, chunk.begin) != gap.end) continue;
        if (strength == Strength::kWord || 2 * *tokens >= overlap_) return gap.end;
        break;
      }
    }
    uint32_t floor = chunk.begin;
    for (uint32_t begin = reach.crossing();; floor = begin++) {
      begin = boundaries_.next_cluster_start(begin, floor, chunk.end);
      if (begin == chunk.end || reach.fit(begin)) return begin;
    }
  }

  // Those that end from `place` on, and before the chunk does, in order.
  std::vector<Gap> gaps_ending_within(uint32_t place, const Part& chunk) const {
    const uint32_t floor = std::max(chunk.begin, place - std::min(place, Reach::kLookahead));
    std::vector<Gap> gaps;
    uint32_t at = chunk.end - 1;
    while (const auto gap = boundaries_.last_gap(Strength::kWord, floor, at, chunk.end)) {
      at = gap->begin - 1;
      if (gap->end < place) break;
      if (gap->end < chunk.end) gaps.push_back(*gap);
    }
    std::ranges::reverse(gaps);
    return gaps;
  }

  Ruler ruler_;
  const Boundaries boundaries_;
  const uint32_t size_;
  const size_t limit_, overlap_;
  double chars_per_token_;  // Of the latest chunk: the guess for the next.
  InterruptCheck interrupts_;
};

}  // namespace

std::vector<Part> chunk(const Counter& counter, const BoundaryRules& rules, const Source& text,
                        size_t limit, size_t overlap) {
  if (text.size == 0) return {};
  return Chunker(counter, rules, text, limit, overlap).run();
}

}  // namespace tokenloom::budget
