// Replaces every match of a pattern by fixed text, which points at the match's last character.
#pragma once

#include "pipeline/dfa.h"

namespace tokenloom {

class Replace {
 public:
  explicit Replace(const Tables& tables)
      : pattern_(tables.scope("pattern")), content_(take_utf8(tables, "content")) {}

  bool may_act_on(uint32_t code) const { return pattern_.may_start_with(code); }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context& context) const {
    Editor<Aligned> editor(text, scratch);
    pattern_.for_each_match(text.bytes(), [&](size_t begin, size_t end) {
      const Span span = end > 0 ? text.span_at(end - 1) : Span{context.start, context.start};
      editor.replace(begin, end).append(content_, span);
    });
    return editor.finish();
  }

 private:
  Dfa pattern_;
  Bytes content_;
};

}  // namespace tokenloom
