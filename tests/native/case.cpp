#include "case.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "shared/utf8.h"

namespace tokenloom::test {
namespace {

std::vector<std::byte> read_part(std::istream& file) {
  uint64_t size = 0;
  file.read(reinterpret_cast<char*>(&size), sizeof size);
  std::vector<std::byte> part(size);
  file.read(reinterpret_cast<char*>(part.data()), size);
  return part;
}

std::vector<uint32_t> code_points(const std::string& text) {
  std::vector<uint32_t> codes;
  for (size_t at = 0; at < text.size(); at += utf8::length_from_lead(text[at])) {
    codes.push_back(utf8::read(reinterpret_cast<const uint8_t*>(&text[at])).code);
  }
  return codes;
}

}  // namespace

Case::Case(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  while (file.peek() != EOF) {
    const std::vector<std::byte> name = read_part(file);
    arrays_[std::string(reinterpret_cast<const char*>(name.data()), name.size())] =
        memory_.emplace_back(read_part(file));
  }
}

std::vector<std::string> Case::strings(const std::string& name) const {
  const Strings stored = take_strings(tables(), name);
  std::vector<std::string> all;
  for (size_t i = 0; i < stored.size(); ++i) all.emplace_back(stored[i].begin(), stored[i].end());
  return all;
}

std::vector<std::string> Case::large_batch() const {
  const std::vector<std::string> texts = strings("texts");
  std::vector<std::string> batch(2);
  for (size_t i = 0; batch[0].size() < 150'000; ++i) batch[0] += texts[i * i % texts.size()];
  for (size_t i = 0; batch[1].size() < 60'000; ++i) batch[1] += texts[i % texts.size()] + " ";
  for (size_t i = 0; i < 5000; ++i) batch.push_back(texts[i % texts.size()]);
  std::swap(batch[1], batch[3000]);
  return batch;
}

template <typename Unit, typename Units>
void Texts::add(const Units& given, Encoding encoding) {
  const std::vector<Unit> units(given.begin(), given.end());
  const auto* bytes = reinterpret_cast<const uint8_t*>(units.data());
  const auto& held = memory_.emplace_back(bytes, bytes + units.size() * sizeof(Unit));
  sources_.push_back({held.data(), uint32_t(units.size()), encoding, Position::kRowStart});
}

Texts::Texts(const std::vector<std::string>& texts, Form form) {
  for (const std::string& text : texts) {
    const auto codes = form == kUtf8 ? std::vector<uint32_t>{} : code_points(text);
    const uint32_t widest = codes.empty() ? 0 : std::ranges::max(codes);
    if (widest < 0x80) {
      add<uint8_t>(text, Encoding::kUtf8);
    } else if (widest < 0x100) {
      add<uint8_t>(codes, Encoding::kLatin1);
    } else if (widest < 0x10000) {
      add<uint16_t>(codes, Encoding::kUcs2);
    } else {
      add<uint32_t>(codes, Encoding::kUcs4);
    }
  }
}

bool same_tokens(const Ragged& a, const Ragged& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.size() == y.size() &&
           (x.empty() || std::memcmp(x.data(), y.data(), x.size() * sizeof x[0]) == 0);
  };
  if (!same(a.row_splits, b.row_splits) || !same(a.tokens.ids, b.tokens.ids)) return false;
  return !a.aligned || !b.aligned ||
         (same(a.tokens.spans, b.tokens.spans) && same(a.tokens.words, b.tokens.words) &&
          same(a.tokens.space_fixes, b.tokens.space_fixes));
}

}  // namespace tokenloom::test
