// Rewrites each character on its own: cleaning, lowercasing, dropping accents, spacing out CJK.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class CharMap {
 public:
  enum Action : uint16_t { kKeep, kSpaceOut, kFirstReplacement };

  explicit CharMap(const Tables& tables) : replacements_(take_strings(tables, "replacements")) {
    actions_ = take_map<uint16_t>(tables, "actions", [&](uint16_t action) {
      return action < kFirstReplacement + replacements_.size();
    });
    for (size_t i = 0; i < replacements_.size(); ++i) {
      const Bytes replacement = replacements_[i];
      tables.require(utf8::is_valid(replacement.data(), replacement.size()), "replacements");
    }
  }

  bool may_act_on(uint32_t code) const { return actions_[code] != kKeep; }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context&) const {
    Editor<Aligned> editor(text, scratch);
    InterruptCheck interrupts;
    for (size_t at = 0; at < text.size; interrupts.reach(at)) {
      const auto [code, bytes] = text.char_at(at);
      if (const uint16_t action = actions_[code]; action != kKeep) {
        write(code, action, text.span_at(at), editor.replace(at, at + bytes));
      }
      at += bytes;
    }
    return editor.finish();
  }

 private:
  template <bool Aligned>
  void write(uint32_t code, uint16_t action, Span span, Text<Aligned>& out) const {
    if (action == kSpaceOut) {
      out.append(' ', span);
      out.append(code, span);
      out.append(' ', span);
    } else {
      out.append(replacements_[action - kFirstReplacement], span);
    }
  }

  Strings replacements_;
  CodePointMap<uint16_t> actions_;
};

}  // namespace tokenloom
