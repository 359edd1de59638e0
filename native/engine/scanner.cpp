#include "engine/scanner.h"

namespace tokenloom {
namespace {

// A tile is taken in rounds. A round finds its hits, then its misses, and splices the two.
template <bool Aligned>
class Scanner {
 public:
  Scanner(const ScanTask& task, Workspace& workspace, TokenArrays& out)
      : task_(task),
        tile_(workspace.tile),
        cache_(workspace.lookups<Aligned>().cache),
        hits_(workspace.lookups<Aligned>().hits),
        batch_(task.pipeline, task.split_special, workspace.survey, workspace.batch),
        misses_(tile_, cache_, batch_, workspace.lookups<Aligned>().misses, task.split_special),
        out_(out) {}

  Extent run(Cursor at, Cursor end) {
    while (at < end) {
      at = tile_.fill(task_.rows, at, end, task_.cuts);
      if (task_.cuts == nullptr) {
        scan_plainly();
      } else {
        scan_fragments();
      }
      interrupts_.reach(work_ += tile_.size() + tile_.parts().size());
    }
    return extent_;
  }

 private:
  void scan_plainly() {
    uint32_t begin = 0;
    for (const Tile::Part& part : tile_.parts()) {
      if (part.end > begin) emit(run_alone({tile_.text() + begin, part.end - begin}, part));
      if (part.ends_row) end_row(part, out_.size());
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

  void scan_fragments() {
    tile_.cut(*task_.cuts);
    cache_.expect(tile_.size(), task_.bytes_per_thread);
    fragment_ = 0;
    part_ = tile_.parts().data();
    try {
      for (InterruptCheck interrupts; fragment_ < tile_.fragment_count();
           interrupts.reach(tile_.bounds()[fragment_])) {
        take_round(std::min(tile_.fragment_count(), fragment_ + kRoundFragments));
      }
    } catch (const TextError&) {
      scan_plainly();  // It meets the first fault of the tile, and knows its row.
      throw;
    }
    for (; has_part(); ++part_) {
      if (part_->ends_row) end_row(*part_, out_.size());
    }
  }

  bool has_part() const { return part_ != tile_.parts().data() + tile_.parts().size(); }

  void take_round(uint32_t end) {
    hits_.find(tile_, fragment_, end, cache_, task_.split_special, task_.make_keys);
    list_misses(end);
    for (const Miss<Aligned>& miss : misses_.resolve()) {
      take_hits(miss.fragment);
      emit(misses_.tokens_of(miss));
      fragment_ = miss.end_fragment;
    }
    if (fragment_ < end) take_hits(end);
    misses_.teach_cache();
  }

  // The hot loop takes every fragment to be inside its row, so a row's first may have to be redone.
  void list_misses(uint32_t end) {
    misses_.clear();
    auto missed = hits_.missed().begin();
    const auto is_before = [&](uint32_t fragment) {
      return missed != hits_.missed().end() && *missed < fragment;
    };
    uint32_t first = part_ == tile_.parts().data() ? 0 : part_[-1].end_fragment;
    for (const Tile::Part* part = part_; first < end; first = part++->end_fragment) {
      if (task_.pipeline.positional && part->position != Position::kInside && first >= fragment_ &&
          first < part->end_fragment) {
        misses_.add(first, part->end_fragment, part->position);
        missed += is_before(first + 1);
      }
      while (is_before(part->end_fragment))
        misses_.add(*missed++, part->end_fragment, Position::kInside);
    }
  }

  // Takes the hits up to fragment `end`, and ends the rows on the way.
  void take_hits(uint32_t end) {
    for (; has_part() && part_->end_fragment <= end; ++part_) {
      if (!part_->ends_row) continue;
      if (Aligned) copy_hits(part_->end_fragment);
      end_row(*part_, out_.size() + hits_.tokens(fragment_, part_->end_fragment).size);
    }
    copy_hits(end);
  }

  void copy_hits(uint32_t end) {
    const Extent skipped = hits_.extent_before(fragment_);
    append(hits_.tokens(fragment_, end), extent_ - skipped);
    extent_ += hits_.extent_before(end) - skipped;
    fragment_ = end;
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

  void end_row(const Tile::Part& part, size_t tokens) {
    task_.row_ends[part.row] = static_cast<int64_t>(tokens);
    extent_ = {};
  }

  const ScanTask& task_;
  Tile& tile_;
  FragmentCache<Aligned>& cache_;
  Hits<Aligned>& hits_;
  TextBatch<Aligned> batch_;
  Misses<Aligned> misses_;
  TokenArrays& out_;
  Extent extent_;                     // Of the current row, so far.
  uint32_t fragment_ = 0;             // The first whose tokens are not in `out_`.
  const Tile::Part* part_ = nullptr;  // The first that has not been ended.
  InterruptCheck interrupts_;
  size_t work_ = 0;
};

}  // namespace

Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace,
            TokenArrays& out) {
  if (task.aligned) return Scanner<true>(task, workspace, out).run(begin, end);
  return Scanner<false>(task, workspace, out).run(begin, end);
}

}  // namespace tokenloom
