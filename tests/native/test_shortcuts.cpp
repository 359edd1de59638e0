// Each shortcut of the engine against its obvious version.
#include <map>
#include <random>

#include "builders/builders.h"
#include "case.h"
#include "check.h"
#include "models/merging.h"

namespace tokenloom::test {
namespace {

using Ids = std::vector<uint32_t>;
using Ranks = std::map<std::pair<uint32_t, uint32_t>, uint32_t>;

Ids merge_plainly(Ids word, const Ranks& ranks, const Ids& ids) {
  for (;;) {
    std::pair<uint32_t, size_t> best{kNoRank, 0};
    for (size_t at = 0; at + 1 < word.size(); ++at) {
      const auto found = ranks.find({word[at], word[at + 1]});
      if (found != ranks.end()) best = std::min(best, {found->second, at});
    }
    if (best.first == kNoRank) return word;
    word[best.second] = ids[best.first];
    word.erase(word.begin() + best.second + 1);
  }
}

// The ids are spread out so far that the pairs' numbers need more than 32 bits. Merges repeat
// pairs, share results and come in any order.
TEST(merging_equals_a_plain_loop, kOnce) {
  std::mt19937 random(0);
  for (const uint32_t spread : {1, 1, 1, 4096, 65536, 100'003}) {
    constexpr uint32_t kSymbols = 24;
    const auto symbol = [&] { return uint32_t(random() % kSymbols) * spread; };
    std::vector<MergeRule> rules(1 + random() % 400);
    Ranks ranks;
    Ids ids;
    for (MergeRule& rule : rules) {
      rule = {symbol(), symbol(), symbol()};
      ranks[{rule.left, rule.right}] = ids.size();
      ids.push_back(rule.merged);
    }
    const BuiltMerges built = build_merge_table(rules, kSymbols * spread, false);
    const MergeTable table{built.slots, ids, built.id_count, built.homes, built.multiplier};

    Ids symbols, splits{0}, expected;
    for (size_t i = 0; i < 700; ++i) {
      Ids word(i < 140 ? i : random() % 12);
      std::ranges::generate(word, symbol);
      symbols.insert(symbols.end(), word.begin(), word.end());
      splits.push_back(symbols.size());
      std::ranges::copy(merge_plainly(word, ranks, ids), std::back_inserter(expected));
    }
    Ids found = merge_words(table, symbols, splits);
    std::erase_if(found, [](uint32_t id) { return id >= Merger::kMergedAway; });
    CHECK(found == expected);
  }
}

// Returns how many texts the splitter took.
size_t check_splitter(const Case& given) {
  const Tables tables = given.tables().scope("encode");
  if (!tables.has("splitter")) return 0;
  const Pipeline pipeline(tables);
  const FusedSplitter splitter(tables.scope("splitter"));
  FinderScratch scratch;
  size_t accepted = 0;
  for (std::string text : given.strings("texts")) {
    const size_t size = text.size();
    text += "\x80\x80\x80";
    // Every start and several lengths, so that many begin or end inside a character.
    for (size_t at = 0; at < std::min<size_t>(size, 60); ++at) {
      const Bytes part(reinterpret_cast<const uint8_t*>(&text[at]),
                       std::min(1 + at % 9, size - at));
      WordList fused, plain;
      if (!splitter.append_words(part, fused)) continue;
      ++accepted;
      CHECK(!WordFinder({pipeline, false, scratch})
                 .append_words(part, Position::kAfterToken, plain)
                 .ends_unsafely);
      CHECK(std::ranges::equal(fused.text, plain.text));
      CHECK(std::ranges::equal(fused.words, plain.words, [](const Word& a, const Word& b) {
        return a.bytes.begin == b.bytes.begin && a.bytes.end == b.bytes.end &&
               a.added_id == b.added_id;
      }));
    }
  }
  return accepted;
}

TEST(the_fused_splitter_finds_the_pipelines_words, kAllCases) { check_splitter(given); }

TEST(the_fused_splitter_takes_ordinary_text, kUsualCases) {
  CHECK(!given.tables().has("encode.splitter") || check_splitter(given) > 500);
}

// Offers the cache more than its largest table holds. Whatever it then finds must be right.
TEST(the_cache_grows_and_starts_afresh, kOnce) {
  FragmentCache<false> cache;
  std::vector<int> sizes;
  size_t hits = 0;
  const auto key_of = [](uint64_t number) { return FragmentKey{number, 8}; };
  for (int32_t first = 0; first < 1'400'000; first += 1000) {
    const auto table = cache.table_for(0);
    std::vector<PackedIds> tokens(1000);
    std::vector<CacheTable<false>::Entry> entries;
    for (int32_t i = 0; i < 1000; ++i) {
      const int32_t ids[PackedIds::kMost] = {first + i};
      tokens[i] = PackedIds::of(ids, 1);
      entries.push_back({key_of(first + i), {}, &tokens[i]});
    }
    table->insert(entries);
    if (sizes.empty() || sizes.back() != table->bits()) sizes.push_back(table->bits());
    const auto& slot = table->buckets()[key_of(7)].likely_way(key_of(7));
    if (!slot.has(key_of(7))) continue;
    ++hits;
    CHECK(slot.tokens.ids[0] == (1 << PackedIds::kIdBits | 7));
  }
  CHECK(sizes.size() > 3 && std::ranges::is_sorted(sizes));
  CHECK(hits > 1000 &&
        hits < 1400);  // The first entries moved to each larger table, but no further.
}

}  // namespace
}  // namespace tokenloom::test
