// The numbers on which the core and the tables that Python compiles must agree.
#include "gpu/constants.h"

#include "decode/decoder.h"
#include "models/merging.h"
#include "normalizers/char_map.h"
#include "normalizers/unicode_form.h"
#include "python/bindings.h"
#include "rows/row_plan.h"

namespace tokenloom::python {

void bind_constants(nanobind::module_& module) {
  const auto set = [&](const char* name, auto value) { module.attr(name) = int64_t(value); };
  set("ID_LIMIT", kIdLimit);
  set("NO_ID", kNoId);
  set("NO_RANK", kNoRank);
  set("MERGED_AWAY", Merger::kMergedAway);
  set("BLOCK_SIZE", kBlockSize);
  set("FIXED", TemplatePart::kFixed);
  set("MOST_CELLS", kMostCells);
  set("SPACE_OUT", CharMap::kSpaceOut);
  set("FIRST_REPLACEMENT", CharMap::kFirstReplacement);
  // In a character's properties, the flags are the second byte.
  set("MAY_CHANGE", UnicodeForm::kMayChange << 8);
  set("COMBINES_BACKWARD", UnicodeForm::kCombinesBackward << 8);
  set("OPENS_SEGMENT", UnicodeForm::kOpensSegment << 8);
  set("TRAIT_SPECIAL", decode::kSpecial);
  set("TRAIT_UNUSED", decode::kUnused);
  set("TRAIT_BLANK", decode::kBlank);
  set("TRAIT_BYTE", decode::kByte);

  nanobind::dict gpu;  // By the names in gpu/constants.h, in snake case.
  gpu["deleted"] = int(gpu::Kind::kDeleted);
  gpu["space"] = int(gpu::Kind::kSpace);
  gpu["hard"] = int(gpu::Kind::kHard);
  gpu["alone"] = int(gpu::Kind::kAlone);
  gpu["word"] = int(gpu::Kind::kWord);
  gpu["other"] = int(gpu::Kind::kOther);
  gpu["spaced_out"] = gpu::kSpacedOut;
  gpu["replaced"] = gpu::kReplaced;
  gpu["size_shift"] = gpu::kSizeShift;
  gpu["start_shift"] = gpu::kStartShift;
  gpu["none"] = int(gpu::Truncation::kNone);
  gpu["longest_first"] = int(gpu::Truncation::kLongestFirst);
  gpu["only_first"] = int(gpu::Truncation::kOnlyFirst);
  gpu["only_second"] = int(gpu::Truncation::kOnlySecond);
  module.attr("GPU") = gpu;
}

}  // namespace tokenloom::python
