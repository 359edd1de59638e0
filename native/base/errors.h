// Errors in the caller's text or options, as opposed to errors in the tables.
#pragma once

#include <stdexcept>
#include <string>

namespace tokenloom {

// Thrown where it is not known which text is being read.
struct TextError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The same, once the text's index in the call is known.
struct IndexedTextError : std::runtime_error {
  IndexedTextError(size_t text, const std::string& message) : runtime_error(message), text(text) {}
  size_t text;
};

// Python sees this as a ValueError.
inline std::invalid_argument row_error(size_t row, const std::string& message) {
  return std::invalid_argument("row " + std::to_string(row) + ": " + message);
}

}  // namespace tokenloom
