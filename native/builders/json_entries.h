// Reads a JSON array or object whose entries all have one form, straight into flat arrays.
//
// A tokenizer.json has half a million strings in two such members. The JSON libraries for Python
// make an object of each, which takes longer than all the rest of loading.
#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/lookups.h"

namespace tokenloom {

struct JsonEntries {
  Buffer<uint8_t> bytes;  // The strings in UTF-8, laid out as in `Strings`.
  Buffer<uint32_t> splits{1, 0};
  // Number i is significands[i] * 10^exponents[i]. Digits that overflow 64 bits are dropped.
  Buffer<double> significands;
  Buffer<int64_t> exponents;
  size_t end = 0;  // The offset just past the closing bracket.
};

// `form` spells the brackets and one entry, as in "{s:i}" or "[[s,n]]": s is a string, n a number,
// i a number with no fraction or exponent, x a string or null that is not kept, and any other
// character stands for itself.
// The result is empty unless `json` starts with such a value, in strict JSON and valid Unicode.
std::optional<JsonEntries> scan_json_entries(Bytes json, std::string_view form);

}  // namespace tokenloom
