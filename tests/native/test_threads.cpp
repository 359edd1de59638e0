// Several threads in one call, several calls on one engine, and calls that are stopped.
#include <random>
#include <thread>

#include "base/errors.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "case.h"
#include "check.h"
#include "engine/collector.h"

namespace tokenloom::test {
namespace {

struct Interrupted {};

TEST(threads_share_one_engine, kUsualCases) {
  const Texts small(given.strings("texts"), Texts::kAsInPython);
  const Texts large(given.large_batch(), Texts::kAsInPython);
  const Engine plain = given.plain_engine(), engine = given.fast_engine();
  const Ragged of_small = plain.tokenize(small, {.aligned = true});
  const Ragged of_large = plain.tokenize(large, {.aligned = true});
  run_workers(6, [&](unsigned caller) {
    const TokenizeOptions options{.aligned = caller % 2 == 0, .threads = 3};
    if (caller < 2) return CHECK(same_tokens(engine.tokenize(large, options), of_large));
    for (size_t row = 0; row < 8; ++row) {
      CHECK(same_tokens(engine.tokenize(small, options), of_small));
      engine.tokenize_one(small[row],
                          [&](const auto& ids) { CHECK(ids.size() == of_small.row(row).size); });
    }
  });
}

// Text whose words are nearly all new, so that the threads fill and replace the cache's tables.
TEST(threads_learn_together, kUsualCases) {
  std::mt19937 random(0);
  std::vector<std::string> rows(1600);
  for (std::string& row : rows) {
    while (row.size() < 500) {
      for (size_t size = random() % 20; size > 0; --size) row += "abcdehlost"[random() % 10];
      row += ' ';
    }
  }
  const Texts texts(rows, Texts::kUtf8);
  const Ragged expected = given.plain_engine().tokenize(texts, {.aligned = true});
  for (const unsigned threads : {16, 64}) {
    const Engine engine = given.fast_engine();
    for (const bool aligned : {false, true, false}) {
      CHECK(
          same_tokens(engine.tokenize(texts, {.aligned = aligned, .threads = threads}), expected));
    }
  }
}

TEST(threads_of_the_pool_do_each_share_once, kOnce) {
  run_workers(4, [](unsigned caller) {
    for (unsigned count = 0; count < 70; count += caller + 1) {
      std::vector<int> done(count);
      run_workers(count, [&](unsigned worker) { ++done[worker]; });
      CHECK(done == std::vector<int>(count, 1));
    }
  });
}

TEST(threads_report_the_first_bad_row, kUsualCases) {
  std::vector<std::string> batch = given.large_batch();
  batch[2000] = batch[2700] = batch[4500] = "a \xFF";
  const Texts texts(batch, Texts::kUtf8);
  const Engine engine = given.fast_engine();
  const auto error = thrown<IndexedTextError>([&] { engine.tokenize(texts, {.threads = 3}); });
  CHECK(error && error->text == 2000);
}

TEST(threads_leave_the_engine_sound_when_interrupted, kUsualCases) {
  const Texts texts(given.large_batch(), Texts::kUtf8);
  const Engine engine = given.fast_engine();
  for (const bool aligned : {false, true}) {
    for (const int allowed_polls : {0, 1, 3}) {
      int polls = 0;
      const InterruptScope scope([&] {
        if (polls++ == allowed_polls) throw Interrupted{};
      });
      CHECK(thrown<Interrupted>([&] { engine.tokenize(texts, {.aligned = aligned}); }));
    }
    // The caller does not poll if the other threads happen to take every job.
    bool polled = false;
    const InterruptScope scope([&] {
      polled = true;
      throw Interrupted{};
    });
    const TokenizeOptions options{.aligned = aligned, .threads = 3};
    const bool stopped = thrown<Interrupted>([&] { engine.tokenize(texts, options); }).has_value();
    CHECK(stopped == polled);
  }
  const Ragged expected = given.plain_engine().tokenize(texts, {.aligned = true});
  for (const bool aligned : {false, true}) {
    CHECK(same_tokens(engine.tokenize(texts, {.aligned = aligned, .threads = 3}), expected));
  }
}

TEST(threads_are_stopped_by_a_caller_that_only_waits, kOnce) {
  const std::thread::id caller = std::this_thread::get_id();
  const InterruptScope scope([&] {
    CHECK(std::this_thread::get_id() == caller);
    throw Interrupted{};
  });
  const auto work = [](unsigned worker) {
    for (; worker != 0; std::this_thread::yield()) check_interrupt();
  };
  CHECK(thrown<Interrupted>([&] { run_workers(3, work); }));
}

// The jobs share one row, and finish last to first.
size_t polls_while_collecting(const Case& given, uint32_t jobs, size_t tokens_each) {
  const Pipeline pipeline(given.tables().scope("encode"));
  int64_t row_end = 0;
  const ScanTask task{pipeline, nullptr, {}, false, false, &row_end};
  std::vector<Cursor> bounds;
  for (uint32_t job = 0; job <= jobs; ++job) bounds.push_back({0, job});
  TokenArrays out;
  Collector collector(task, bounds, jobs, out);
  size_t polls = 0;
  const InterruptScope scope([&] { ++polls; });
  for (uint32_t job = jobs; job-- > 0;) {
    collector.start(job)->ids = Buffer<int32_t>(tokens_each, 7);
    collector.submit(job, {});
  }
  collector.finish();
  CHECK(out.size() == jobs * tokens_each);
  return polls;
}

TEST(collecting_can_be_interrupted, kUsualCases) {
  CHECK(polls_while_collecting(given, 1, 10 * InterruptCheck::kStride) >= 9);
  CHECK(polls_while_collecting(given, 10, 100) >= 9);
}

TEST(one_long_word_can_be_interrupted, kUsualCases) {
  const Texts texts({std::string(300'000, 'a')}, Texts::kUtf8);
  const Engine engine = given.fast_engine();
  int polls = 0;
  const InterruptScope scope([&] {
    if (++polls == 6) throw Interrupted{};
  });
  CHECK(thrown<Interrupted>([&] { engine.tokenize(texts, {}); }));
}

}  // namespace
}  // namespace tokenloom::test
