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

}  // namespace tokenloom
