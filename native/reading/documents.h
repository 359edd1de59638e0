// Documents from a block of lines: each line as it stands, or one string from each line of JSON.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace tokenloom {

// Whole lines. Unless it is empty, its last byte is a line feed, which therefore ends every scan.
using LineRange = std::span<const uint8_t>;

// The keys that lead to a value through nested objects, outermost first.
using KeyPath = std::vector<std::string>;

// Lines are numbered from 0 across all the ranges of a block.
struct Documents {
  Buffer<uint8_t> bytes;          // Valid UTF-8.
  Buffer<int64_t> offsets{1, 0};  // Document i is bytes [offsets[i], offsets[i + 1]).
  Buffer<int64_t> lines;          // The line of each document.
  Buffer<int64_t> bad_lines;
  int64_t line_count = 0;
  // For each kept path, the JSON text of its value in every document, each followed by a comma.
  std::vector<std::string> kept;
};

// Every line, without its line feed and up to two carriage returns before that: Windows makes
// CR CR LF of a CR LF written in text mode. A line that is not UTF-8 is bad.
Documents split_lines(std::span<const LineRange> block);

// The string at `paths[0]` in each line's object. The other paths are kept, as null where they
// lead nowhere. Blank lines are skipped. A line is bad if Python's `json` would refuse it, if it
// has no such string or half a surrogate pair in it, if it has a key of a path twice, or if it is
// nested more than kDeepestJson levels deep.
Documents extract_fields(std::span<const LineRange> block, std::span<const KeyPath> paths);

// Whether this UTF-8 holds nothing but what Python's `str.isspace` takes for white space.
bool is_blank(std::span<const uint8_t> text);

inline constexpr int kDeepestJson = 256;

}  // namespace tokenloom
