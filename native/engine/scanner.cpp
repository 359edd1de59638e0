#include "engine/scanner.h"

namespace tokenloom {
namespace {

template <bool Aligned>
class Scanner {
 public:
  Scanner(const ScanTask& task, Workspace& workspace, TokenArrays& out)
      : task_(task),
        fast_path_(task.fast_path),
        workspace_(workspace),
        tile_(workspace.tile),
        batch_(task.pipeline, fast_path_ && fast_path_->splitter ? &*fast_path_->splitter : nullptr,
               task.split_special, workspace.batch),
        out_(out) {}

  Extent run(Cursor at, Cursor end) {
    if (fast_path_ == nullptr) return for_each_tile(at, end, [&] { scan_plainly(); });
    const bool has_seeds = !Aligned && fast_path_->seeds;
    Lookups<Aligned> lookups({has_seeds ? &*fast_path_->seeds : nullptr, fast_path_->make_keys,
                              std::get<FragmentCache<Aligned>>(fast_path_->caches),
                              task_.call_bytes, task_.split_special},
                             looked_up(), batch_,
                             std::get<LookupScratch<Aligned>>(workspace_.lookups));
    return for_each_tile(at, end, [&] { scan_fragments(lookups); });
  }

 private:
  bool is_by_word() const { return !Aligned && fast_path_->by_word; }
  const Tile& looked_up() const { return is_by_word() ? workspace_.words : tile_; }

  template <typename Scan>
  Extent for_each_tile(Cursor at, Cursor end, Scan scan_tile) {
    // A larger tile gives the model more misses at once, but has more memory to touch first.
    const size_t tile_bytes =
        std::clamp<size_t>(task_.call_bytes / task_.threads / 128, 12 << 10, 64 << 10);
    InterruptCheck interrupts;
    for (size_t work = 0; at < end; interrupts.reach(work += tile_.size() + tile_.parts().size())) {
      at = tile_.fill(task_.rows, at, end, tile_bytes, fast_path_ ? &fast_path_->cuts : nullptr);
      scan_tile();
    }
    return extent_;
  }

  void scan_plainly() {
    uint32_t begin = 0;
    for (const Tile::Part& part : tile_.parts()) {
      if (part.end > begin) append(run_alone({tile_.text() + begin, part.end - begin}, part));
      end_part(part);
      begin = part.end;
    }
  }

  TextTokens run_alone(Bytes text, const Tile::Part& part) {
    try {
      batch_.clear();
      batch_.add(text, part.position);
      batch_.run_model();
      return batch_[0];
    } catch (const TextError& error) {
      throw IndexedTextError(part.row, error.what());
    }
  }

  void scan_fragments(Lookups<Aligned>& lookups) {
    tile_.cut(fast_path_->cuts, task_.pipeline.positional);
    if constexpr (!Aligned) {
      if (is_by_word()) naming_the_row([&] { workspace_.words.split(tile_, batch_); });
    }
    const Tile& tile = looked_up();
    InterruptCheck interrupts;
    const Round<Aligned>* round = nullptr;
    uint32_t fragment = 0, round_end = 0;
    for (const Tile::Part& part : tile.parts()) {
      while (fragment < part.end_fragment) {
        if (fragment == round_end) {
          interrupts.reach(tile.bounds()[fragment]);
          naming_the_row([&] { round = &lookups.find(fragment); });
          prefault(2 * round->size);
          place_ = 0;
          round_end = fragment + round->size;
        }
        const uint32_t end = std::min(round_end, part.end_fragment);
        write(*round, fragment - round->first, end - round->first);
        fragment = end;
      }
      end_part(part);
    }
  }

  // An error from a batch of fragments does not say which row caused it. So the tile is run again
  // on the plain path, which stops at the first bad row and names it.
  template <typename Work>
  void naming_the_row(Work work) {
    try {
      work();
    } catch (const TextError& error) {
      scan_plainly();
      throw IndexedTextError(tile_.parts().back().row, error.what());  // A limit of the fast path.
    }
  }

  void prefault(size_t tokens) {
    const size_t end = std::min(out_.size() + tokens, out_.ids.capacity());
    if (end <= prefaulted_) return;
    out_.each_array(Aligned, [&](auto& array) { array.prefault(prefaulted_, end); });
    prefaulted_ = end;
  }

  // Copies the seeded ids before each unseeded fragment, and then that fragment's. Each copy has a
  // fixed size, whatever the count, so that it rarely branches.
  void write(const Round<false>& round, uint32_t fragment, uint32_t end) {
    const auto room_for = [&](size_t ids) {
      return ids + PackedIds::kMost * (end - fragment) + kIdSlack;
    };
    const int32_t* const seeded = round.seeded_ids.data();
    const uint32_t* unseeded = round.unseeded.data() + place_;
    const PackedIds* tokens = round.tokens.data() + place_;
    int32_t* out = out_.ids.room(room_for(0));
    for (; *unseeded < end; ++tokens) {
      const uint32_t next = *unseeded++;
      out = copy_with_slack(seeded + fragment, next - fragment, out);
      fragment = next + 1;
      if (const uint32_t count = tokens->count(); count != PackedIds::kIndirect) [[likely]] {
        tokens->unpack(out);
        out += count;
      } else {
        out_.ids.set_end(out);
        out = out_.ids.room(room_for(tokens->indirect_count()));
        out = copy_with_slack(tokens->target<int32_t>(), tokens->indirect_count(), out);
      }
    }
    out_.ids.set_end(copy_with_slack(seeded + fragment, end - fragment, out));
    place_ = tokens - round.tokens.data();
  }

  // With alignment no fragment is seeded.
  void write(const Round<true>& round, uint32_t fragment, uint32_t end) {
    const PackedAlignment* const tokens = round.tokens.data();
    while (fragment < end) {
      size_t at = out_.size();
      out_.reserve(at + PackedIds::kMost * (end - fragment), true);
      int32_t *const ids = out_.ids.data(), *const words = out_.words.data();
      Span* const spans = out_.spans.data();
      uint8_t* const space_fixes = out_.space_fixes.data();
      Extent extent = extent_;
      for (; fragment < end && !tokens[fragment].is_indirect(); ++fragment) {
        const uint32_t count = tokens[fragment].count();
        tokens[fragment].unpack(ids + at, spans + at, words + at, space_fixes + at, extent);
        at += count;
      }
      extent_ = extent;
      out_.resize(at, true);
      if (fragment < end) append(*tokens[fragment++].target<TextTokens>());
    }
  }

  // Reads and writes up to kIdSlack ids too many. Returns the end of those that count.
  static int32_t* copy_with_slack(const int32_t* ids, size_t count, int32_t* out) {
    constexpr size_t kBytes = kIdSlack * sizeof *ids;
    if (count > InterruptCheck::kStride) [[unlikely]] {
      interruptible_copy(ids, count, out);
      return out + count;
    }
    size_t done = 0;
    do copy_past_end<kBytes>(out + done, ids + done);
    while ((done += kIdSlack) < count);
    return out + count;
  }

  void append(const TextTokens& text) {
    const size_t at = out_.size();
    out_.resize(at + text.tokens.size, Aligned);
    text.tokens.copy_to(out_, at, extent_);
    if (Aligned) extent_ += text.extent;
  }

  void end_part(const Tile::Part& part) {
    if (!part.ends_row) return;
    task_.row_ends[part.row] = static_cast<int64_t>(out_.size());
    extent_ = {};
  }

  const ScanTask& task_;
  const FastPath* const fast_path_;
  Workspace& workspace_;
  Tile& tile_;
  TextBatch<Aligned> batch_;
  TokenArrays& out_;
  size_t place_ = 0;  // The first of the round's unseeded fragments that has not been written.
  size_t prefaulted_ = out_.size();  // Of `out_`.
  Extent extent_;                    // Of the current row, so far.
};

}  // namespace

FastPath::FastPath(const Tables& tables, const InstructionSet& instructions)
    : cuts(tables.scope("cuts"), instructions.find_cuts),
      by_word(tables.flag("cuts.by_word")),
      make_keys(instructions.make_keys) {
  if (tables.has("seeds")) seeds.emplace(tables);
  if (tables.has("splitter")) splitter.emplace(tables.scope("splitter"));
}

Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace,
            TokenArrays& out) {
  if (task.aligned) return Scanner<true>(task, workspace, out).run(begin, end);
  return Scanner<false>(task, workspace, out).run(begin, end);
}

}  // namespace tokenloom
