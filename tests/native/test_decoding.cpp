// Ids back to text, whole and as a stream.
#include <random>

#include "base/parallel.h"
#include "case.h"
#include "check.h"
#include "decode/characters.h"
#include "decode/stream.h"

namespace tokenloom::test {
namespace {

using decode::Decoder;
using decode::Writer;

TEST(threads_decode_to_the_expected_texts, kAllCases) {
  const Decoder decoder(given.tables().scope("decode"));
  const auto ids = given.tables().array<int32_t>("ids");
  const auto splits = given.tables().array<int64_t>("row_splits");
  const std::vector<std::string> expected = given.strings("decoded");
  run_workers(2, [&](unsigned) {
    Writer writer(decoder, {});
    for (size_t row = 0; row < expected.size(); ++row) {
      writer.feed(ids.subspan(splits[row], splits[row + 1] - splits[row]));
      CHECK(writer.finish() == expected[row]);
    }
  });
}

TEST(a_stream_of_any_ids_joins_to_the_whole, kAllCases) {
  const Decoder decoder(given.tables().scope("decode"));
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<int64_t> ids(random() % (round % 10 == 0 ? 1000 : 12));
    for (int64_t& id : ids) id = random() % decoder.traits.size();
    Writer writer(decoder, {.skips_special = round % 2 == 1});
    std::string joined;
    for (const int64_t& id : ids) {
      writer.feed<int64_t>({&id, 1});
      CHECK(decode::is_utf8(joined.append(writer.take())));
    }
    joined += writer.finish();
    writer.feed<int64_t>(ids);
    CHECK(writer.finish() == joined);
  }
}

TEST(a_stream_gives_the_text_before_its_stop_string, kUsualCases) {
  const Decoder decoder(given.tables().scope("decode"));
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<int64_t> prompt(random() % 4), ids(random() % 12);
    for (int64_t& id : prompt) id = random() % decoder.traits.size();
    for (int64_t& id : ids) id = random() % decoder.traits.size();
    const auto streamed = [&](const std::vector<std::string>& stops) {
      decode::Stream stream(decoder, {}, prompt, stops);
      std::string joined;
      for (const int64_t& id : ids) CHECK(decode::is_utf8(joined.append(stream.push({&id, 1}))));
      return joined.append(stream.flush());
    };
    const std::string whole = streamed({}), stop = round % 2 ? "e" : "er";
    CHECK(streamed({stop}) == whole.substr(0, whole.find(stop)));
  }
}

TEST(an_id_outside_the_vocabulary_is_refused, kUsualCases) {
  const Decoder decoder(given.tables().scope("decode"));
  for (const int64_t bad : {int64_t{-1}, int64_t(decoder.traits.size()), INT64_MAX, INT64_MIN}) {
    for (size_t place = 0; place < 5; ++place) {
      std::vector<int64_t> ids(5, 3);
      ids[place] = bad;
      CHECK(thrown<std::out_of_range>([&] { Writer(decoder, {}).feed<int64_t>(ids); }));
    }
  }
}

}  // namespace
}  // namespace tokenloom::test
