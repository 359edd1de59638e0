// The vectorized loops that read raw text, each against its obvious version.
#include <algorithm>
#include <random>
#include <vector>

#include "check.h"
#include "engine/instruction_sets.h"
#include "engine/source.h"
#include "shared/utf8.h"

namespace tokenloom::test {
namespace {

TEST(every_cut_finder_follows_the_definition, kOnce) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    const size_t size = round < 300 ? round : random() % 700;
    const size_t blocks = (size + kCutBlock - 1) / kCutBlock;
    const uint8_t used_bits = round % 3 == 0 ? 1 << round % 8 : random();
    std::vector<uint8_t> left(256), right(256), after_indent(256), text(blocks * kCutBlock + 2);
    std::vector<uint64_t> forced(size / 64 + 1);
    for (uint8_t& mask : left) mask = random() & used_bits;
    for (uint8_t& mask : right) mask = random();
    for (uint8_t& byte : text) byte = random() % (round % 2 ? 128 : 256);
    const bool has_indents = round % 3 == 0;
    for (uint8_t& byte : text) byte = has_indents && random() % 2 ? ' ' : byte;
    for (size_t byte = '!'; byte <= '~'; ++byte) after_indent[byte] = has_indents && random() % 4;
    for (uint64_t& bits : forced) bits = round % 5 == 0 ? random() : 0;

    std::vector<uint32_t> expected;
    for (size_t i = 0; i < size; ++i) {
      const auto is_forced = [&](size_t at) { return forced[at / 64] >> at % 64 & 1; };
      const bool ends_indent =
          text[i] == ' ' && text[i + 1] == ' ' && after_indent[text[i + 2]] && !is_forced(i + 1);
      if (is_forced(i) || ends_indent || (left[text[i]] & right[text[i + 1]]))
        expected.push_back(i + 1);
    }
    for (const InstructionSet& set : instruction_sets()) {
      std::vector<uint32_t> ends(expected.size() + kCutBlock);
      const CutMasks masks{left.data(), right.data(), has_indents ? after_indent.data() : nullptr};
      ends.resize(set.find_cuts(masks, text.data(), size, forced.data(), ends.data()));
      CHECK(ends == expected);
    }
  }
}

// A wrong key would mostly just miss the cache, which no comparison of ids could see.
TEST(every_key_maker_gives_the_keys_that_the_cache_stores, kOnce) {
  std::mt19937_64 random(0);
  for (int round = 0; round < 2000; ++round) {
    std::vector<uint32_t> bounds{uint32_t(random() % 9)};
    const size_t count = random() % (KeyBlock::kFragments + 1);
    const size_t longest = round % 3 == 0 ? 300 : round % 3 == 1 ? 30 : 15;
    while (bounds.size() <= count) bounds.push_back(bounds.back() + 1 + random() % longest);
    std::vector<uint8_t> text(bounds.back() + 128);
    for (uint8_t& byte : text) byte = random();

    const int shift = 46 + round % 18;
    for (const InstructionSet& set : instruction_sets()) {
      KeyBlock block;
      set.make_keys(text.data(), bounds.data(), count, shift, block);
      for (size_t i = 0; i < count; ++i) {
        const Bytes fragment(&text[bounds[i]], bounds[i + 1] - bounds[i]);
        const FragmentKey never_stored{0, FragmentKey::kNeverStored};
        const bool is_short = fragment.size() <= FragmentKey::kLongestShort;
        CHECK(block.key(i) == (is_short ? FragmentKey::of(fragment, 0) : never_stored));
        CHECK(block.slots[i] == block.key(i).hash() >> shift);
      }
    }
  }
}

#ifdef __aarch64__
TEST(neon_is_chosen, kOnce) { CHECK(instruction_sets()[0].name == "neon"); }
#endif

template <typename Unit>
void check_transcoding(const std::vector<Unit>& units, Encoding encoding) {
  std::vector<uint8_t> expected{'>'};
  for (const Unit unit : units) {
    uint8_t bytes[4];
    expected.insert(expected.end(), bytes, utf8::write(unit, bytes));
  }
  Buffer<uint8_t> out(1, '>');
  const auto* data = reinterpret_cast<const uint8_t*>(units.data());
  Source{data, uint32_t(units.size()), encoding, Position::kRowStart}.append_utf8(out);
  CHECK(std::ranges::equal(out, expected));
}

template <typename Unit>
void check_transcoding(uint32_t limit, Encoding encoding) {
  std::vector<Unit> units(limit);
  for (uint32_t code = 0; code < limit; ++code) units[code] = code;
  check_transcoding(units, encoding);

  std::mt19937 random(limit);
  constexpr uint32_t kLimits[] = {0x80, 0x100, 0x800, 0x10000, 0x110000};
  for (int round = 0; round < 3000; ++round) {
    units = std::vector<Unit>(round % 70);
    const uint32_t widest = std::min(limit, kLimits[random() % 5]), rarity = 1 + random() % 20;
    for (Unit& unit : units) unit = random() % (random() % rarity == 0 ? widest : 0x80);
    check_transcoding(units, encoding);
  }
}

TEST(transcoding_equals_a_plain_loop, kOnce) {
  check_transcoding<uint8_t>(0x100, Encoding::kLatin1);
  check_transcoding<uint16_t>(0x10000, Encoding::kUcs2);
  check_transcoding<uint32_t>(0x110000, Encoding::kUcs4);
}

}  // namespace
}  // namespace tokenloom::test
