// A tokenizer's tables, some texts and their expected results, as dump_cases.py wrote them.
#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "base/lookups.h"
#include "base/tables.h"
#include "engine/engine.h"

namespace tokenloom::test {

class Case {
 public:
  explicit Case(const std::filesystem::path& path);
  Case(const Case&) = delete;

  Tables tables() const { return Tables(arrays_); }
  Engine fast_engine() const { return Engine(tables().scope("encode"), &instruction_sets()[0]); }
  Engine plain_engine() const { return Engine(tables().scope("encode"), nullptr); }

  std::vector<std::string> strings(const std::string& name) const;
  // Many short rows and two long ones, enough for three threads to share.
  std::vector<std::string> large_batch() const;

 private:
  std::list<std::vector<std::byte>> memory_;  // Apart, so that a sanitizer sees each one's end.
  Tables::Arrays arrays_;
};

// Texts as the engine reads them, each in memory of exactly its size.
class Texts {
 public:
  enum Form { kUtf8, kAsInPython };

  Texts(const std::vector<std::string>& texts, Form form);
  operator std::span<const Source>() const { return sources_; }
  const Source& operator[](size_t i) const { return sources_[i]; }

 private:
  template <typename Unit, typename Units>
  void add(const Units& units, Encoding encoding);

  std::list<std::vector<uint8_t>> memory_;
  std::vector<Source> sources_;
};

// Ids and rows and, if both are aligned, their alignment.
bool same_tokens(const Ragged& a, const Ragged& b);

}  // namespace tokenloom::test
