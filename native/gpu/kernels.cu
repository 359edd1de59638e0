// Every kernel, by the name that _runtime/cuda launches it under, in the order of a call.
#include "gather.h"
#include "rows.h"
#include "spelling.h"
#include "survey.h"
#include "words.h"

#define TOKENLOOM_KERNEL(name, Fields)                                                    \
  extern "C" __global__ void name(int64_t threads, const tokenloom::gpu::Fields fields) { \
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;                \
    if (thread < threads) fields.run(thread);                                             \
  }

TOKENLOOM_KERNEL(mark_rows, MarkRows)
TOKENLOOM_KERNEL(survey, Survey)
TOKENLOOM_KERNEL(match_word_piece, MatchWords<tokenloom::gpu::TrieModel>)
TOKENLOOM_KERNEL(match_hashed_word_piece, MatchWords<tokenloom::gpu::HashedModel>)
TOKENLOOM_KERNEL(count_bits, CountBits)
TOKENLOOM_KERNEL(rank_rows, RankRows)
TOKENLOOM_KERNEL(copy_rows, CopyRows)
TOKENLOOM_KERNEL(gather_tokens, GatherTokens)
TOKENLOOM_KERNEL(move_tokens, MoveTokens)

TOKENLOOM_KERNEL(measure_samples, MeasureSamples)
TOKENLOOM_KERNEL(plan_rows, PlanRows)
TOKENLOOM_KERNEL(write_cells, WriteCells)

TOKENLOOM_KERNEL(find_first_cells, FindFirstCells)
TOKENLOOM_KERNEL(measure_spellings, MeasureSpellings)
TOKENLOOM_KERNEL(write_spellings, WriteSpellings)
