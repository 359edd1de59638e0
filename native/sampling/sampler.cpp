#include "sampling/sampler.h"

#include <atomic>

#include "base/parallel.h"
#include "sampling/bpe_dropout.h"
#include "sampling/unigram_sampler.h"

namespace tokenloom {
namespace {

constexpr size_t kJobUnits = 16 << 10;

struct Rows {
  std::span<const Source> texts;
  std::span<const int64_t> word_splits;

  size_t size() const { return word_splits.empty() ? texts.size() : word_splits.size() - 1; }
  size_t first_text(size_t row) const { return word_splits.empty() ? row : word_splits[row]; }
};

// Consecutive rows, and their tokens.
struct Job {
  size_t first_row, end_row;
  TokenArrays tokens = {};
  std::exception_ptr failure = {};
};

std::vector<Job> plan_jobs(const Rows& rows) {
  std::vector<Job> jobs;
  for (size_t row = 0, units = kJobUnits; row < rows.size(); ++row) {
    if (units >= kJobUnits) {
      jobs.push_back({row, row});
      units = 0;
    }
    for (size_t i = rows.first_text(row); i < rows.first_text(row + 1); ++i) {
      units += rows.texts[i].size;
    }
    ++jobs.back().end_row;
  }
  return jobs;
}

}  // namespace

template <bool Aligned>
class Sampler::Worker {
 public:
  Worker(const Sampler& sampler, const Rows& rows, const SamplingOptions& options)
      : rows_(rows),
        seed_(options.seed),
        batch_(sampler.pipeline_, sampler.splitter_ ? &*sampler.splitter_ : nullptr,
               options.split_special, scratch_) {
    const Model& model = sampler.pipeline_.model.action;
    if (const Bpe* const bpe = std::get_if<Bpe>(&model)) {
      words_ = std::make_unique<BpeDropout>(*bpe, *sampler.merges_, options.strength, random_);
    } else {
      words_ =
          std::make_unique<UnigramSampler>(std::get<Unigram>(model), options.strength, random_);
    }
  }

  // Notes where each row ends among the job's tokens.
  void run(Job& job, int64_t* row_ends) {
    for (size_t row = job.first_row; row < job.end_row; ++row) {
      add_row(rows_.first_text(row), rows_.first_text(row + 1), job.tokens);
      row_ends[row] = job.tokens.size();
    }
  }

 private:
  void add_row(size_t first, size_t end, TokenArrays& out) {
    random_ = Random(seed_);
    for (size_t i = first; i < end; ++i) random_.absorb(utf8_of(i));
    const size_t row_start = out.size();
    for (size_t i = first; i < end; ++i) {
      const size_t start = out.size();
      add_text(i, out);
      for (size_t at = start; Aligned && at < out.size(); ++at) {
        if (!rows_.word_splits.empty()) out.words[at] = i - first;
        // A row's first token gets its space fix, and so does one that starts with its text.
        const Span opening = with_space_fix(out.spans[at], out.space_fixes[at]);
        if (at != row_start && opening.start != 0) continue;
        out.spans[at] = opening;
        out.space_fixes[at] = 0;
      }
    }
  }

  void add_text(size_t i, TokenArrays& out) try {
    if (rows_.texts[i].size == 0) return;
    batch_.clear();
    batch_.add(utf8_of(i), rows_.texts[i].position);
    batch_.run_sampler(*words_);
    const TokenView tokens = batch_[0].tokens;
    out.resize(out.size() + tokens.size, Aligned);
    tokens.copy_to(out, out.size() - tokens.size, {});
  } catch (const TextError& error) {
    throw IndexedTextError(i, error.what());
  }

  Bytes utf8_of(size_t i) {
    constexpr size_t kReadPastEnd = 3;
    if (std::exchange(held_, i) != i) {
      text_.clear();
      rows_.texts[i].append_utf8(text_);
      std::fill_n(text_.room(kReadPastEnd), kReadPastEnd, 0);
    }
    if (text_.size() > kLongestText) throw IndexedTextError(i, "the text has 2 GiB; split it");
    return text_;
  }

  const Rows& rows_;
  const uint64_t seed_;
  Random random_{0};
  std::unique_ptr<WordSampler> words_;
  BatchScratch scratch_;
  TextBatch<Aligned> batch_;
  Buffer<uint8_t> text_;
  size_t held_ = SIZE_MAX;  // Which text that is.
};

Sampler::Sampler(const Tables& tables) : pipeline_(tables) {
  if (tables.has("splitter")) splitter_.emplace(tables.scope("splitter"));
  if (!std::holds_alternative<Unigram>(pipeline_.model.action)) {
    tables.require(std::holds_alternative<Bpe>(pipeline_.model.action), "model.kind");
    merges_ = MergeTable::take(tables.scope("all_merges"));
  }
}

Ragged Sampler::tokenize(std::span<const Source> texts, std::span<const int64_t> word_splits,
                         const SamplingOptions& options) const {
  const Rows rows{texts, word_splits};
  std::vector<Job> jobs = plan_jobs(rows);
  Ragged result;
  result.aligned = options.aligned;
  result.row_splits = Buffer<int64_t>(rows.size() + 1, 0);
  int64_t* const row_ends = result.row_splits.data() + 1;

  std::atomic<size_t> next_job = 0;
  const auto serve = [&](auto&& worker) {
    for (size_t job; (job = next_job++) < jobs.size(); check_interrupt()) {
      try {
        worker.run(jobs[job], row_ends);
      } catch (const IndexedTextError&) {
        jobs[job].failure = std::current_exception();
        next_job = jobs.size();
      }
    }
  };
  run_workers(std::min<size_t>(options.threads, jobs.size()), [&](unsigned) {
    if (options.aligned) return serve(Worker<true>(*this, rows, options));
    serve(Worker<false>(*this, rows, options));
  });

  for (Job& job : jobs) {
    if (job.failure) std::rethrow_exception(job.failure);
    const size_t before = result.tokens.size();
    const TokenArrays tokens = std::move(job.tokens);
    result.tokens.resize(before + tokens.size(), options.aligned);
    TokenView::of(tokens, options.aligned).copy_to(result.tokens, before, {});
    for (size_t row = job.first_row; row < job.end_row; ++row) row_ends[row] += before;
  }
  return result;
}

}  // namespace tokenloom
