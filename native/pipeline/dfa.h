// Runs a regular expression that _compiler/regex has turned into a table.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "pipeline/dead_ends.h"
#include "pipeline/text.h"

namespace tokenloom {

class Dfa {
 public:
  static constexpr size_t kNoMatch = SIZE_MAX;
  static constexpr uint32_t kDead = 0;

  struct Move {
    uint32_t state;
    bool ends_match;  // Just before the character.
  };

  explicit Dfa(const Tables& tables) {
    starts_ = tables.array<uint32_t>("starts");
    tables.require(starts_.size() >= 2, "starts");
    end_class_ = starts_.size() - 1;
    classes_ = take_map<uint8_t>(tables, "classes", [&](uint8_t c) { return c < end_class_; });
    const auto transitions = tables.array<uint32_t>("transitions");
    const auto is_row = [&](uint32_t row) { return row + starts_.size() <= transitions.size(); };
    tables.require(std::ranges::all_of(starts_, is_row), "starts");
    tables.require(std::ranges::all_of(transitions, [&](uint32_t e) { return is_row(e >> 1); }),
                   "transitions");
    transitions_ = transitions.data();
    looks_behind_ = std::ranges::min(starts_) != std::ranges::max(starts_);
    starts_with_astral_ = looks_behind_ || starts_within(0x10000, kCodePoints);
    for (uint32_t byte = 0; byte < 256; ++byte) may_start_[byte] = starts_with_byte(byte);
    if (std::ranges::count(may_start_, true) == 1) {
      only_start_ = std::ranges::find(may_start_, true) - may_start_.begin();
    }
  }

  bool treats_alike(uint32_t code, uint32_t other) const {
    return classes_[code] == classes_[other];
  }

  // If this is false for every character of a text that is not empty, nothing in it matches.
  bool may_start_with(uint32_t code) const {
    return starts_with_class(classes_[code]) || starts_with_class(end_class_);
  }

  // Whether every search begins in `start()`, and no match is empty.
  bool can_stream() const {
    const std::span row(transitions_ + start(), starts_.size());
    return !looks_behind_ && std::ranges::none_of(row, [](uint32_t entry) { return entry & 1; });
  }
  uint32_t start() const { return starts_[0]; }
  uint8_t class_of(uint32_t code) const { return classes_[code]; }
  Move move(uint32_t state, size_t char_class) const {
    const uint32_t entry = transitions_[state + char_class];
    return {entry >> 1, (entry & 1) != 0};
  }
  bool matches_at_end(uint32_t state) const { return move(state, end_class_).ends_match; }

  // The end of the match that starts at `start`, or kNoMatch.
  size_t match(Bytes text, size_t start) const {
    size_t at;
    return match(text, start, at, kNeverGivesUp);
  }

  // Calls `found(begin, end)` for each match, left to right. An empty match counts, unless it
  // touches the match before it.
  template <typename Found>
  void for_each_match(Bytes text, Found found) const {
    size_t previous_end = kNoMatch;
    size_t read_to = 0;
    std::unique_ptr<DeadEnds> dead_ends;
    InterruptCheck interrupts;
    for (size_t at = 0;; interrupts.reach(at)) {
      if (only_start_) at = find_byte(text, at, *only_start_);
      while (at < text.size() && !may_start_[text[at]]) interrupts.reach(++at);
      if (at == text.size() && at == previous_end) return;
      size_t end;
      if (read_to <= at + DeadEnds::kStride) [[likely]] {
        end = match(text, at, read_to, kNeverGivesUp);
      } else {
        end = match_again(text, at, dead_ends);
      }
      if (end != kNoMatch && end != previous_end) {
        found(at, end);
        previous_end = end;
      }
      if (end != kNoMatch && end > at) {
        at = end;
      } else if (at < text.size()) {
        at += utf8::length_from_lead(text[at]);
      } else {
        return;
      }
    }
  }

 private:
  static constexpr auto kNeverGivesUp = [](size_t, size_t, uint32_t) { return false; };

  // The same. Leaves `at` where reading stopped.
  template <typename GivesUp>
  size_t match(Bytes text, size_t start, size_t& at, GivesUp gives_up) const {
    at = start;
    uint32_t row =
        starts_[looks_behind_ && at > 0 ? classes_[utf8::read_before(text.data() + at).code]
                                        : end_class_];
    size_t end = kNoMatch;
    const CodePointMap<uint8_t> classes = classes_;
    for (const uint32_t* const transitions = transitions_;; check_interrupt()) {
      for (const size_t pause = std::min(text.size(), at + InterruptCheck::kStride); at < pause;) {
        const utf8::Char next = utf8::read(text.data() + at);
        const uint32_t entry = (transitions + classes[next.code])[row];
        end = entry & 1 ? at : end;
        row = entry >> 1;
        if (row == kDead || gives_up(at, at + next.bytes, row)) return end;
        at += next.bytes;
      }
      if (at >= text.size()) break;
    }
    return transitions_[row + end_class_] & 1 ? at : end;
  }

  // The same, in text that an earlier attempt has read far into.
  [[gnu::noinline]] size_t match_again(Bytes text, size_t start,
                                       std::unique_ptr<DeadEnds>& dead_ends) const {
    if (!dead_ends) dead_ends = std::make_unique<DeadEnds>();
    dead_ends->start_at(start);
    size_t at;
    return match(text, start, at, [&](size_t from, size_t to, uint32_t row) {
      return dead_ends->is_known(from, to, row);
    });
  }

  bool starts_with_class(size_t char_class) const {
    const auto goes_on = [&](uint32_t row) { return transitions_[row + char_class] != 0; };
    return looks_behind_ ? std::ranges::any_of(starts_, goes_on) : goes_on(starts_[0]);
  }

  bool starts_with_byte(uint8_t byte) const {
    if (byte < 0x80) return starts_with_class(classes_[byte]);
    if (byte < 0xC0) return false;
    if (looks_behind_) return true;
    if (byte >= 0xF0) return starts_with_astral_;
    const uint32_t count = byte < 0xE0 ? 1 << 6 : 1 << 12;
    const uint32_t first = (byte & 0x1F) * count;
    return starts_within(first, first + count);
  }

  // Skips each block of the map that repeats the one before.
  bool starts_within(uint32_t first, uint32_t end) const {
    for (uint32_t code = first; code < end; ++code) {
      const uint32_t block = code >> kBlockBits;
      if (code > first && code % kBlockSize == 0 &&
          classes_.blocks[block] == classes_.blocks[block - 1]) {
        code += kBlockSize - 1;
      } else if (starts_with_class(classes_[code])) {
        return true;
      }
    }
    return false;
  }

  CodePointMap<uint8_t> classes_;
  // A state is the index of its row. An entry is the next state, shifted left, with the low bit
  // set if a match ends just before the character that was read.
  const uint32_t* transitions_;
  std::span<const uint32_t> starts_;  // By the class of the character before.
  size_t end_class_;                  // Stands for both edges of the text.
  bool looks_behind_;
  bool starts_with_astral_;
  std::array<bool, 256> may_start_;  // By byte; false inside a character.
  std::optional<uint8_t> only_start_;
};

}  // namespace tokenloom
