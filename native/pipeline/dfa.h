// Runs a regular expression that _compiler/regex has turned into a table.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class Dfa {
 public:
  static constexpr size_t kNoMatch = SIZE_MAX;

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
  }

  // The end of the match that starts at `at`, or kNoMatch.
  size_t match(Bytes text, size_t at) const {
    uint32_t row =
        starts_[looks_behind_ && at > 0 ? classes_[utf8::read_before(text.data() + at).code]
                                        : end_class_];
    size_t end = kNoMatch;
    while (at < text.size()) {
      const utf8::Char next = utf8::read(text.data() + at);
      const uint32_t entry = transitions_[row + classes_[next.code]];
      end = entry & 1 ? at : end;
      row = entry >> 1;
      if (row == kDead) return end;
      at += next.bytes;
    }
    return transitions_[row + end_class_] & 1 ? at : end;
  }

  // Calls `found(begin, end)` for each match, left to right. An empty match counts, unless it
  // touches the match before it.
  template <typename Found>
  void for_each_match(Bytes text, Found found) const {
    size_t previous_end = kNoMatch;
    for (size_t at = 0;;) {
      if (at == text.size() && at == previous_end) return;
      const size_t end = match(text, at);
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
  static constexpr uint32_t kDead = 0;

  CodePointMap<uint8_t> classes_;
  // A state is the index of its row. An entry is the next state, shifted left, with the low bit
  // set if a match ends just before the character that was read.
  const uint32_t* transitions_;
  std::span<const uint32_t> starts_;  // By the class of the character before.
  size_t end_class_;                  // Stands for both edges of the text.
  bool looks_behind_;
};

}  // namespace tokenloom
