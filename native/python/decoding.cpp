// Decoder and DecoderStream: rows of ids to Python strings or bytes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "decode/stream.h"
#include "python/bindings.h"
#include "python/gil.h"
#include "python/held_tables.h"

namespace tokenloom::python {
namespace {

using decode::Options;
using decode::Writer;

constexpr size_t kShortRowIds = 2048;
// A call with fewer ids keeps the GIL, since getting it back can take longer than the call.
constexpr int64_t kInlineIds = 1 << 14;
// The ids that a worker decodes before its text is turned into strings. So little stays in cache.
constexpr int64_t kShareIds = 1 << 17;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Id>
class Rows {
 public:
  // The splits are copied, since other threads can write to an array while the GIL is released.
  Rows(const Vector<Id>& ids, const Vector<int64_t>& splits)
      : ids_(ids.data()), splits_(splits.data(), splits.data() + splits.size()) {
    if (splits_.empty() || splits_.front() < 0 || !std::ranges::is_sorted(splits_) ||
        static_cast<size_t>(splits_.back()) > ids.size()) {
      throw nb::value_error("row_splits must rise from 0 to the number of ids");
    }
  }

  size_t size() const { return splits_.size() - 1; }
  int64_t id_count() const { return splits_.back() - splits_.front(); }

  std::span<const Id> operator[](size_t row) const {
    return {ids_ + splits_[row], ids_ + splits_[row + 1]};
  }

  // Where a share that starts at `row` ends: after `count` ids in whole rows, or at the last row.
  size_t end_of_share(size_t row, int64_t count) const {
    return std::lower_bound(splits_.begin() + row, splits_.end() - 1, splits_[row] + count) -
           splits_.begin();
  }

 private:
  const Id* ids_;
  std::vector<int64_t> splits_;
};

nb::str to_str(std::string_view utf8) {
  PyObject* text = PyUnicode_DecodeUTF8(utf8.data(), utf8.size(), nullptr);
  if (!text) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::object to_result(std::string_view text, const Options& options) {
  if (options.as_bytes) return nb::bytes(text.data(), text.size());
  return to_str(text);
}

struct BoundStream {
  nb::str push(nb::handle given) {
    return to_str(stream.push(nb::cast<std::vector<int64_t>>(read_ids(given))));
  }

  // `push` as a plain function of CPython, since nanobind's dispatch takes as long as a step. It
  // decodes one int in the vocabulary itself, and hands any other call to `push`.
  static PyObject* quick_push(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                              PyObject* keywords) noexcept try {
    BoundStream& bound = *nb::inst_ptr<BoundStream>(self);
    if (count == 1 && keywords == nullptr && PyLong_CheckExact(arguments[0])) [[likely]] {
      int overflow;
      const int64_t id = PyLong_AsLongLongAndOverflow(arguments[0], &overflow);  // -1 on overflow.
      if (static_cast<uint64_t>(id) < bound.id_count) {
        const nb::ft_object_guard lock(self);
        const std::string_view text = bound.stream.push({&id, 1});
        return PyUnicode_DecodeUTF8(text.data(), text.size(), nullptr);
      }
    }
    const nb::object push = nb::steal(PyObject_GetAttrString(self, "push"));
    return push.is_valid() ? PyObject_Vectorcall(push.ptr(), arguments, count, keywords) : nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }

  static nb::object make_quick_push(nb::handle_t<BoundStream> self) {
    static PyMethodDef definition{"push", reinterpret_cast<PyCFunction>(quick_push),
                                  METH_FASTCALL | METH_KEYWORDS, nullptr};
    return nb::steal(PyCFunction_New(&definition, self.ptr()));
  }

  decode::Stream stream;
  size_t id_count;
  nb::callable read_ids;  // From whatever is pushed to a list of ids in the vocabulary.
};

// Some consecutive rows, and their text once a worker has written it.
struct alignas(64) Share {
  template <class Id>
  void write(const Rows<Id>& rows, Writer writer) {
    text.clear();
    text_ends.clear();
    for (size_t row = first_row; row < end_row; ++row) {
      in_interruptible_parts(rows[row].size(), [&](size_t begin, size_t count) {
        if (begin != 0) text.append(writer.take());
        writer.feed(rows[row].subspan(begin, count));
      });
      text_ends.push_back(text.append(writer.finish()).size());
    }
  }

  void append_to(nb::list& texts, const Options& options) const {
    size_t start = 0;
    for (const size_t end : text_ends) {
      texts.append(to_result({text.data() + start, end - start}, options));
      start = end;
    }
  }

  size_t first_row, end_row;
  std::string text;
  std::vector<size_t> text_ends;
};

class HeldDecoder {
 public:
  explicit HeldDecoder(const nb::dict& tables) : tables_(tables), decoder_(tables_.view()) {}

  BoundStream stream(const Options& options, const std::vector<int64_t>& prompt,
                     const std::vector<std::string>& stops, nb::callable read_ids) const {
    return {{decoder_, options, prompt, stops}, decoder_.traits.size(), std::move(read_ids)};
  }

  nb::list token_bytes() const {
    nb::list tokens;
    for (size_t id = 0; id < decoder_.traits.size(); ++id) {
      tokens.append(to_result(decoder_.bytes_of(id), {.as_bytes = true}));
    }
    return tokens;
  }

  template <class Id>
  nb::list texts(Vector<Id> ids, Vector<int64_t> splits, const Options& options,
                 unsigned threads) const {
    const Rows<Id> rows(ids, splits);
    if (rows.id_count() >= kInlineIds) return texts_in_shares(rows, options, threads);
    Writer writer(decoder_, options);
    nb::list texts;
    for (size_t row = 0; row < rows.size(); ++row) {
      writer.feed(rows[row]);
      texts.append(to_result(writer.finish(), options));
    }
    return texts;
  }

  // For one short row, making arrays would take several times as long as decoding. None for any
  // other list.
  nb::object text_of_short_list(const nb::list& row, std::optional<int32_t> ignored,
                                const Options& options) const {
    int32_t ids[kShortRowIds];
    const std::optional<size_t> count = copy_id_list(row, ignored, ids);
    if (!count) return nb::none();
    Writer writer(decoder_, options);
    writer.feed<int32_t>({ids, *count});
    return to_result(writer.finish(), options);
  }

  template <class Id>
  nb::list token_texts(Vector<Id> ids, Vector<int64_t> splits, bool skips_special) const {
    const Rows<Id> rows(ids, splits);
    Writer writer(decoder_, {.skips_special = skips_special, .cleans_up = false});
    nb::list all_rows;
    const InterruptScope signals(check_signals);
    InterruptCheck interrupts;
    size_t work = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      nb::list texts;
      interrupts.reach(++work);
      bool has_token = false;
      for (const Id id : rows[row]) {
        interrupts.reach(++work);
        if (!writer.keeps(id)) continue;
        if (std::exchange(has_token, true)) texts.append(to_str(writer.take()));
        writer.feed<Id>({&id, 1});
      }
      if (has_token) texts.append(to_str(writer.finish()));
      all_rows.append(texts);
    }
    return all_rows;
  }

 private:
  template <class Id>
  nb::list texts_in_shares(const Rows<Id>& rows, const Options& options, unsigned threads) const {
    std::vector<Share> shares(std::clamp<int64_t>(threads, 1, 1 + rows.id_count() / kShareIds));
    nb::list texts;
    for (size_t row = 0; row < rows.size();) {
      unsigned count = 0;
      for (; count < shares.size() && row < rows.size(); ++count) {
        shares[count].first_row = row;
        shares[count].end_row = row = rows.end_of_share(row, kShareIds);
      }
      {
        const GilRelease release(rows.id_count());
        run_workers(count, [&](unsigned i) { shares[i].write(rows, {decoder_, options}); });
      }
      for (unsigned i = 0; i < count; ++i) shares[i].append_to(texts, options);
      check_signals();
    }
    return texts;
  }

  HeldTables tables_;
  decode::Decoder decoder_;
};

}  // namespace

void bind_decoder(nb::module_& module) {
  using namespace nb::literals;
  const auto init_options = [](Options* self, bool skips_special, bool as_bytes,
                               bool refuses_unused) {
    new (self) Options{
        .skips_special = skips_special, .as_bytes = as_bytes, .refuses_unused = refuses_unused};
  };
  nb::class_<Options>(module, "DecodeOptions")
      .def("__init__", init_options, nb::kw_only(), "skips_special"_a = false, "as_bytes"_a = false,
           "refuses_unused"_a = false);

  nb::class_<BoundStream>(module, "DecoderStream")
      .def("push", &BoundStream::push, "token_id"_a.none(), nb::lock_self())
      .def("quick_push", &BoundStream::make_quick_push)
      .def(
          "flush", [](BoundStream& self) { return to_str(self.stream.flush()); }, nb::lock_self())
      .def("stop", [](const BoundStream& self) { return self.stream.stop(); }, nb::lock_self());

  nb::class_<HeldDecoder>(module, "Decoder")
      .def(nb::init<const nb::dict&>())
      .def("texts", &HeldDecoder::texts<int32_t>)
      .def("texts", &HeldDecoder::texts<int64_t>)
      .def("text_of_short_list", &HeldDecoder::text_of_short_list, nb::arg(), nb::arg().none(),
           nb::arg())
      .def("token_texts", &HeldDecoder::token_texts<int32_t>)
      .def("token_texts", &HeldDecoder::token_texts<int64_t>)
      .def("token_bytes", &HeldDecoder::token_bytes)
      .def("stream", &HeldDecoder::stream, nb::keep_alive<0, 1>());
}

}  // namespace tokenloom::python
