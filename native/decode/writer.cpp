#include "decode/writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "decode/characters.h"

namespace tokenloom::decode {
namespace {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

}  // namespace

Writer::Writer(const Decoder& decoder, const Options& options)
    : decoder_(decoder),
      skipped_traits_(kUnused | (options.skips_special ? kSpecial : 0)),
      refused_traits_(options.refuses_unused ? kUnused : 0),
      irregular_tags_(Slot::kIrregular | (options.skips_special ? Slot::kSpecial : 0)),
      as_bytes_(options.as_bytes),
      only_joins_(decoder.edits.empty() && decoder.repeat_kinds.empty() &&
                  !decoder.spells_last_apart),
      progress_(options.cleans_up ? decoder.edits.size() : decoder.edits_before_clean_up) {}

template <class Id>
void Writer::feed(std::span<const Id> ids) {
  while (!ids.empty() && !keeps(ids.back())) ids = ids.first(ids.size() - 1);
  const bool keeps_repeats = decoder_.repeat_kinds.empty();
  // The last id is kept, so every token before it is in the middle of the row.
  const size_t set_apart = decoder_.spells_last_apart ? 1 : 0;
  for (; !ids.empty(); ids = ids.subspan(1)) {
    if (keeps_repeats && !is_opening_ && ids.size() > set_apart) {
      settle(ending_if_followed_);
      if (!is_inside_character()) {
        ids = ids.subspan(copy_regular(ids.first(ids.size() - set_apart)));
        if (ids.empty()) return;
      }
    }
    if (const Id id = ids.front(); keeps(id)) add(id);
  }
}

template void Writer::feed(std::span<const int32_t>);
template void Writer::feed(std::span<const int64_t>);

std::string_view Writer::finish() {
  settle(ending_if_last_);
  mend(/*is_last=*/true);
  is_first_ = is_opening_ = true;
  previous_kind_.reset();
  return release(/*is_last=*/true);
}

// The hot loop. Writes ids up to the first irregular one, and returns how many it wrote.
template <class Id>
size_t Writer::copy_regular(std::span<const Id> ids) {
  constexpr size_t kBlockIds = 256;
  char block[kBlockIds * sizeof(Slot)];
  const std::span<const Slot> slots = decoder_.slots;
  const uint8_t needs_care = irregular_tags_;
  size_t done = 0;
  for (size_t block_end = 0; done == block_end && done < ids.size();) {
    block_end = std::min(done + kBlockIds, ids.size());
    char* out = block;
    for (; done < block_end; ++done) {
      const uint64_t id = ids[done];
      if (id >= slots.size() || (slots[id].tag & needs_care)) break;
      const size_t size = slots[id].tag & Slot::kSizeBits;
      std::memcpy(out, &slots[id], sizeof(Slot));  // The next copy overwrites the excess.
      out += size;
    }
    text_.append(block, out - block);
  }
  mended_ = text_.size();
  return done;
}

void Writer::add(size_t id) {
  const uint8_t traits = decoder_.traits[id];
  if (!decoder_.repeat_kinds.empty()) {
    const uint32_t kind = decoder_.repeat_kinds[id];
    if (std::exchange(previous_kind_, kind) == kind || (traits & kBlank)) return;
  }
  settle(ending_if_followed_);
  const std::string_view if_followed = decoder_.spell(id, is_first_, false);
  const std::string_view if_last = decoder_.spell(id, is_first_, true);
  const size_t agreed = if_followed.data() == if_last.data()
                            ? std::min(if_followed.size(), if_last.size())
                            : std::ranges::mismatch(if_followed, if_last).in1 - if_followed.begin();
  text_.append(if_followed.data(), agreed);
  ending_if_followed_ = if_followed.substr(agreed);
  ending_if_last_ = if_last.substr(agreed);
  mend(/*is_last=*/decoder_.replaces_each_byte && if_followed.empty());

  is_first_ = false;
  is_opening_ = is_opening_ && (traits & kByte);
  if (is_opening_ && text_.ends_with(decoder_.opening_marker)) {
    text_.resize(text_.size() - decoder_.opening_marker.size());
    mended_ -= decoder_.opening_marker.size();
  }
}

// Writes the rest of the newest token, now that it is known whether it is the last.
void Writer::settle(std::string_view ending) {
  ending_if_followed_ = ending_if_last_ = {};
  if (ending.empty()) return;
  text_.append(ending);
  mend(/*is_last=*/false);
}

// Moves mended_ over whole characters, replacing bytes that can no longer become one.
void Writer::mend(bool is_last) {
  while (is_inside_character()) {
    const auto [size, is_whole] = read_character(std::string_view(text_).substr(mended_));
    if (is_whole) {
      mended_ += size;
    } else if (mended_ + size == text_.size() && !is_last) {
      return;
    } else if (as_bytes_) {
      ++mended_;
    } else {
      const size_t broken = decoder_.replaces_each_byte ? 1 : std::max<size_t>(size, 1);
      text_.replace(mended_, broken, kReplacementCharacter);
    }
  }
}

std::string_view Writer::release(bool is_last) {
  released_.swap(text_);
  text_.clear();
  if (mended_ < released_.size()) {
    text_.append(released_, mended_);
    released_.resize(mended_);
  }
  mended_ = 0;
  for (size_t i = 0; i < progress_.size(); ++i) {
    decoder_.edits[i].apply(released_, progress_[i], is_last);
  }
  return released_;
}

}  // namespace tokenloom::decode
