// The loops that are written once for each kind of processor.
#pragma once

#include <span>
#include <string_view>

#include "engine/cut_finders.h"
#include "engine/key_makers.h"

namespace tokenloom {

struct InstructionSet {
  std::string_view name;
  CutFinder* find_cuts;
  KeyMaker* make_keys;
};

// Those that this processor can run, fastest first.
std::span<const InstructionSet> instruction_sets();

}  // namespace tokenloom
