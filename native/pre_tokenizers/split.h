// Splits at the matches of a pattern. Most pre-tokenizers are this one with different tables.
#pragma once

#include "pipeline/dfa.h"
#include "pre_tokenizers/digit_groups.h"

namespace tokenloom {

class Split {
  enum Part { kNothing = -1, kGap, kMatch };

 public:
  explicit Split(const Tables& tables)
      : pattern_(tables.scope("pattern")),
        keeps_(tables.array<uint8_t>("keeps", 2)),
        joins_(tables.array<uint8_t>("joins", 4)) {
    if (!tables.has("groups")) return;
    const Tables groups = tables.scope("groups");
    groups_.emplace(take_map<uint8_t>(groups, "digits"), size_t(groups.integer("size", 1, 9)));
  }

  // The text is read as a row of parts, each a match or the gap between two matches.
  void split(Bytes text, size_t base, Buffer<ByteRange>& out) const {
    ByteRange open{0, 0};
    int previous = kNothing;
    const auto close = [&] {
      if (open.end > open.begin) out.push_back({base + open.begin, base + open.end});
    };
    const auto add = [&](size_t begin, size_t end, int part) {
      if (previous == kNothing || !joins_[2 * previous + part]) {
        close();
        open.begin = keeps_[part] ? begin : end;
      }
      open.end = end;
      previous = part;
    };
    pattern_.for_each_match(text, [&](size_t begin, size_t end) {
      if (begin > open.end) add(open.end, begin, kGap);
      if (groups_) [[unlikely]] {
        groups_->divide(text, begin, end, [&](size_t from, size_t to) { add(from, to, kMatch); });
      } else {
        add(begin, end, kMatch);
      }
    });
    if (open.end < text.size()) add(open.end, text.size(), kGap);
    close();
  }

  // The rest is the same rule a character at a time, from which a FusedSplitter is built.

  struct Progress {
    uint32_t state = Dfa::kDead;  // Of the match under way, if there is one.
    int part = kNothing;          // That the latest character is in.

    auto operator<=>(const Progress&) const = default;
  };

  struct Verdict {
    bool starts;  // Whether the character is the first of a range.
    bool keeps;
  };

  bool can_stream() const { return !groups_ && pattern_.can_stream(); }
  uint8_t class_of(uint32_t code) const { return pattern_.class_of(code); }

  // It assumes that a match which is under way will succeed, and end where the automaton stops.
  // Where that turns out to be wrong, it gives nothing.
  std::optional<Verdict> read(Progress& progress, uint8_t char_class) const {
    if (progress.state != Dfa::kDead) {
      const Dfa::Move move = pattern_.move(progress.state, char_class);
      progress.state = move.state;
      if (move.state != Dfa::kDead) return Verdict{false, keeps_[kMatch] != 0};
      if (!move.ends_match) return std::nullopt;
    }
    progress.state = pattern_.move(pattern_.start(), char_class).state;
    const int part = progress.state == Dfa::kDead ? kGap : kMatch;
    const int previous = std::exchange(progress.part, part);
    const bool goes_on =
        previous != kNothing && ((previous == kGap && part == kGap) || joins_[2 * previous + part]);
    return Verdict{!goes_on, keeps_[part] != 0};
  }

  // Ends the text. False if the match under way does not end with it.
  bool finish(Progress& progress) const {
    const uint32_t state = std::exchange(progress, {}).state;
    return state == Dfa::kDead || pattern_.matches_at_end(state);
  }

 private:
  Dfa pattern_;
  Bytes keeps_;  // By part.
  Bytes joins_;  // By the part before and this one: whether they go in one range.
  std::optional<DigitGroups> groups_;
};

}  // namespace tokenloom
