// Writes the text of one row of ids after another.
//
// A row may be fed whole or an id at a time. Both take the same route (look up, repair UTF-8,
// edit), so the parts of a stream join to the text of the whole.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/decoder.h"

namespace tokenloom::decode {

struct Options {
  bool skips_special = false;
  bool cleans_up = true;
  bool as_bytes = false;        // Bytes that are not UTF-8 stay, rather than become U+FFFD.
  bool refuses_unused = false;  // An id without a token counts as outside the vocabulary.
};

class Writer {
 public:
  Writer(const Decoder& decoder, const Options& options);

  // Adds ids to the row; Id is int32_t or int64_t. An id outside the vocabulary throws
  // std::out_of_range, and when it is fed alone it changes nothing.
  template <class Id>
  void feed(std::span<const Id> ids);

  // Whether feeding this id has any effect.
  bool keeps(int64_t id) const {
    const uint8_t traits = decoder_.traits_of(id);
    if (traits & refused_traits_) throw std::out_of_range("unused id");
    return !(traits & skipped_traits_);
  }

  // The new text that no later id can change, which lasts until the next call. It is valid UTF-8
  // unless the options ask for bytes.
  std::string_view take() { return release(/*is_last=*/false); }

  // `feed` of one id, and then `take`. Mostly the text is the id's slot, and nothing is copied.
  std::string_view step(int64_t id) {
    if (only_joins_ && !is_opening_ && text_.empty() && is_regular(id)) [[likely]] {
      const Slot& slot = decoder_.slots[id];
      return {slot.bytes, size_t{slot.tag} & Slot::kSizeBits};
    }
    feed<int64_t>({&id, 1});
    return take();
  }

  // The rest of the row's text. The next id starts a new row.
  std::string_view finish();

 private:
  template <class Id>
  size_t copy_regular(std::span<const Id> ids);
  void add(size_t id);
  void settle(std::string_view ending);
  void mend(bool is_last);
  std::string_view release(bool is_last);

  bool is_regular(uint64_t id) const {
    return id < decoder_.slots.size() && !(decoder_.slots[id].tag & irregular_tags_);
  }
  bool is_inside_character() const { return mended_ < text_.size(); }

  const Decoder& decoder_;
  uint8_t skipped_traits_, refused_traits_;
  uint8_t irregular_tags_;  // A slot with one of these cannot just be copied.
  bool as_bytes_;
  bool only_joins_;  // Whether a token after the first has one text, which nothing edits.

  bool is_first_ = true;
  bool is_opening_ = true;  // Whether the row has had only byte tokens.
  std::optional<uint32_t> previous_kind_;
  // A token's text can depend on whether it is the last. The newest token's common prefix is
  // written, and these are its two possible endings.
  std::string_view ending_if_followed_, ending_if_last_;

  std::string text_;  // Final up to mended_, then at most one unfinished character.
  size_t mended_ = 0;
  std::string released_;
  std::vector<Edit::Progress> progress_;
};

}  // namespace tokenloom::decode
