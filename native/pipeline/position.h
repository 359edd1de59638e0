// What comes before a text. Some pipelines treat the start of a row or of a stretch specially.
#pragma once

#include <cstdint>

namespace tokenloom {

enum class Position : uint8_t { kInside, kAfterToken, kRowStart };

}  // namespace tokenloom
