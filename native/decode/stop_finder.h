// Finds the first stop string in a text that arrives in parts.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenloom::decode {

// Runs Knuth-Morris-Pratt for each stop string, so the work for a byte does not depend on their
// lengths. The one that ends first wins; of two that end together, the one that was listed first.
class StopFinder {
 public:
  // Each stop string is UTF-8, and not empty.
  explicit StopFinder(const std::vector<std::string>& stops);

  bool has_stops() const { return !stops_.empty(); }

  // Which stop string has ended the text.
  std::optional<size_t> found() const { return found_; }

  // Adds whole characters to the text. Returns the new text that is known to come before any stop
  // string, which lasts until the next call.
  std::string_view pass(std::string_view part, bool is_last);

  void start_new_text();

 private:
  struct Stop {
    explicit Stop(std::string stop);

    // The longest start of `text` that ends with `byte`, after a match of `size` bytes.
    size_t extend(size_t size, char byte) const;

    std::string text;
    // borders[i] is the size of the longest shorter start of `text` that also ends text[0..i].
    std::vector<size_t> borders;
    size_t matched = 0;  // The bytes of `text` that the input now ends with.
  };

  size_t search(size_t from);

  std::vector<Stop> stops_;
  std::optional<size_t> found_;
  std::string text_;  // What the last call returned, and then what may start a stop string.
  size_t passed_ = 0;
};

}  // namespace tokenloom::decode
