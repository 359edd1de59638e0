#include <string_view>

#include "reading/scanning.h"

namespace tokenloom {

Documents split_lines(std::span<const LineRange> block) {
  Documents documents;
  read_lines(block, documents, [](const uint8_t*& in, const uint8_t* end, uint8_t*& out) {
    const uint8_t* const start = out;
    while (*in != '\n') {
      copy_until(in, end, out, [](auto byte) { return (byte < 0) | (byte == '\n'); });
      if (!copy_non_ascii(in, end, out)) return Line::kBad;
    }
    for (int count = 0; count < 2 && out != start && out[-1] == '\r'; ++count) --out;
    return Line::kDocument;
  });
  return documents;
}

bool is_blank(std::span<const uint8_t> text) {
  constexpr std::u32string_view kSpaces =
      U"\t\n\v\f\r\x1C\x1D\x1E\x1F \x85\xA0\u1680\u2028\u2029\u202F\u205F\u3000";
  for (size_t at = 0, length = 0; at < text.size(); at += length) {
    length = utf8::valid_length(&text[at], text.size() - at);
    const char32_t code = length == 0 ? 0 : utf8::read(&text[at]).code;
    if (kSpaces.find(code) == kSpaces.npos && (code < 0x2000 || code > 0x200A)) return false;
  }
  return true;
}

}  // namespace tokenloom
