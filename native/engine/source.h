// A text where the caller keeps it: UTF-8, or the fixed-width code points of a Python str.
#pragma once

#include "base/buffer.h"
#include "pipeline/position.h"

namespace tokenloom {

enum class Encoding : uint8_t { kUtf8, kLatin1, kUcs2, kUcs4 };

// Offsets are int32.
inline constexpr size_t kLongestText = INT32_MAX;

struct Source {
  const uint8_t* data;
  uint32_t size;  // In units of the encoding.
  Encoding encoding;
  Position position;

  // Calls `visit` with a pointer to the units, in their own type.
  template <typename Visit>
  decltype(auto) with_units(Visit visit) const {
    if (encoding == Encoding::kUcs2) return visit(reinterpret_cast<const uint16_t*>(data));
    if (encoding == Encoding::kUcs4) return visit(reinterpret_cast<const uint32_t*>(data));
    return visit(data);
  }

  size_t unit_bytes() const {
    return with_units([](auto* units) { return sizeof *units; });
  }

  Source slice(uint32_t begin, uint32_t end) const {
    return {data + begin * unit_bytes(), end - begin, encoding,
            begin == 0 ? position : Position::kInside};
  }

  // Its start, which the processor cannot foresee. It is read once, so it need not stay cached.
  void prefetch() const {
    for (size_t at = 0; at < std::min<size_t>(size, 2048); at += 64)
      __builtin_prefetch(data + at, 0, 0);
  }

  // A lone surrogate is written as if it were a character; the pipeline refuses it.
  void append_utf8(Buffer<uint8_t>& out) const {
    if (encoding == Encoding::kUtf8) return out.append(data, size);
    transcode(out);
  }

 private:
  void transcode(Buffer<uint8_t>& out) const;
};

}  // namespace tokenloom
