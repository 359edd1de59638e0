// Errors in the caller's text or options, as opposed to errors in the tables.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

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

// An option that a message names. Python shows it as a keyword, and the command line as a flag.
struct NamedOption {
  const char* name;
  std::optional<int64_t> value = std::nullopt;
};

// A fault in one row of a call. Python raises it as an InputError of _errors.py.
struct RowError : std::invalid_argument {
  using Part = std::variant<std::string, NamedOption>;

  RowError(size_t row, std::vector<Part> parts)
      : invalid_argument("a fault in row " + std::to_string(row)),
        row(row),
        parts(std::move(parts)) {}

  size_t row;
  std::vector<Part> parts;
};

// The same, as an InputTypeError.
struct RowTypeError : RowError {
  using RowError::RowError;
};

}  // namespace tokenloom
