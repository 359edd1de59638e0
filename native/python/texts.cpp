#include "python/texts.h"

#include <nanobind/stl/vector.h>

#include "base/errors.h"

namespace tokenloom::python {
namespace {

const char* const kTooLong =
    "the text is past the limit of 2**31 - 1 characters or bytes; split it";

bool is_list_or_tuple(nb::handle column) {
  return PyList_Check(column.ptr()) || PyTuple_Check(column.ptr());
}

size_t column_size(nb::handle column) {
  if (is_list_or_tuple(column)) return PySequence_Fast_GET_SIZE(column.ptr());
  return nb::cast<const ArrowTexts&>(column).sources().size();
}

[[noreturn]] void refuse_item(PyObject* item, size_t row) {
  const std::string found = item == Py_None ? "None" : Py_TYPE(item)->tp_name;
  throw RowTypeError(row, {"expected a string, not " + found +
                           "; convert it, or drop or fill the missing values"});
}

}  // namespace

void ArrowTexts::add(std::span<const uint8_t> buffer, int64_t begin, int64_t end) {
  if (begin < 0 || end < begin || static_cast<size_t>(end) > buffer.size()) {
    throw RowError(sources_.size(), {"the Arrow array is damaged: it points outside its buffer"});
  }
  if (static_cast<size_t>(end - begin) > kLongestText) throw RowError(sources_.size(), {kTooLong});
  sources_.push_back({buffer.data() + begin, static_cast<uint32_t>(end - begin), Encoding::kUtf8,
                      Position::kRowStart});
}

template <typename Offset>
void ArrowTexts::add_offsets(const Input<Offset>& offsets, const Input<uint8_t>& bytes) {
  held_.emplace_back(bytes);
  const auto bounds = span_of(offsets);
  const auto buffer = span_of(bytes);
  sources_.reserve(sources_.size() + bounds.size());
  for (size_t i = 1; i < bounds.size(); ++i) add(buffer, bounds[i - 1], bounds[i]);
}

void ArrowTexts::add_views(const Input<int32_t>& views,
                           const std::vector<Input<uint8_t>>& buffers) {
  struct View {
    int32_t size, prefix, buffer, offset;
  };
  constexpr int32_t kLongestInline = 12;  // Such a string starts at `prefix`.
  held_.emplace_back(views);
  for (const auto& buffer : buffers) held_.emplace_back(buffer);
  for (const View& view : span_as<View>(views)) {
    if (view.size <= kLongestInline) {
      add({reinterpret_cast<const uint8_t*>(&view.prefix), kLongestInline}, 0, view.size);
    } else {
      const bool exists = static_cast<size_t>(view.buffer) < buffers.size();
      add(exists ? span_of(buffers[view.buffer]) : std::span<const uint8_t>{}, view.offset,
          int64_t{view.offset} + view.size);
    }
  }
}

Buffer<int64_t> take_splits(const Input<int64_t>& splits, size_t total, const char* name) {
  Buffer<int64_t> copy;
  copy.append(splits.data(), splits.size());
  check_splits(copy, total, name);
  return copy;
}

CallTexts::CallTexts(const nb::tuple& columns, const OptionalSplits& sample_splits,
                     const OptionalSplits& word_splits, Position position) {
  const size_t width = columns.size();
  if (width == 0) throw std::invalid_argument("there are no columns of text");
  const size_t rows = column_size(columns[0]);
  for (const nb::handle column : columns) {
    if (column_size(column) != rows) {
      throw std::invalid_argument("there are " + std::to_string(rows) + " texts but " +
                                  std::to_string(column_size(column)) +
                                  " pairs; pass one pair for each text");
    }
  }
  texts_.resize(rows * width);
  if (word_splits) word_splits_ = take_splits(*word_splits, texts_.size(), "word_splits");
  const size_t segments = word_splits ? word_splits_.size() - 1 : texts_.size();
  if (sample_splits) sample_splits_ = take_splits(*sample_splits, segments, "sample_splits");
  samples_ = sample_splits ? Samples(sample_splits_) : Samples(segments, width);
  for (size_t i = 0; i < width; ++i) read_column(columns[i], i, width, position);
}

size_t CallTexts::sample_of_text(size_t text) const {
  return samples_.sample_of(word_splits_.empty() ? text : Samples(word_splits_).sample_of(text));
}

void CallTexts::read_column(nb::handle column, size_t first, size_t step, Position position) {
  const size_t rows = texts_.size() / step;
  if (!is_list_or_tuple(column)) {
    const auto sources = nb::cast<const ArrowTexts&>(column).sources();
    for (size_t row = 0, text = first; row < rows; ++row, text += step) {
      texts_[text] = sources[row];
      texts_[text].position = position;
      work_ += work_of(sources[row]);
    }
    return;
  }
  constexpr size_t kLookahead = 8;
  const nb::ft_object_guard lock(column);  // Without a GIL, another thread could change the list.
  if (column_size(column) != rows) throw std::runtime_error("the list of texts changed its size");
  PyObject** items = PySequence_Fast_ITEMS(column.ptr());
  strings_.reserve(strings_.size() + rows);
  for (size_t row = 0, text = first; row < rows; ++row, text += step) {
    if (row + kLookahead < rows) __builtin_prefetch(items[row + kLookahead]);
    texts_[text] = read_string(items[row], text, position);
    work_ += work_of(texts_[text]);
  }
}

Source CallTexts::read_string(PyObject* item, size_t text, Position position) {
  if (!PyUnicode_Check(item)) refuse_item(item, sample_of_text(text));
  if (size_t(PyUnicode_GET_LENGTH(item)) > kLongestText)
    throw RowError(sample_of_text(text), {kTooLong});
  strings_.push_back(Py_NewRef(item));
  return source_of(item, position);
}

// Reads the string's own code points: asking for UTF-8 would make Python keep a second copy.
Source source_of(PyObject* string, Position position) {
#if PY_VERSION_HEX < 0x030C0000
  if (PyUnicode_READY(string) < 0) throw nb::python_error();
#endif
  const auto kind = PyUnicode_KIND(string);
  const Encoding encoding = PyUnicode_IS_ASCII(string)     ? Encoding::kUtf8
                            : kind == PyUnicode_1BYTE_KIND ? Encoding::kLatin1
                            : kind == PyUnicode_2BYTE_KIND ? Encoding::kUcs2
                                                           : Encoding::kUcs4;
  return {static_cast<const uint8_t*>(PyUnicode_DATA(string)),
          static_cast<uint32_t>(PyUnicode_GET_LENGTH(string)), encoding, position};
}

void bind_texts(nb::module_& module) {
  nb::class_<ArrowTexts>(module, "ArrowTexts")
      .def(nb::init<>())
      .def("add_offsets", &ArrowTexts::add_offsets<int32_t>)
      .def("add_offsets", &ArrowTexts::add_offsets<int64_t>)
      .def("add_views", &ArrowTexts::add_views)
      .def("__len__", [](const ArrowTexts& texts) { return texts.sources().size(); });
}

}  // namespace tokenloom::python
