#include "engine/scanner.h"

namespace tokenloom {
namespace {

// A stage is taken in rounds. A round finds its hits, then its misses, and splices the two.
template <bool Aligned>
class Scanner {
 public:
  Scanner(const ScanTask& task, Workspace& workspace, TokenArrays& out)
      : task_(task),
        stage_(workspace.stage),
        cache_(workspace.lookups<Aligned>().cache),
        hits_(workspace.lookups<Aligned>().hits),
        batch_(task.pipeline, task.split_special, workspace.survey, workspace.batch),
        misses_(stage_, cache_, batch_, workspace.lookups<Aligned>().misses, task.split_special),
        out_(out) {}

  Extent run(Cursor at, Cursor end) {
    while (at < end) {
      at = stage_.fill(task_.rows, at, end, task_.cuts);
      if (task_.cuts == nullptr) {
        scan_plainly();
      } else {
        scan_chunks();
      }
      pacer_.reach(work_ += stage_.size() + stage_.parts().size());
    }
    return extent_;
  }

 private:
  void scan_plainly() {
    uint32_t begin = 0;
    for (const Stage::Part& part : stage_.parts()) {
      if (part.end > begin) emit(run_alone({stage_.text() + begin, part.end - begin}, part));
      if (part.ends_row) end_row(part, out_.size());
      begin = part.end;
    }
  }

  TextTokens run_alone(Bytes text, const Stage::Part& part) {
    try {
      batch_.clear();
      batch_.add(text, part.position);
      batch_.run_model();
      return batch_[0];
    } catch (const TextError& error) {
      throw IndexedTextError(part.row, error.what());
    }
  }

  void scan_chunks() {
    stage_.cut(*task_.cuts);
    cache_.expect(stage_.size(), task_.bytes_per_thread);
    chunk_ = 0;
    part_ = stage_.parts().data();
    try {
      for (Pacer pacer; chunk_ < stage_.chunk_count(); pacer.reach(stage_.bounds()[chunk_])) {
        take_round(std::min(stage_.chunk_count(), chunk_ + kRoundChunks));
      }
    } catch (const TextError&) {
      scan_plainly();  // It meets the first fault of the stage, and knows its row.
      throw;
    }
    for (; has_part(); ++part_) {
      if (part_->ends_row) end_row(*part_, out_.size());
    }
  }

  bool has_part() const { return part_ != stage_.parts().data() + stage_.parts().size(); }

  void take_round(uint32_t end) {
    hits_.find(stage_, chunk_, end, cache_, task_.split_special, task_.make_keys);
    list_misses(end);
    for (const Miss<Aligned>& miss : misses_.resolve()) {
      take_hits(miss.chunk);
      emit(misses_.tokens_of(miss));
      chunk_ = miss.end_chunk;
    }
    if (chunk_ < end) take_hits(end);
    misses_.teach_cache();
  }

  // The hot loop takes every chunk to be inside its row, so a row's first may have to be redone.
  void list_misses(uint32_t end) {
    misses_.clear();
    auto missed = hits_.missed().begin();
    const auto is_before = [&](uint32_t chunk) {
      return missed != hits_.missed().end() && *missed < chunk;
    };
    uint32_t first = part_ == stage_.parts().data() ? 0 : part_[-1].end_chunk;
    for (const Stage::Part* part = part_; first < end; first = part++->end_chunk) {
      if (task_.pipeline.positional && part->position != Position::kInside && first >= chunk_ &&
          first < part->end_chunk) {
        misses_.add(first, part->end_chunk, part->position);
        missed += is_before(first + 1);
      }
      while (is_before(part->end_chunk)) misses_.add(*missed++, part->end_chunk, Position::kInside);
    }
  }

  // Takes the hits up to chunk `end`, and ends the rows on the way.
  void take_hits(uint32_t end) {
    for (; has_part() && part_->end_chunk <= end; ++part_) {
      if (!part_->ends_row) continue;
      if (Aligned) copy_hits(part_->end_chunk);
      end_row(*part_, out_.size() + hits_.tokens(chunk_, part_->end_chunk).size);
    }
    copy_hits(end);
  }

  void copy_hits(uint32_t end) {
    const Extent skipped = hits_.extent_before(chunk_);
    append(hits_.tokens(chunk_, end), extent_ - skipped);
    extent_ += hits_.extent_before(end) - skipped;
    chunk_ = end;
  }

  void emit(const TextTokens& text) {
    append(text.tokens, extent_);
    if (Aligned) extent_ += text.extent;
  }

  void append(const TokenView& tokens, Extent before) {
    const size_t at = out_.size();
    out_.resize(at + tokens.size, Aligned);
    tokens.copy_to(out_, at, before);
  }

  void end_row(const Stage::Part& part, size_t tokens) {
    task_.row_ends[part.row] = static_cast<int64_t>(tokens);
    extent_ = {};
  }

  const ScanTask& task_;
  Stage& stage_;
  ChunkCache<Aligned>& cache_;
  Hits<Aligned>& hits_;
  TextBatch<Aligned> batch_;
  Misses<Aligned> misses_;
  TokenArrays& out_;
  Extent extent_;                      // Of the current row, so far.
  uint32_t chunk_ = 0;                 // The first whose tokens are not in `out_`.
  const Stage::Part* part_ = nullptr;  // The first that has not been ended.
  Pacer pacer_;
  size_t work_ = 0;
};

}  // namespace

Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace,
            TokenArrays& out) {
  if (task.aligned) return Scanner<true>(task, workspace, out).run(begin, end);
  return Scanner<false>(task, workspace, out).run(begin, end);
}

}  // namespace tokenloom
