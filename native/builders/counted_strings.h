// Reads strings that each follow their length, as in GGUF, straight into flat arrays.
#pragma once

#include <optional>

#include "base/buffer.h"
#include "base/lookups.h"

namespace tokenloom {

struct CountedStrings {
  Buffer<uint8_t> bytes;  // Laid out as in `Strings`. They need not be UTF-8.
  Buffer<uint32_t> splits{1, 0};
};

// Each length is 8 bytes, little-endian. The result is empty if `input` ends too early.
// `input` must be shorter than 4 GiB.
inline std::optional<CountedStrings> scan_counted_strings(Bytes input, uint64_t count) {
  CountedStrings strings;
  for (; count > 0; --count) {
    uint64_t length = 0;
    if (input.size() < sizeof length) return std::nullopt;
    for (size_t i = 0; i < sizeof length; ++i) length |= uint64_t{input[i]} << 8 * i;
    input = input.subspan(sizeof length);
    if (input.size() < length) return std::nullopt;
    strings.bytes.append(input.data(), length);
    strings.splits.push_back(strings.bytes.size());
    input = input.subspan(length);
  }
  return strings;
}

}  // namespace tokenloom
