// Every path gives the expected tokens, and the same errors.
#include <algorithm>

#include "base/errors.h"
#include "case.h"
#include "check.h"
#include "engine/segments.h"

namespace tokenloom::test {
namespace {

void check_expected(const Case& given, const Engine& engine, const Texts& texts, bool aligned) {
  const Tables expected = given.tables();
  const Ragged found = tokenize_segments(engine, {texts, {}}, {.aligned = aligned});
  CHECK(std::ranges::equal(found.row_splits, expected.array<int64_t>("row_splits")));
  CHECK(std::ranges::equal(found.tokens.ids, expected.array<int32_t>("ids")));
  if (!aligned) return;
  CHECK(std::ranges::equal(found.tokens.words, expected.array<int32_t>("words")));
  const Span* offset = expected.array<Span>("offsets", found.tokens.size()).data();
  for (size_t row = 0; row < found.rows(); ++row) {
    const TokenView tokens = found.row(row);
    for (size_t i = 0; i < tokens.size; ++i, ++offset) {
      const Span span = with_space_fix(tokens.spans[i], i == 0 ? tokens.space_fixes[i] : 0);
      CHECK(span.start == offset->start && span.end == offset->end);
    }
  }
}

TEST(every_path_gives_the_expected_tokens, kAllCases) {
  std::vector<const InstructionSet*> paths{nullptr};
  for (const InstructionSet& set : instruction_sets()) paths.push_back(&set);
  for (const InstructionSet* path : paths) {
    const Engine engine(given.tables().scope("encode"), path);
    for (const Texts::Form form : {Texts::kUtf8, Texts::kAsInPython}) {  // Cold, then cached.
      const Texts texts(given.strings("texts"), form);
      for (const bool aligned : {false, true}) check_expected(given, engine, texts, aligned);
    }
  }
}

TEST(one_text_at_a_time, kAllCases) {
  const Engine engine = given.fast_engine();
  const Texts texts(given.strings("texts"), Texts::kAsInPython);
  const auto ids = given.tables().array<int32_t>("ids");
  const auto splits = given.tables().array<int64_t>("row_splits");
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    std::vector<int32_t> found;
    engine.tokenize_one(texts[row], [&](const auto& ids) { found.assign(ids.begin(), ids.end()); });
    CHECK(std::ranges::equal(found, ids.subspan(splits[row], splits[row + 1] - splits[row])));
  }
}

TEST(a_large_batch_equals_the_plain_path, kAllCases) {
  const Texts texts(given.large_batch(), Texts::kAsInPython);
  const Ragged plain = given.plain_engine().tokenize(texts, {.aligned = true});
  const Engine engine = given.fast_engine();
  for (const bool aligned : {false, true}) {
    for (const unsigned threads : {1, 3}) {
      CHECK(same_tokens(engine.tokenize(texts, {.aligned = aligned, .threads = threads}), plain));
    }
  }
}

TEST(the_cache_keeps_split_special_tokens_apart, kAllCases) {
  const Texts texts(given.strings("texts"), Texts::kUtf8);
  const Engine fast = given.fast_engine(), plain = given.plain_engine();
  for (const bool split : {false, true, false}) {
    const TokenizeOptions options{.split_special = split};
    CHECK(same_tokens(fast.tokenize(texts, options), plain.tokenize(texts, options)));
  }
}

TEST(bad_utf8_is_refused_with_its_row, kUsualCases) {
  const Engine engines[] = {given.fast_engine(), given.plain_engine()};
  for (const char* bad : {"\x80", "\xC3", "\xC0\xAF", "\xE4\xB8", "\xED\xA0\x80", "\xF0\x9F\x98",
                          "\xF4\x90\x80\x80", "\xFF"}) {
    // The next row would complete a character that is cut short.
    const Texts texts({"a b", "", std::string("a ") + bad, "\xAD b"}, Texts::kUtf8);
    for (const Engine& engine : engines) {
      const auto error = thrown<IndexedTextError>([&] { engine.tokenize(texts, {}); });
      CHECK(error && error->text == 2);
    }
  }
}

}  // namespace
}  // namespace tokenloom::test
