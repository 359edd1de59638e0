// The tokens <0x00> to <0xFF>, which spell what a vocabulary lacks.
#pragma once

#include "base/lookups.h"

namespace tokenloom {

class ByteFallback {
 public:
  explicit ByteFallback(const Tables& tables) {
    if (!tables.has("byte_ids")) return;
    ids_ = tables.array<uint32_t>("byte_ids", 256);
    const auto sound = [](uint32_t id) { return id < kIdLimit || id == kNoId; };
    tables.require(std::ranges::all_of(ids_, sound), "byte_ids");
  }

  bool spells(Bytes text) const {
    return !ids_.empty() && std::ranges::all_of(text, [&](uint8_t b) { return ids_[b] != kNoId; });
  }

  uint32_t operator[](uint8_t byte) const { return ids_[byte]; }

 private:
  std::span<const uint32_t> ids_;
};

}  // namespace tokenloom
