// A JSON parser that checks a whole line but builds nothing: it copies out the wanted values.
#include <array>
#include <string_view>

#include "reading/scanning.h"

namespace tokenloom {
namespace {

constexpr ptrdiff_t kMostIntegerDigits = 4300;  // Python's own limit.

// A key of some path. Together they form a tree, whose root stands for the line's object.
struct Field {
  std::string key;
  std::vector<size_t> children;
  std::string_view json;  // Its value in the current line; empty until that is met.
};

// Each `read_` function starts at its value's first byte, and returns whether the value is sound.
// None moves past the line feed.
class LineParser {
 public:
  explicit LineParser(std::span<const KeyPath> paths) {
    for (const KeyPath& path : paths) leaves_.push_back(add_path(path));
  }

  Line parse(const uint8_t*& in, const uint8_t* end, uint8_t*& out) {
    in_ = in;
    end_ = end;
    out_ = out;
    for (Field& field : fields_) field.json = {};
    const Line line = read_line();
    in = in_;
    out = out_;
    return line;
  }

  std::string_view json_of(size_t path) const { return fields_[leaves_[path]].json; }

 private:
  size_t add_path(const KeyPath& path) {
    size_t parent = 0;
    for (const std::string& key : path) {
      if (child_of(fields_[parent], key) == nullptr) {
        fields_[parent].children.push_back(fields_.size());
        fields_.push_back({key, {}, {}});
      }
      parent = child_of(fields_[parent], key) - fields_.data();
    }
    return parent;
  }

  Field* child_of(const Field& parent, std::string_view key) {
    for (const size_t child : parent.children) {
      if (fields_[child].key == key) return &fields_[child];
    }
    return nullptr;
  }

  Line read_line() {
    take("\xEF\xBB\xBF");  // Files joined by `cat` have a byte-order mark each.
    skip_spaces();
    if (*in_ == '\n') return Line::kBlank;
    const bool is_sound = *in_ == '{' && read_value(&fields_[0], 0) && *in_ == '\n';
    return is_sound && json_of(0).starts_with('"') ? Line::kDocument : Line::kBad;
  }

  // Also skips the spaces after it. `field` is null for a value that no path leads to or through.
  bool read_value(Field* field, int depth) {
    const uint8_t* const start = in_;
    if (*in_ == '"') {
      const bool is_text = field == &fields_[leaves_[0]];
      uint8_t* const string_end = read_string();
      if (string_end == nullptr || (is_text && has_lone_surrogate_)) return false;
      if (is_text) out_ = string_end;
    } else if (*in_ == '{' || *in_ == '[') {
      if (depth == kDeepestJson || !read_container(field, depth + 1)) return false;
    } else if (!read_number() && !read_literal()) {
      return false;
    }
    if (field != nullptr) field->json = view(start, in_);
    skip_spaces();
    return true;
  }

  bool read_container(Field* field, int depth) {
    const bool is_object = *in_++ == '{';
    const std::string_view closing = is_object ? "}" : "]";
    skip_spaces();
    if (take(closing)) return true;
    do {
      skip_spaces();
      if (!(is_object ? read_member(field, depth) : read_value(nullptr, depth))) return false;
    } while (take(","));
    return take(closing);
  }

  bool read_member(Field* parent, int depth) {
    const uint8_t* const key_end = *in_ == '"' ? read_string() : nullptr;
    if (key_end == nullptr) return false;
    Field* const field = parent == nullptr ? nullptr : child_of(*parent, view(out_, key_end));
    if (field != nullptr && !field->json.empty()) return false;
    skip_spaces();
    if (!take(":")) return false;
    skip_spaces();
    return read_value(field, depth);
  }

  // Writes the string at `out_`, which it leaves as it is. Returns the end, or null if unsound.
  uint8_t* read_string() {
    // In locals, since a store through `out` could otherwise change any member.
    const uint8_t *in = in_ + 1, *const end = end_;
    uint8_t* out = out_;
    has_lone_surrogate_ = false;
    while (true) {
      copy_until(in, end, out,
                 [](auto byte) { return (byte < ' ') | (byte == '"') | (byte == '\\'); });
      if (*in == '"') break;
      if (*in < ' ') return nullptr;
      if (!(*in == '\\' ? unescape(in, out) : copy_non_ascii(in, end, out))) return nullptr;
    }
    in_ = in + 1;
    return out;
  }

  bool unescape(const uint8_t*& in, uint8_t*& out) {
    if (const uint8_t byte = short_escape(in[1])) {
      *out++ = byte;
      in += 2;
      return true;
    }
    int32_t code = code_unit(in);
    if (code < 0) return false;
    in += 6;
    if (code >= 0xD800 && code < 0xE000) {
      const int32_t low = code < 0xDC00 ? code_unit(in) : -1;
      if (low >= 0xDC00 && low < 0xE000) {
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        in += 6;
      } else {
        has_lone_surrogate_ = true;
      }
    }
    out = utf8::write(code, out);
    return true;
  }

  // What a backslash and this letter stand for, or 0.
  static uint8_t short_escape(uint8_t letter) {
    static constexpr auto kBytes = [] {
      constexpr std::string_view kLetters = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
      std::array<uint8_t, 256> bytes{};
      for (size_t i = 0; i < kLetters.size(); ++i) bytes[kLetters[i]] = kMeanings[i];
      return bytes;
    }();
    return kBytes[letter];
  }

  // The value of the \uXXXX at `in`, or -1. It reads no further than the first wrong byte.
  static int32_t code_unit(const uint8_t* in) {
    if (in[0] != '\\' || in[1] != 'u') return -1;
    int32_t code = 0;
    for (int at = 2; at < 6; ++at) {
      const unsigned digit = in[at] - '0', letter = (in[at] | 0x20) - 'a';
      if ((digit > 9) & (letter > 5)) return -1;
      code = 16 * code + (digit > 9 ? letter + 10 : digit);
    }
    return code;
  }

  // Leaves `in_` as it was if there is no number.
  bool read_number() {
    const uint8_t* const digits = in_ + (*in_ == '-');
    const uint8_t* const integer_end = *digits == '0' ? digits + 1 : after_digits(digits);
    if (integer_end == digits) return false;
    const uint8_t* at = integer_end;
    if (*at == '.' && is_digit(at[1])) at = after_digits(at + 1);
    if ((*at | 0x20) == 'e') {
      const uint8_t* const exponent = at + 1 + (at[1] == '+' || at[1] == '-');
      if (is_digit(*exponent)) at = after_digits(exponent);
    }
    if (at == integer_end && at - digits > kMostIntegerDigits) return false;
    in_ = at;
    return true;
  }

  // Python writes the last three, though JSON does not have them.
  bool read_literal() {
    return take("true") || take("false") || take("null") || take("NaN") || take("Infinity") ||
           take("-Infinity");
  }

  bool take(std::string_view expected) {
    if (!view(in_, end_).starts_with(expected)) return false;
    in_ += expected.size();
    return true;
  }

  void skip_spaces() {
    while (*in_ == ' ' || *in_ == '\t' || *in_ == '\r') ++in_;
  }

  static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

  static const uint8_t* after_digits(const uint8_t* at) {
    while (is_digit(*at)) ++at;
    return at;
  }

  static std::string_view view(const uint8_t* start, const uint8_t* end) {
    return {reinterpret_cast<const char*>(start), static_cast<size_t>(end - start)};
  }

  std::vector<Field> fields_{1};
  std::vector<size_t> leaves_;  // The field at the end of each path.
  const uint8_t* in_ = nullptr;
  const uint8_t* end_ = nullptr;
  // The end of the line's text, or its start until it is read. Other strings are decoded there
  // and dropped. No string is longer than its JSON, so there is always room.
  uint8_t* out_ = nullptr;
  bool has_lone_surrogate_ = false;  // In the last string that was read.
};

}  // namespace

Documents extract_fields(std::span<const LineRange> block, std::span<const KeyPath> paths) {
  Documents documents;
  documents.kept.resize(paths.size() - 1);
  LineParser parser(paths);
  read_lines(block, documents, [&](const uint8_t*& in, const uint8_t* end, uint8_t*& out) {
    const Line line = parser.parse(in, end, out);
    for (size_t path = 1; line == Line::kDocument && path < paths.size(); ++path) {
      const std::string_view json = parser.json_of(path);
      documents.kept[path - 1].append(json.empty() ? "null" : json).push_back(',');
    }
    return line;
  });
  return documents;
}

}  // namespace tokenloom
