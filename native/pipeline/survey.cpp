#include "pipeline/survey.h"

#include <cstdio>

#include "interrupt.h"

namespace tokenloom {
namespace {

[[noreturn, gnu::noinline]] void refuse(Bytes rest) {
  const bool is_surrogate = rest.size() >= 3 && rest[0] == 0xED && utf8::is_continuation(rest[1]) &&
                            utf8::is_continuation(rest[2]);
  if (!is_surrogate) {
    throw TextError("the text is not valid UTF-8; decode it with its real encoding first");
  }
  char code[8];
  std::snprintf(code, sizeof code, "U+%04X", utf8::read(rest.data()).code & 0xFFFF);
  throw TextError(std::string("the text holds the lone surrogate ") + code +
                  ", which is not a character; remove it, for example with "
                  "text.encode(errors='replace').decode()");
}

utf8::Char read_checked(Bytes text, size_t at) {
  if (utf8::valid_length(text.data() + at, text.size() - at) == 0) refuse(text.subspan(at));
  return utf8::read(text.data() + at);
}

// The same for the common cases, in a third of the instructions. It lets surrogates through.
inline utf8::Char read_quickly(Bytes text, size_t at) {
  if (text[at] < 0x80) return {text[at], 1};
  const uint32_t bytes = load<uint32_t>(text.data() + at);
  const uint32_t start = (bytes & 0x1F) << 6 | (bytes >> 8 & 0x3F);
  if ((bytes & 0xC0C0F0) == 0x8080E0 && start >= 0x20)
    return {start << 6 | (bytes >> 16 & 0x3F), 3};
  if ((bytes & 0xC0E0) == 0x80C0 && start >= 0x80) return {start, 2};
  return read_checked(text, at);
}

}  // namespace

uint8_t Survey::steps_for(const Pipeline& pipeline, Bytes text) {
  constexpr size_t kLongestWord = 256;
  if (text.back() < 0x80 && text.size() <= kLongestWord) {
    uint8_t all = 0, shared = kKnown;
    for (const uint8_t byte : text) {
      all |= steps_[byte];
      shared &= steps_[byte] & ~byte;  // kKnown is also the bit that ASCII lacks.
    }
    if (shared != 0) return all;
  }
  uint8_t all = 0;
  Pacer pacer;
  size_t at = 0, bytes = 0;
  for (; at < text.size(); pacer.reach(at += bytes)) {
    const utf8::Char next = read_quickly(text, at);
    const uint8_t steps = next.code < kRemembered ? steps_[next.code] : StepSet::kAll;
    all |= steps != 0 ? steps : learn(pipeline, text.subspan(at));
    bytes = next.bytes;
  }
  if (at > text.size()) refuse(text.subspan(at - bytes));
  return all;
}

[[gnu::noinline]] uint8_t Survey::learn(const Pipeline& pipeline, Bytes rest) {
  const uint32_t code = read_checked(rest, 0).code;
  const auto acts = [&](const auto& action) { return action.may_act_on(code); };
  uint8_t steps = kKnown;
  if (pipeline.raw_tokens && acts(pipeline.raw_tokens->action)) steps |= StepSet::kRawTokens;
  if (pipeline.normalized_tokens && acts(pipeline.normalized_tokens->action)) {
    steps |= StepSet::kNormalizedTokens;
  }
  for (size_t i = 0; i < pipeline.normalizers.size(); ++i) {
    if (std::visit(acts, pipeline.normalizers[i].action)) steps |= StepSet::normalizer(i);
  }
  return steps_[code] = steps;
}

void check_utf8(Bytes text) {
  for (size_t at = 0; at < text.size();) at += read_checked(text, at).bytes;
}

}  // namespace tokenloom
