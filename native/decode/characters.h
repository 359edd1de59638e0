// Tells whole UTF-8 characters from unfinished and impossible ones.
#pragma once

#include <cstdint>
#include <string_view>

namespace tokenloom::decode {

struct CharacterStart {
  size_t size;  // How many bytes fit the start of a character: none if the first one cannot.
  bool is_whole;
};

// Reads the first character of `bytes`, which is not empty.
inline CharacterStart read_character(std::string_view bytes) {
  const uint8_t lead = bytes[0];
  if (lead < 0x80) return {1, true};
  if (lead < 0xC2 || lead > 0xF4) return {0, false};
  const size_t needed = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The range of the second byte rules out overlong forms, surrogates and values past U+10FFFF.
  uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  size_t size = 1;
  for (; size < needed && size < bytes.size(); ++size, least = 0x80, most = 0xBF) {
    const uint8_t byte = bytes[size];
    if (byte < least || byte > most) break;
  }
  return {size, size == needed};
}

inline bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const CharacterStart character = read_character(bytes);
    if (!character.is_whole) return false;
    bytes.remove_prefix(character.size);
  }
  return true;
}

}  // namespace tokenloom::decode
