// A call's texts, read in place from Python strings or from Arrow buffers.
#pragma once

#include <optional>
#include <vector>

#include "engine/work.h"
#include "python/arrays.h"
#include "rows/samples.h"

namespace tokenloom::python {

// The strings of one or more Arrow arrays, without nulls.
class ArrowTexts {
 public:
  template <typename Offset>
  void add_offsets(const Input<Offset>& offsets, const Input<uint8_t>& bytes);
  // Arrow's string views: four numbers for each string.
  void add_views(const Input<int32_t>& views, const std::vector<Input<uint8_t>>& buffers);

  std::span<const Source> sources() const { return sources_; }

 private:
  void add(std::span<const uint8_t> buffer, int64_t begin, int64_t end);

  std::vector<nb::ndarray<nb::ro>> held_;
  Buffer<Source> sources_;
};

using OptionalSplits = std::optional<Input<int64_t>>;

// Holds a reference to every string, so that the caller's list may change while the GIL is free.
// Create and destroy it with the GIL.
class CallTexts {
 public:
  // Each column is a list or tuple of str, or an ArrowTexts. A sample takes one text from each,
  // unless splits group the texts of a single column into segments and those into samples.
  CallTexts(const nb::tuple& columns, const OptionalSplits& sample_splits,
            const OptionalSplits& word_splits, Position position);

  std::span<const Source> texts() const { return texts_; }
  std::span<const int64_t> word_splits() const { return word_splits_; }
  const Samples& samples() const { return samples_; }
  size_t work() const { return work_; }  // The sum of `work_of`.

  size_t sample_of_text(size_t text) const;

 private:
  struct References : Buffer<PyObject*> {
    ~References() {
      for (PyObject* object : *this) Py_DECREF(object);
    }
  };

  void read_column(nb::handle column, size_t first, size_t step, Position position);
  Source read_string(PyObject* item, size_t text, Position position);

  References strings_;
  Buffer<Source> texts_;
  Buffer<int64_t> word_splits_;
  Buffer<int64_t> sample_splits_;
  Samples samples_{0, 1};
  size_t work_ = 0;
};

// `string` is a str of at most kLongestText characters.
Source source_of(PyObject* string, Position position);

// Copies the splits, since the caller could change them while the GIL is free, and checks them.
Buffer<int64_t> take_splits(const Input<int64_t>& splits, size_t total, const char* name);

void bind_texts(nb::module_& module);

}  // namespace tokenloom::python
