// SentencePiece's character map, applied as the reference applies it: a short grapheme cluster is
// replaced whole by the mapping of its shortest mapped prefix; any other goes character by
// character.
#pragma once

#include <optional>

#include "pipeline/dfa.h"

namespace tokenloom {

class Precompiled {
 public:
  explicit Precompiled(const Tables& tables)
      : graphemes_(tables.scope("graphemes")),
        units_(tables.array<uint32_t>("units")),
        replacements_(take_utf8(tables, "replacements")) {
    tables.require(!units_.empty(), "units");
    wide_chars_follow_ = has_wide_char_after(root(), 0);
  }

  // A key of several characters applies only within a cluster, and characters that cluster as a
  // letter does are each a cluster of their own.
  bool may_act_on(uint32_t code) const {
    uint8_t bytes[4];
    const Bytes character(bytes, utf8::write(code, bytes));
    if (find(character)) return true;
    if (graphemes_.treats_alike(code, 'a')) return false;
    return character.size() < 3 || wide_chars_follow_ || leads_to(root(), character);
  }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context& context) const {
    Editor<Aligned> editor(text, scratch);
    InterruptCheck interrupts;
    for (size_t at = 0, key; (key = next_key(text.bytes(), at)) < text.size;) {
      for (at = cluster_edge_before(text, key, at); at <= key; interrupts.reach(at)) {
        at = map_cluster(text, at, editor);
      }
    }
    const TextView<Aligned> result = editor.finish();
    // After deleting a row's first characters, the reference takes what follows for its start.
    // That decides Metaspace's "first", and so the ids.
    if (Aligned && !result.empty() && text.span_at(0).start <= context.origin) {
      context.origin = std::max(context.origin, result.span_at(0).start);
    }
    return result;
  }

 private:
  static constexpr size_t kLongestCluster = 5;

  // A unit of the Darts double array holds a label, a leaf flag and the offset of its children.
  static uint32_t label(uint32_t unit) { return unit & 0x800000FF; }
  static bool has_leaf(uint32_t unit) { return unit & 0x100; }
  static uint32_t offset(uint32_t unit) { return unit >> 10 << (unit & 0x200 ? 8 : 0); }
  static uint32_t leaf_value(uint32_t unit) { return unit & 0x7FFFFFFF; }

  size_t root() const { return offset(units_[0]); }

  // From the children of one node to those of the node that `bytes` lead to.
  std::optional<size_t> leads_to(size_t at, Bytes bytes) const {
    for (const uint8_t byte : bytes) {
      at ^= byte;
      if (at >= units_.size() || label(units_[at]) != byte) return std::nullopt;
      at ^= offset(units_[at]);
    }
    return at;
  }

  // Whether a key that fits in a cluster may have a character of three or four bytes after its
  // first. In SentencePiece's own maps none does, which clears the marks of most Asian scripts.
  bool has_wide_char_after(size_t at, size_t depth) const {
    constexpr int kFirstWideLead = 0xE0;
    for (int value = 1; value < 256; ++value) {
      const uint8_t byte = value;
      const auto child = leads_to(at, {&byte, 1});
      if (!child) continue;
      if (byte >= kFirstWideLead
              ? depth > 0
              : depth + 3 < kLongestCluster && has_wide_char_after(*child, depth + 1)) {
        return true;
      }
    }
    return false;
  }

  // Where the mapping of the shortest key that starts `text` begins. The array comes from a
  // downloaded file as it is, so each step is checked.
  std::optional<size_t> find(Bytes text) const {
    size_t at = root();
    for (const uint8_t byte : text) {
      at ^= byte;
      if (byte == 0 || at >= units_.size() || label(units_[at]) != byte) break;
      const uint32_t unit = units_[at];
      at ^= offset(unit);
      if (has_leaf(unit)) {
        return at < units_.size() ? std::optional<size_t>(leaf_value(units_[at])) : std::nullopt;
      }
    }
    return std::nullopt;
  }

  size_t next_key(Bytes text, size_t at) const {
    for (InterruptCheck interrupts(at); at < text.size();
         interrupts.reach(at += utf8::length_from_lead(text[at]))) {
      if (find(text.subspan(at, std::min(kLongestCluster, text.size() - at)))) break;
    }
    return at;
  }

  // Some place from `edge` to `at` where a cluster starts, given that one does at `edge`.
  template <bool Aligned>
  size_t cluster_edge_before(TextView<Aligned> text, size_t at, size_t edge) const {
    const auto is_plain = [&](utf8::Char c) { return graphemes_.treats_alike(c.code, 'a'); };
    while (at > edge && !(is_plain(text.char_at(at)) && is_plain(text.char_before(at)))) {
      at -= text.char_before(at).bytes;
    }
    return at;
  }

  // Returns the cluster's end.
  template <bool Aligned>
  size_t map_cluster(TextView<Aligned> text, size_t begin, Editor<Aligned>& editor) const {
    size_t end = graphemes_.match(text.bytes(), begin);
    if (end == Dfa::kNoMatch || end == begin) end = begin + text.char_at(begin).bytes;  // Damage.
    if (end - begin <= kLongestCluster && replace(text, begin, end, editor)) return end;
    InterruptCheck interrupts(begin);
    for (size_t at = begin, next; at < end; interrupts.reach(at = next)) {
      next = at + utf8::length_from_lead(text.data[at]);
      replace(text, at, next, editor);
    }
    return end;
  }

  // The nth new character points at the nth old one, or at the last.
  template <bool Aligned>
  bool replace(TextView<Aligned> text, size_t begin, size_t end, Editor<Aligned>& editor) const {
    const auto found = find(text.slice(begin, end).bytes());
    if (!found || *found >= replacements_.size() || utf8::is_continuation(replacements_[*found])) {
      return false;
    }
    Text<Aligned>& out = editor.replace(begin, end);
    size_t source = begin;
    for (size_t at = *found; at < replacements_.size() && replacements_[at] != 0;) {
      const size_t bytes = utf8::length_from_lead(replacements_[at]);
      out.append(replacements_.subspan(at, bytes), text.span_at(source));
      at += bytes;
      const size_t next = source + utf8::length_from_lead(text.data[source]);
      if (next < end) source = next;
    }
    return true;
  }

  Dfa graphemes_;
  std::span<const uint32_t> units_;
  Bytes replacements_;  // Each ends at a zero byte.
  bool wide_chars_follow_;
};

}  // namespace tokenloom
