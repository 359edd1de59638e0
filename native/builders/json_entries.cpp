#include "builders/json_entries.h"

#include <charconv>

#include "shared/utf8.h"

namespace tokenloom {
namespace {

// Each method consumes what it names, and returns false if that is not what comes next.
class JsonScanner {
 public:
  JsonScanner(Bytes json, JsonEntries& out) : json_(json), out_(out) {}

  bool collection(std::string_view form) {
    if (!item(form.front())) return false;
    if (item(form.back())) return true;
    const std::string_view entry = form.substr(1, form.size() - 2);
    do {
      if (!std::ranges::all_of(entry, [&](char kind) { return item(kind); })) return false;
    } while (item(','));
    return item(form.back());
  }

  size_t offset() const { return at_; }

 private:
  static constexpr int64_t kLargestExponent = INT32_MAX;

  // At the end of the input this is 0, a byte that JSON allows nowhere.
  uint8_t next() const { return at_ < json_.size() ? json_[at_] : 0; }
  bool at_digit() const { return next() >= '0' && next() <= '9'; }
  bool skip(char wanted) { return next() == wanted && ++at_; }

  bool item(char kind) {
    while (next() == ' ' || next() == '\n' || next() == '\r' || next() == '\t') ++at_;
    if (kind == 's') return string();
    if (kind == 'x') return unwanted_string();
    return kind == 'n' || kind == 'i' ? number(kind == 'i') : skip(kind);
  }

  bool string() {
    if (!skip('"')) return false;
    do {
      const size_t start = at_;
      while (next() >= ' ' && next() != '"' && next() != '\\') {
        const size_t length = utf8::valid_length(&json_[at_], json_.size() - at_);
        if (length == 0) return false;
        at_ += length;
      }
      out_.bytes.append(json_.data() + start, at_ - start);
      if (skip('"')) {
        out_.splits.push_back(out_.bytes.size());
        return true;
      }
    } while (escape());
    return false;
  }

  bool unwanted_string() {
    if (skip('n')) return skip('u') && skip('l') && skip('l');
    if (!string()) return false;
    out_.splits.resize(out_.splits.size() - 1);
    out_.bytes.resize(out_.splits.back());
    return true;
  }

  bool escape() {
    constexpr std::string_view kLetters = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
    if (!skip('\\')) return false;
    if (const size_t letter = kLetters.find(next()); letter != kLetters.npos) {
      out_.bytes.push_back(kMeanings[letter]);
      return ++at_;
    }
    uint32_t code = 0, low = 0;
    if (!utf16_unit(code)) return false;
    if (code >= 0xD800 && code < 0xE000) {  // A surrogate: it must be the first of a pair.
      if (code >= 0xDC00 || !skip('\\') || !utf16_unit(low) || low >> 10 != 0xDC00 >> 10) {
        return false;
      }
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    out_.bytes.set_end(utf8::write(code, out_.bytes.room(4)));
    return true;
  }

  bool utf16_unit(uint32_t& unit) {
    if (!skip('u') || json_.size() - at_ < 4) return false;
    const char* hex = reinterpret_cast<const char*>(&json_[at_]);
    at_ += 4;
    return std::from_chars(hex, hex + 4, unit, 16).ptr == hex + 4;
  }

  bool number(bool whole) {
    const bool negative = skip('-');
    uint64_t significand = 0;
    int64_t exponent = 0;
    if (!at_digit()) return false;
    if (!skip('0')) {
      gather_digits(significand);
      for (; at_digit(); ++at_) ++exponent;
    }
    if (!whole && skip('.')) {
      if (!at_digit()) return false;
      exponent -= gather_digits(significand);
      while (at_digit()) ++at_;
    }
    if (!whole && (skip('e') || skip('E')) && !add_exponent(exponent)) return false;
    out_.significands.push_back(negative ? -double(significand) : double(significand));
    out_.exponents.push_back(exponent);
    return true;
  }

  // Appends digits for as long as they fit, and returns how many did.
  int64_t gather_digits(uint64_t& value) {
    const size_t start = at_;
    for (; at_digit() && value <= (UINT64_MAX - (next() - '0')) / 10; ++at_) {
      value = value * 10 + (next() - '0');
    }
    return at_ - start;
  }

  bool add_exponent(int64_t& exponent) {
    const bool negative = !skip('+') && skip('-');
    if (!at_digit()) return false;
    int64_t written = 0;
    for (; at_digit(); ++at_) written = std::min(written * 10 + (next() - '0'), kLargestExponent);
    exponent += negative ? -written : written;
    return true;
  }

  Bytes json_;
  JsonEntries& out_;
  size_t at_ = 0;
};

}  // namespace

std::optional<JsonEntries> scan_json_entries(Bytes json, std::string_view form) {
  JsonEntries entries;
  JsonScanner scanner(json, entries);
  if (!scanner.collection(form)) return std::nullopt;
  entries.end = scanner.offset();
  return entries;
}

}  // namespace tokenloom
