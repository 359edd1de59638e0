// What a model is given: many words at once, so that their reads from its tables overlap.
//
// A model's tables outgrow the processor's caches, and each read for one word depends on the last.
// So a model may first `search` all the words together, and then `write` each one's tokens.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

struct Word {
  ByteRange bytes;    // Never empty.
  uint32_t added_id;  // kNoId unless it is an added token, which the model does not write.
  int32_t number;     // Its word id, when aligning.

  size_t size() const { return bytes.end - bytes.begin; }
  bool is_added() const { return added_id != kNoId; }
};

// Words that lie end to end, each followed by kSeparator. Places count from the first one's start.
class Words {
 public:
  static constexpr uint8_t kSeparator = 0x80;  // No character starts with this byte.
  static constexpr size_t kLongest = INT32_MAX;

  Words(const uint8_t* text, std::span<const Word> words)
      : words_(words), origin_(words.front().bytes.begin), text_(text + origin_) {}

  size_t size() const { return words_.size(); }
  uint32_t added_id(size_t i) const { return words_[i].added_id; }
  uint32_t place(size_t i) const { return words_[i].bytes.begin - origin_; }
  Bytes operator[](size_t i) const { return {text_ + place(i), words_[i].size()}; }

  // All of them, with their separators.
  Bytes text() const { return {text_, words_.back().bytes.end + 1 - origin_}; }

 private:
  std::span<const Word> words_;
  size_t origin_;
  const uint8_t* text_;
};

}  // namespace tokenloom
