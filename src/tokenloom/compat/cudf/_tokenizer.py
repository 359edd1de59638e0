"""cuDF's three ways to call its tokenizer, each with its own arguments."""

from typing import Any

import numpy as np

from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import warn
from tokenloom._options import count, suggesting_options
from tokenloom._rows.pad import Padding
from tokenloom.compat.cudf._options import (
    asks_for_truncation,
    checked_padding,
    flag,
    windows_by_overlap,
    windows_by_step,
)
from tokenloom.compat.cudf._rows import Rows, encode_rows
from tokenloom.compat.cudf._tensors import converter, stream_for
from tokenloom.compat.cudf._vocabulary import Source, path_of, remembered

_USUAL_LENGTH = 64


class SubwordTokenizer:
    """BERT's tokenizer, with both of cuDF's interfaces: a call, and `encode`.

    - `hash_file`: a hash file, a vocab.txt or the result of `load_vocabulary_file`.
    - `do_lower_case`, `do_lower`: two names for whether the model is uncased, which it is by
      default. A bool in second place means this too.
    - `max_length`, `stride`, `do_truncate`, `padding`: for `encode`, as in `subword_tokenize`.
    - `max_rows_tensor`: ignored.

    >>> from huggingface_hub import hf_hub_download
    >>> from tokenloom.compat.cudf import SubwordTokenizer
    >>> vocab = hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")
    >>> tokenizer = SubwordTokenizer(vocab, do_lower_case=True)
    >>> tokenizer(["red fox"], max_length=5, truncation=True)["input_ids"].tolist()
    [[101, 2417, 4419, 102, 0]]
    >>> tokens, masks, metadata = tokenizer.encode(["red fox", "owl"])
    >>> tokens.tolist(), tokenizer.decode(tokens, masks)
    ([[2417, 4419], [13547, 0]], ['red fox', 'owl'])
    """

    @suggesting_options
    def __init__(
        self,
        hash_file: Source,
        max_length: int = _USUAL_LENGTH,
        stride: int | None = None,
        do_lower: bool | None = None,
        do_truncate: bool = False,
        max_rows_tensor: int = 500,
        *,
        do_lower_case: bool | None = None,
        padding: Padding = "longest",
    ) -> None:
        cases = [do_lower, do_lower_case]
        if isinstance(max_length, bool | np.bool_):
            cases.append(bool(max_length))
            max_length = _USUAL_LENGTH
        stated = {flag("do_lower_case", case) for case in cases if case is not None}
        if len(stated) > 1:
            raise TypeError("do_lower and do_lower_case are one option; give it once")
        self._lowercase = False not in stated
        truncates = flag("do_truncate", do_truncate)
        self._windows = windows_by_step(max_length, stride, truncates=truncates)
        self._padding = checked_padding(padding)
        self._vocabulary = remembered(hash_file)
        self._encoder()  # So that a fault in the vocabulary shows here.

    @suggesting_options
    def encode(self, series: Any, *, padding: Padding | None = None) -> Rows:
        """2-D uint32 `tokens, masks, metadata` for a `series` of strings, without special tokens.

        Rows are as wide as the longest, unless `padding="max_length"`. A row of metadata holds
        the position of the row's string, and the first and last column that the row owns.
        """
        padding = self._padding if padding is None else checked_padding(padding)
        return encode_rows(self._encoder(), series, self._windows, padding)

    @suggesting_options
    def __call__(
        self,
        text: Any,
        max_length: int,
        max_num_rows: int | None = None,
        add_special_tokens: bool = True,
        padding: Padding = "max_length",
        truncation: bool | str = False,
        stride: int = 0,
        return_tensors: str = "cp",
        return_token_type_ids: bool = False,
    ) -> dict[str, Any]:
        """A dict of `input_ids`, `attention_mask` and `metadata` for the strings of `text`.

        - `max_length`: the most tokens in a row.
        - `max_num_rows`: ignored, as it was by cuDF.
        - `add_special_tokens`: put `[CLS]` and `[SEP]` around each row.
        - `padding`: to `"max_length"`, or to the `"longest"` row.
        - `truncation`: if off, a long string takes several rows, which share `stride` tokens.
        - `return_tensors`: the kind of array, such as `"cp"` or `"pt"`.
        - `return_token_type_ids`: add `token_type_ids`, which are all 0.
        """
        truncates, padding = asks_for_truncation(truncation), checked_padding(padding)
        has_special_tokens = flag("add_special_tokens", add_special_tokens)
        windows = windows_by_overlap(
            max_length, stride, truncates=truncates, has_special_tokens=has_special_tokens
        )
        encoder = self._encoder()
        convert = converter(return_tensors, encoder)
        if has_special_tokens and not {"cls", "sep"} <= encoder.vocab.special_tokens.keys():
            raise ValueError(
                f"{path_of(self._vocabulary)} lacks [CLS] or [SEP]; pass add_special_tokens=False"
            )
        if not truncates:
            warn("without truncation=True, a long string takes several rows; metadata tells whose")

        with stream_for(return_tensors, encoder):
            tokens, masks, metadata = encode_rows(encoder, text, windows, padding)
            output = {"input_ids": tokens, "attention_mask": masks, "metadata": metadata}
            if return_token_type_ids:
                output["token_type_ids"] = masks * 0
            return {name: convert(array) for name, array in output.items()}

    @suggesting_options
    def decode(self, tokens: Any, masks: Any = None, *, skip_special_tokens: bool = True) -> Any:
        """A string for each row of `tokens`, or of the whole result of `encode` or of a call.

        Positions where `masks` is 0 are left out, and so with `skip_special_tokens` are the special
        tokens. The tokenizer must have been made from a vocab.txt: a hash file holds no strings.
        """
        if isinstance(tokens, Rows):
            tokens, masks, _ = tokens
        ids = tokens if masks is None else {"input_ids": tokens, "attention_mask": masks}
        return self._encoder().decode_text(ids, skip_special_tokens=skip_special_tokens)

    def _encoder(self) -> TextEncoder:
        return self._vocabulary._encoder(lowercase=self._lowercase)


@suggesting_options
def subword_tokenize(
    series: Any,
    hash_file: Source,
    max_length: int = _USUAL_LENGTH,
    stride: int | None = None,
    do_lower: bool = True,
    do_truncate: bool = False,
    max_num_strings: int = 100,
    max_num_chars: int = 100_000,
    max_rows_tensor: int = 500,
    *,
    padding: Padding = "max_length",
) -> tuple[Any, Any, Any]:
    """`Series.str.subword_tokenize`: flat uint32 `tokens, masks, metadata` for a `series`.

    Every row has three numbers of metadata, as in `SubwordTokenizer.encode`.

    - `hash_file`: a hash file, a vocab.txt or the result of `load_vocabulary_file`.
    - `max_length`: the most tokens in a row.
    - `stride`: the step between two windows; by default 48, or `max_length` if that is less.
    - `do_lower`: whether the model is uncased.
    - `do_truncate`: keep only the first window of each string.
    - `padding`: to `"max_length"`, or to the `"longest"` row.
    - `max_num_strings`, `max_num_chars`, `max_rows_tensor`: ignored.

    >>> from huggingface_hub import hf_hub_download
    >>> from tokenloom.compat.cudf import subword_tokenize
    >>> vocab = hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")
    >>> tokens, masks, metadata = subword_tokenize(["red fox", "owl"], vocab, max_length=3)
    >>> tokens.tolist(), metadata.tolist()
    ([2417, 4419, 0, 13547, 0, 0], [0, 0, 1, 1, 0, 0])
    """
    length = count("max_length", max_length)
    tokenizer = SubwordTokenizer(hash_file, length, stride, do_lower, do_truncate)
    tokens, masks, metadata = tokenizer.encode(series, padding=checked_padding(padding))
    return tokens.reshape(-1), masks.reshape(-1), metadata.reshape(-1)
