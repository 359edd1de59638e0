#include "fast/scanner.h"

namespace tokenloom {
namespace {

constexpr size_t kStageBytes = 4096;
constexpr size_t kStageRows = 1024;
constexpr size_t kStagesPerPoll = 64;
// How many chunks ahead a set is prefetched: enough to cover a read from the last cache level.
constexpr size_t kLookahead = 16;

template <bool Aligned>
class Scanner {
 public:
  using Cache = ChunkCache<Aligned>;
  using Slot = typename Cache::Slot;

  Scanner(const ScanTask& task, Workspace& workspace, TokenArrays& out)
      : task_(task),
        stage_(workspace.stage),
        scratch_(workspace.scratch),
        cache_(std::get<Cache>(workspace.caches)),
        out_(out),
        inside_tag_(ChunkKey::tag(Position::kInside, task.split_special)) {}

  Extent run(Cursor at, Cursor end, Poll poll) {
    for (size_t stages = 1; at < end; ++stages) {
      at = fill_stage(at, end);
      if (task_.cuts != nullptr) find_chunks();
      scan_stage();
      if (poll != nullptr && stages % kStagesPerPoll == 0) poll();
    }
    return extent_;
  }

 private:
  Cursor fill_stage(Cursor at, Cursor end) {
    stage_.text.clear();
    stage_.parts.clear();
    while (at < end && stage_.text.size() < kStageBytes && stage_.parts.size() < kStageRows) {
      const Source& row = task_.rows[at.row];
      uint32_t stop = at.row == end.row ? end.unit : row.size;
      if (stop - at.unit > kStageBytes && task_.cuts != nullptr) {
        stop = task_.cuts->next_certain(row.slice(0, stop), size_t{at.unit} + kStageBytes);
      }
      const Source part = row.slice(at.unit, stop);
      part.append_utf8(stage_.text);
      if (stage_.text.size() > kLongestText) {
        throw IndexedTextError(at.row, "2 GiB of the text have no place to cut them; split it");
      }
      const bool ends_row = stop == row.size;
      stage_.parts.push_back({at.row, uint32_t(stage_.text.size()), part.position, ends_row});
      at = ends_row ? Cursor{at.row + 1, 0} : Cursor{at.row, stop};
    }
    return at;
  }

  void find_chunks() {
    const size_t size = stage_.text.size();
    std::memset(stage_.text.room(2 * kCutBlock), 0, 2 * kCutBlock);
    stage_.part_ends.resize(size / 64 + 1);
    std::ranges::fill(stage_.part_ends, 0);
    for (const Stage::Part& part : stage_.parts) {
      if (part.end != 0)
        stage_.part_ends[(part.end - 1) / 64] |= uint64_t{1} << (part.end - 1) % 64;
    }
    stage_.bounds.resize(1 + size + kCutBlock + kLookahead);
    uint32_t* bounds = stage_.bounds.data();
    bounds[0] = 0;
    chunks_ = task_.cuts->find(stage_.text.data(), size, stage_.part_ends.data(), bounds + 1);
    std::fill_n(bounds + 1 + chunks_, kLookahead, size);  // Empty chunks, for looking ahead.
    cache_.expect(size);
    chunk_ = 0;
    reserve_for_hits();
    look_ahead_afresh();
  }

  void scan_stage() {
    uint32_t begin = 0;
    for (const Stage::Part& part : stage_.parts) {
      try {
        if (part.end > begin) scan_part(begin, part);
      } catch (const TextError& error) {
        throw IndexedTextError(part.row, error.what());
      }
      begin = part.end;
      if (part.ends_row) {
        task_.row_ends[part.row] = static_cast<int64_t>(out_.size());
        extent_ = {};
      }
    }
  }

  void scan_part(uint32_t begin, const Stage::Part& part) {
    if (task_.cuts == nullptr) {
      const PipelineResult result = run_pipeline(text(begin, part.end), part.position);
      return emit({result.tokens, result.extent});
    }
    if (part.position != Position::kInside && task_.pipeline.is_positional()) {
      take_slowly(part.position, part.end);
    }
    while (!take_hits(part.end)) take_slowly(Position::kInside, part.end);
  }

  // Takes chunks for as long as their tokens are in their slots. True if that reaches `end`.
  // Everything here is held in locals, since the stores could otherwise alias it.
  bool take_hits(uint32_t end) {
    const uint8_t* const text = stage_.text.data();
    const uint32_t* const bounds = stage_.bounds.data();
    const uint64_t tag = inside_tag_;
    SlotWriter writer(out_, extent_);
    size_t chunk = chunk_;
    for (; bounds[chunk] != end; ++chunk) {
      Upcoming& upcoming = upcoming_[chunk % kLookahead];
      const Slot& slot = Cache::likely_way(*upcoming.set, upcoming.key);
      if (slot.key.differs(upcoming.key) || slot.count() == Slot::kInArena) [[unlikely]]
        break;
      writer.write(slot);
      upcoming = look_ahead(text, bounds + chunk + kLookahead, tag);
    }
    writer.finish(out_, extent_);
    chunk_ = chunk;
    return bounds[chunk] == end;
  }

  // Takes one chunk. If the cut after it does not hold, takes twice as many and tries again.
  [[gnu::noinline]] void take_slowly(Position position, uint32_t end) {
    const uint32_t* const bounds = stage_.bounds.data();
    const size_t first = chunk_;
    size_t last = first + 1;
    while (!try_chunk(text(bounds[first], bounds[last]), position, bounds[last] == end)) {
      for (size_t more = last - first; more > 0 && bounds[last] != end; --more) ++last;
    }
    chunk_ = last;
    reserve_for_hits();
    if (last != first + 1) return look_ahead_afresh();
    upcoming_[first % kLookahead] =
        look_ahead(stage_.text.data(), bounds + first + kLookahead, inside_tag_);
  }

  // Sticky chunks are never stored, so a hit needs no check of the cut that follows it.
  bool try_chunk(Bytes chunk, Position position, bool end_is_certain) {
    const bool cacheable = chunk.size() <= Cache::kLongestChunk;
    const uint64_t tag = ChunkKey::tag(position, task_.split_special);
    const ChunkKey key = cacheable ? ChunkKey::of(chunk, tag) : ChunkKey{};
    if (const Slot* slot = cacheable ? cache_.find(chunk, key) : nullptr) {
      emit(*slot);
      return true;
    }
    const PipelineResult result = run_pipeline(chunk, position);
    if (result.sticky && !end_is_certain) return false;
    if (cacheable && !result.sticky) cache_.insert(chunk, key, {result.tokens, result.extent});
    emit({result.tokens, result.extent});
    return true;
  }

  PipelineResult run_pipeline(Bytes chunk, Position position) {
    return task_.pipeline.template run<Aligned>(chunk, position, task_.split_special, scratch_);
  }

  void emit(const Slot& slot) {
    if (slot.count() == Slot::kInArena) return emit(cache_.record_of(slot));
    SlotWriter writer(out_, extent_);
    writer.write(slot);
    writer.finish(out_, extent_);
  }

  void emit(const CachedChunk& chunk) {
    const size_t at = out_.size();
    out_.resize(at + chunk.tokens.size, Aligned);
    chunk.tokens.copy_to(out_, at, extent_);
    extent_ += chunk.extent;
  }

  void reserve_for_hits() { out_.reserve(out_.size() + kSlotTokens * (chunks_ - chunk_), Aligned); }

  Bytes text(uint32_t begin, uint32_t end) const {
    return {stage_.text.data() + begin, end - begin};
  }

  struct Upcoming {
    ChunkKey key;
    const typename Cache::Set* set;
  };

  Upcoming look_ahead(const uint8_t* text, const uint32_t* bounds, uint64_t tag) const {
    const ChunkKey key = ChunkKey::of_short(text + bounds[0], bounds[1] - bounds[0], tag);
    const auto* set = cache_.set_of(key);
    __builtin_prefetch(set);
    if (Aligned) __builtin_prefetch(reinterpret_cast<const char*>(set + 1) - 1);
    return {key, set};
  }

  void look_ahead_afresh() {
    for (size_t chunk = chunk_; chunk < chunk_ + kLookahead; ++chunk) {
      upcoming_[chunk % kLookahead] =
          look_ahead(stage_.text.data(), stage_.bounds.data() + chunk, inside_tag_);
    }
  }

  // Stores all of a slot's tokens and advances by their count, which needs no branch.
  class SlotWriter {
   public:
    SlotWriter(TokenArrays& out, Extent extent)
        : ids_(out.ids.data()),
          spans_(out.spans.data()),
          words_(out.words.data()),
          openings_(out.openings.data()),
          size_(out.size()),
          extent_(extent) {}

    void write(const Slot& slot) {
      const uint32_t count = slot.count();
      uint32_t ids[kSlotTokens];
      for (size_t i = 0; i < kSlotTokens; ++i) ids[i] = slot.ids[i] & Slot::kIdMask;
      std::memcpy(ids_ + size_, ids, sizeof ids);
      if constexpr (Aligned) write(SlotAlignment(slot.alignment));
      size_ += count;
    }

    void finish(TokenArrays& out, Extent& extent) const {
      out.resize(size_, Aligned);
      extent = extent_;
    }

   private:
    void write(const SlotAlignment alignment) {
      constexpr int kBits = SlotAlignment::kWordBits;
      int32_t spans[2 * kSlotTokens];
      int32_t words[kSlotTokens];
      for (size_t i = 0; i < 2 * kSlotTokens; ++i) spans[i] = alignment.spans[i] + extent_.chars;
      for (size_t i = 0; i < kSlotTokens; ++i) {
        words[i] = (alignment.words[i] & ((1 << kBits) - 1)) + extent_.words - 1;
      }
      const uint32_t openings = load<uint32_t>(alignment.words) >> kBits & 0x03030303;
      std::memcpy(spans_ + size_, spans, sizeof spans);
      std::memcpy(words_ + size_, words, sizeof words);
      std::memcpy(openings_ + size_, &openings, sizeof openings);
      extent_ += {alignment.chars, alignment.word_count};
    }

    int32_t* ids_;
    Span* spans_;
    int32_t* words_;
    uint8_t* openings_;
    size_t size_;
    Extent extent_;
  };

  const ScanTask& task_;
  Stage& stage_;
  PipelineScratch& scratch_;
  Cache& cache_;
  TokenArrays& out_;  // Always has room for kSlotTokens from each chunk left in the stage.
  const uint64_t inside_tag_;
  Extent extent_;  // Of the current row, so far.
  size_t chunks_ = 0;
  size_t chunk_ = 0;
  Upcoming upcoming_[kLookahead];  // Chunk i is at i % kLookahead, for the next kLookahead chunks.
};

}  // namespace

Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace, TokenArrays& out,
            Poll poll) {
  if (task.aligned) return Scanner<true>(task, workspace, out).run(begin, end, poll);
  return Scanner<false>(task, workspace, out).run(begin, end, poll);
}

}  // namespace tokenloom
