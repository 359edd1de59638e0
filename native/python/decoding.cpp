// Decoder and DecoderStream: rows of ids to Python strings.
#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "decode/writer.h"
#include "python/bindings.h"
#include "python/gil.h"
#include "python/held_tables.h"

namespace tokenloom::python {
namespace {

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

  void append_to(nb::list& texts) const {
    size_t start = 0;
    for (const size_t end : text_ends) {
      texts.append(to_str({text.data() + start, end - start}));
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

  Writer writer(bool skips_special) const { return {decoder_, skips_special, /*cleans_up=*/true}; }

  template <class Id>
  nb::list texts(Vector<Id> ids, Vector<int64_t> splits, bool skips_special,
                 unsigned threads) const {
    const Rows<Id> rows(ids, splits);
    if (rows.id_count() >= kInlineIds) return texts_in_shares(rows, skips_special, threads);
    Writer row_writer = writer(skips_special);
    nb::list texts;
    for (size_t row = 0; row < rows.size(); ++row) {
      row_writer.feed(rows[row]);
      texts.append(to_str(row_writer.finish()));
    }
    return texts;
  }

  // For one short row, making arrays would take several times as long as decoding. None for any
  // other list.
  nb::object text_of_short_list(const nb::list& row, int32_t ignored, bool skips_special) const {
    int32_t ids[kShortRowIds];
    const std::optional<size_t> count = copy_id_list(row, ignored, ids);
    if (!count) return nb::none();
    Writer row_writer = writer(skips_special);
    row_writer.feed<int32_t>({ids, *count});
    return to_str(row_writer.finish());
  }

  template <class Id>
  nb::list token_texts(Vector<Id> ids, Vector<int64_t> splits, bool skips_special) const {
    const Rows<Id> rows(ids, splits);
    Writer writer(decoder_, skips_special, /*cleans_up=*/false);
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
  nb::list texts_in_shares(const Rows<Id>& rows, bool skips_special, unsigned threads) const {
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
        run_workers(count, [&](unsigned i) { shares[i].write(rows, writer(skips_special)); });
      }
      for (unsigned i = 0; i < count; ++i) shares[i].append_to(texts);
      check_signals();
    }
    return texts;
  }

  HeldTables tables_;
  decode::Decoder decoder_;
};

}  // namespace

void bind_decoder(nb::module_& module) {
  nb::class_<Writer>(module, "DecoderStream")
      .def(
          "push",
          [](Writer& writer, int64_t id) {
            writer.feed<int64_t>({&id, 1});
            return to_str(writer.take());
          },
          nb::lock_self())
      .def("flush", [](Writer& writer) { return to_str(writer.finish()); }, nb::lock_self());

  nb::class_<HeldDecoder>(module, "Decoder")
      .def(nb::init<const nb::dict&>())
      .def("texts", &HeldDecoder::texts<int32_t>)
      .def("texts", &HeldDecoder::texts<int64_t>)
      .def("text_of_short_list", &HeldDecoder::text_of_short_list)
      .def("token_texts", &HeldDecoder::token_texts<int32_t>)
      .def("token_texts", &HeldDecoder::token_texts<int64_t>)
      .def("stream", &HeldDecoder::writer, nb::keep_alive<0, 1>());
}

}  // namespace tokenloom::python
