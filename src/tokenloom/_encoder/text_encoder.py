"""The one encoder for every model."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Never, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.texts import annotate
from tokenloom._arrays.tokens import Tokens
from tokenloom._budget.chunk import Chunk
from tokenloom._budget.counting import CountOptions, count_tokens
from tokenloom._budget.dividing import Divider
from tokenloom._encoder import stages as built_in
from tokenloom._encoder.stages import Stages, annotated, token_texts
from tokenloom._options import refuse_unknown_options, suggesting_options
from tokenloom._rows.pad import check_width
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.calls import (
    CallOptions,
    ChatOptions,
    RenderChatOptions,
    TokenizeChatOptions,
    TokenizeOptions,
    plan_call,
    plan_tokenize,
    planned,
    processed,
    remembered,
    stage_name,
)
from tokenloom._runtime.runtime import Runtime
from tokenloom._runtime.sampling import Sampling
from tokenloom._runtime.stream import Stream
from tokenloom._runtime.vocabulary import Vocabulary
from tokenloom._spec.settings import Side

# An array may be one row or several, and its type does not say which.
_Row: TypeAlias = int | Sequence[int]
_Rows: TypeAlias = Sequence[Sequence[int]] | Tokens | Batch
_Messages: TypeAlias = Sequence[Mapping[str, Any]]


class TextEncoder:
    """Text to model-ready batches and back. It is immutable, picklable and safe to share.

    `load` and `from_words` make one.

    >>> enc = tokenloom.load("google-bert/bert-base-uncased")
    >>> enc(["a", "a b"])["input_ids"].tolist()
    [[101, 1037, 102, 0], [101, 1037, 1038, 102]]
    """

    __slots__ = (
        "__weakref__",
        "_count_short",
        "_decodes_as_built",
        "_divider",
        "_plan_call",
        "_plan_tokenize",
        "_runtime",
        "_stages",
        "_tokenize_short",
    )

    def __init__(self, runtime: Runtime, stages: Stages | None = None) -> None:
        """Private: use `tokenloom.load`."""
        if not isinstance(runtime, Runtime):
            raise TypeError("make a TextEncoder with tokenloom.load or tokenloom.from_words")
        self._runtime = runtime
        self._stages = stages or built_in.built_in_stages(runtime)
        self._plan_call = remembered(plan_call, self._stages.process, runtime.rules)
        self._plan_tokenize = remembered(plan_tokenize, runtime.rules)
        self._decodes_as_built = built_in.decode_as_built(self._stages, runtime)
        self._tokenize_short = runtime.tokenize_short if self._stages.annotate is annotate else None
        self._count_short = runtime.engine.count_short if self._tokenize_short else None
        self._divider = Divider(runtime, has_own_annotate=self._stages.annotate is not annotate)

    @property
    def vocab(self) -> Vocabulary:
        """The tokens and their ids."""
        return self._runtime.vocab

    @property
    def stages(self) -> Stages:
        """The five functions that `replace` can exchange."""
        return self._stages

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, if that is known."""
        return self._runtime.compiled.settings.model_max_length

    def __call__(self, texts: Any, pairs: Any = None, **options: Unpack[CallOptions]) -> Batch:
        """Encode texts as a `Batch`, padded to its longest row.

        - `texts`: a string, an iterable of strings, or a NumPy, pandas, Polars, Arrow or `datasets`
          column. A list of lists is a batch of samples that have several segments.
        - `pairs`: a second text for each of `texts`.
        - `align`: also find offsets, word ids and sequence ids.
        - `is_split_into_words`: each text is a list of words.
        - `split_special_tokens`: the text of a special token stays text.
        - `sampling`: a `Sampling`, to split words at random, in the targets too.
        - `targets`, `max_target_length`: texts to encode as `labels`, and their limit.
        - `max_length`, `truncation`, `truncation_side`, `overlap`, `padding`, `padding_side`,
          `round_to`, `add_special_tokens`, `append_eos`, `return_tensors`: as in `Pad`.

        With a replaced `process` or `onehot` stage, the result is whatever that stage returns.

        >>> enc("a", "b")["token_type_ids"].tolist()
        [[0, 0, 0, 1, 1]]
        >>> enc("a b c", max_length=4, overlap=1)["input_ids"].tolist()
        [[101, 1037, 1038, 102], [101, 1038, 1039, 102]]
        >>> enc("red fox", align=True).offsets.tolist()
        [[[0, 0], [0, 3], [4, 7], [0, 0]]]
        """
        targets = options.pop("targets", None)
        call, runtime, stages = planned(self._plan_call, options), self._runtime, self._stages
        samples = annotated(stages.annotate, texts, pairs, call)
        backend = _sampling_backend(runtime, call.sampling) if call.sampling else runtime.backend
        if call.layout:
            batch = backend.pad(samples, call.request, call.layout)
            check_width(batch, runtime.rules)
        else:
            tokens = backend.tokenize(samples, call.request, runtime.rules)
            batch = processed(call.process, tokens)
        if targets is not None:
            from tokenloom._runtime.targets import add_labels

            limit = options.get("max_target_length")
            add_labels(batch, targets, limit, len(samples), call, runtime, backend)
        elif options and options.get("max_target_length") is not None:
            raise TypeError(
                "max_target_length= limits only targets=; pass those, or use max_length"
            )
        return stages.onehot(batch)

    def tokenize(self, texts: Any, pairs: Any = None, **options: Unpack[TokenizeOptions]) -> Tokens:
        """Encode texts as ragged `Tokens`, without padding and by default without the template.

        - `texts`, `pairs`, `align`, `is_split_into_words`, `split_special_tokens`, `sampling`: as
          in a call of the encoder.
        - `add_special_tokens`, `append_eos`, `max_length`, `truncation`, `truncation_side`,
          `overlap`: as in `Pad`, but all are off by default. They give finished rows.

        >>> enc.tokenize(["red fox", "owl"]).to_list()
        [[2417, 4419], [13547]]
        >>> enc.tokenize("red fox", add_special_tokens=True, max_length=3).to_list()
        [[101, 2417, 102]]
        """
        if type(texts) is str and pairs is None and not options:
            direct = self._tokenize_short
            if direct and (tokens := direct(texts)) is not None:
                return tokens
        runtime = self._runtime
        call = planned(self._plan_tokenize, options) if options else self._plan_tokenize()
        samples = annotated(self._stages.annotate, texts, pairs, call)
        backend = _sampling_backend(runtime, call.sampling) if call.sampling else runtime.backend
        if call.layout:
            return backend.finish(samples, call.request, call.layout)
        return backend.tokenize(samples, call.request, runtime.rules)

    @overload
    def count(self, texts: str, **options: Unpack[CountOptions]) -> int: ...
    @overload
    def count(self, texts: Iterable[Any], **options: Unpack[CountOptions]) -> NDArray[np.int64]: ...
    def count(self, texts: Any, **options: Unpack[CountOptions]) -> Any:
        """The number of tokens in a text, or an array with that of each of many `texts`.

        - `add_special_tokens`: count the model's template too.
        - `split_special_tokens`: the text of a special token stays text.

        >>> enc.count("red fox"), enc.count("red fox", add_special_tokens=True)
        (2, 4)
        >>> enc.count(["red fox", "owl"]).tolist()
        [2, 1]
        """
        if type(texts) is str and not options:
            direct = self._count_short
            if direct and (tokens := direct(texts)) is not None:
                return tokens
        refuse_unknown_options(options, CountOptions.__annotations__, where="count()")
        call = planned(self._plan_tokenize, options)
        samples = annotated(self._stages.annotate, texts, None, call)
        counts = count_tokens(self._runtime, samples, call)
        return counts.item() if isinstance(texts, str) else counts

    @overload
    def truncate(  # type: ignore[overload-overlap]
        self, texts: str, max_tokens: int, *, side: Side = ..., **options: Unpack[CountOptions]
    ) -> str: ...
    @overload
    def truncate(
        self,
        texts: Iterable[str],
        max_tokens: int,
        *,
        side: Side = ...,
        **options: Unpack[CountOptions],
    ) -> list[str]: ...
    def truncate(
        self, texts: Any, max_tokens: int, *, side: Side = "right", **options: Unpack[CountOptions]
    ) -> Any:
        """The longest start of a text whose own count is at most `max_tokens`.

        - `texts`: one string, or many, which give a list.
        - `side`: where text is dropped, `"right"` or `"left"`.
        - `add_special_tokens`, `split_special_tokens`: as in `count`.

        >>> enc.truncate("red fox, grey owl", 2), enc.truncate("red fox, grey owl", 2, side="left")
        ('red fox', ' grey owl')
        """
        return self._divider.truncate(texts, max_tokens, side, options)

    @overload
    def chunk(  # type: ignore[overload-overlap]
        self, texts: str, max_tokens: int, *, overlap: int = ..., **options: Unpack[CountOptions]
    ) -> list[Chunk]: ...
    @overload
    def chunk(
        self,
        texts: Iterable[str],
        max_tokens: int,
        *,
        overlap: int = ...,
        **options: Unpack[CountOptions],
    ) -> list[list[Chunk]]: ...
    def chunk(
        self, texts: Any, max_tokens: int, *, overlap: int = 0, **options: Unpack[CountOptions]
    ) -> Any:
        """Divide a text into chunks whose own counts are at most `max_tokens`.

        Each ends at the strongest boundary that fits: paragraph, line, sentence, word, character.

        - `texts`: one string, which gives a list of `Chunk`; or many, which give a list for each.
        - `overlap`: the most tokens that a chunk repeats of the one before.
        - `add_special_tokens`, `split_special_tokens`: as in `count`.

        >>> [chunk.text for chunk in enc.chunk("It rained. The ferry left.", 5)]
        ['It rained. ', 'The ferry left.']
        """
        return self._divider.chunk(texts, max_tokens, overlap, options)

    def chat(self, conversations: Any, **options: Unpack[ChatOptions]) -> Batch:
        """Encode conversations as a `Batch`, through the model's chat template.

        Message text never becomes a control token.

        - `conversations`: a list of messages, or a list of such lists.
        - `add_generation_prompt`: end with what opens the assistant's next turn.
        - `continue_final_message`: end inside the last message, for the model to go on with it.
          A name such as `"reasoning_content"` ends in that field.
        - `labels`: add `labels`, which are -100 except on what the assistant writes.
        - `tools`, `documents`: a list of dicts for all conversations, or one such list for each.
        - `variables`: other names that the chat template reads.
        - `allowed_special`: the control tokens that a message may spell, or `"all"`.
        - `max_length`, `truncation`, `truncation_side`, `overlap`, `padding`, `padding_side`,
          `round_to`, `return_tensors`: as in `Pad`.

        >>> smol = tokenloom.load("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> question = {"role": "user", "content": "Name a bird."}
        >>> batch = smol.chat([question, {"role": "assistant", "content": "A wren."}], labels=True)
        >>> smol.decode_text(batch["labels"])
        ['A wren.<|im_end|>']
        """
        from tokenloom._chat.encoding import encode_chats

        batch = encode_chats(self._runtime, self._stages.process, conversations, options)
        return self._stages.onehot(batch)

    def tokenize_chat(self, conversations: Any, **options: Unpack[TokenizeChatOptions]) -> Tokens:
        """The rows of `chat` as ragged `Tokens`, for samplers, packing and collators.

        - `labels`: give the result its `labels`, which are flat like its `ids`.
        - `conversations`, `add_generation_prompt`, `continue_final_message`, `tools`, `documents`,
          `variables`, `allowed_special`: as in `chat`.
        - `max_length`, `truncation`, `truncation_side`, `overlap`: as in `Pad`.

        >>> smol = tokenloom.load("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]
        >>> rows = smol.tokenize_chat(messages, labels=True)
        >>> smol.decode_text(rows.labels)
        'Yes?<|im_end|>'
        """
        from tokenloom._chat.encoding import tokenize_chats

        return tokenize_chats(self._runtime, conversations, options)

    @overload
    def render_chat(
        self, conversations: _Messages, **options: Unpack[RenderChatOptions]
    ) -> str: ...
    @overload
    def render_chat(
        self, conversations: Sequence[_Messages], **options: Unpack[RenderChatOptions]
    ) -> list[str]: ...
    @overload
    def render_chat(
        self, conversations: object, **options: Unpack[RenderChatOptions]
    ) -> str | list[str]: ...
    def render_chat(
        self, conversations: Any, **options: Unpack[RenderChatOptions]
    ) -> str | list[str]:
        """The chat template's text for one conversation, or a list of texts for several.

        `conversations`, `add_generation_prompt`, `continue_final_message`, `tools`, `documents` and
        `variables` are as in `chat`. Encode with `chat` itself: in this plain text, a control token
        that a message spells looks like one that the chat template wrote.

        >>> smol = tokenloom.load("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> text = smol.render_chat([{"role": "user", "content": "Hi"}], add_generation_prompt=True)
        >>> text.splitlines()[-3:]
        ['<|im_start|>user', 'Hi<|im_end|>', '<|im_start|>assistant']
        """
        from tokenloom._chat.encoding import render_chats

        return render_chats(self._runtime, conversations, options)

    @overload
    def decode_text(
        self, ids: _Row, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> str: ...
    @overload
    def decode_text(
        self, ids: _Rows, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> list[str]: ...
    @overload
    def decode_text(
        self, ids: object, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> Any: ...
    def decode_text(
        self,
        ids: Any,
        *,
        skip_special_tokens: bool = False,
        skip_unknown_ids: bool = False,
        **unknown: Never,
    ) -> Any:
        """A string for one row of ids, and a list of strings for several.

        - `ids`: lists, arrays, tensors, `Tokens`, a padded batch, labels, or a model's scores.
          Positions that a batch masks, and the label -100, are left out.
        - `skip_special_tokens`: leave out the special tokens.
        - `skip_unknown_ids`: an id outside the vocabulary gives no text, rather than an error.

        >>> enc.decode_text([101, 2417, 4419, 102])
        '[CLS] red fox [SEP]'
        >>> enc.decode_text(enc(["red fox", "owl"]), skip_special_tokens=True)
        ['red fox', 'owl']
        """
        if unknown:  # Checked here, as `suggesting_options` would slow down a short row.
            known = ["skip_special_tokens", "skip_unknown_ids"]
            refuse_unknown_options(unknown, known, where="decode_text()")
        if self._decodes_as_built:
            return self._runtime.decoding.text(
                ids, skip_special_tokens=skip_special_tokens, skip_unknown_ids=skip_unknown_ids
            )
        rows = self._runtime.decoding.rows(ids, skip_unknown_ids)
        decoded = token_texts(self._stages.decode, rows, self.vocab, skip_special_tokens)
        texts = built_in.checked_strings(self._stages.textprocess(decoded), len(decoded))
        return texts[0] if rows.is_single else texts

    @overload
    def decode_tokens(
        self, ids: _Row, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> list[str]: ...
    @overload
    def decode_tokens(
        self, ids: _Rows, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> list[list[str]]: ...
    @overload
    def decode_tokens(
        self, ids: object, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> list[Any]: ...
    @suggesting_options
    def decode_tokens(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unknown_ids: bool = False
    ) -> list[Any]:
        """The text of each token, not joined: a list for one row, a list of lists for several.

        A character that is split over tokens belongs to the last of them. `ids`,
        `skip_special_tokens` and `skip_unknown_ids` are as in `decode_text`.

        >>> enc.decode_tokens([101, 19204, 17629, 102])
        ['[CLS]', ' token', 'izer', ' [SEP]']
        """
        rows = self._runtime.decoding.rows(ids, skip_unknown_ids)
        decoded = token_texts(self._stages.decode, rows, self.vocab, skip_special_tokens)
        return decoded[0] if rows.is_single else decoded

    @overload
    def decode_bytes(
        self, ids: _Row, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> bytes: ...
    @overload
    def decode_bytes(
        self, ids: _Rows, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> list[bytes]: ...
    @overload
    def decode_bytes(
        self, ids: object, *, skip_special_tokens: bool = ..., skip_unknown_ids: bool = ...
    ) -> bytes | list[bytes]: ...
    @suggesting_options
    def decode_bytes(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unknown_ids: bool = False
    ) -> bytes | list[bytes]:
        r"""`decode_text` as UTF-8, except that a broken character keeps its bytes.

        `ids`, `skip_special_tokens` and `skip_unknown_ids` are as in `decode_text`.

        >>> gpt2 = tokenloom.load("openai-community/gpt2")
        >>> ids = gpt2.tokenize("🦊").to_list()[0]
        >>> gpt2.decode_bytes(ids[:1])
        b'\xf0\x9f'
        """
        self._require_built_in_decoding("decode_bytes")
        return self._runtime.decoding.raw_bytes(
            ids, skip_special_tokens=skip_special_tokens, skip_unknown_ids=skip_unknown_ids
        )

    @suggesting_options
    def stream(
        self,
        *,
        prompt: Any = None,
        stop: str | Iterable[str] | None = None,
        skip_special_tokens: bool = False,
        skip_unknown_ids: bool = False,
    ) -> Stream:
        """A decoder for ids that arrive a few at a time.

        - `prompt`: the ids that came before. The new text follows theirs, which is not returned.
        - `stop`: strings that end the text. The one that does is left out, and is `stream.stopped`.
        - `skip_special_tokens`, `skip_unknown_ids`: as in `decode_text`.

        >>> stream = enc.stream(prompt=[2417], stop="!")
        >>> stream.push([4419, 999, 13547]), stream.stopped
        (' fox', '!')
        """
        self._require_built_in_decoding("stream")
        return self._runtime.decoding.stream(
            prompt=prompt,
            stop=stop,
            skip_special_tokens=skip_special_tokens,
            skip_unknown_ids=skip_unknown_ids,
        )

    def _require_built_in_decoding(self, method: str) -> None:
        if not self._decodes_as_built:
            raise TypeError(
                f"{method}() cannot run a replaced decode or textprocess stage, which needs whole "
                "rows of text; call it on the encoder that has the built-in ones"
            )

    def replace(self, **stages: Callable[[Any], Any]) -> "TextEncoder":
        """An encoder over the same tables, with some of its five `stages` replaced.

        The keywords are `annotate`, `process`, `onehot`, `decode` and `textprocess`, and each takes
        a function. The old functions are in `enc.stages`, for a new one to wrap.

        >>> short = enc.replace(process=tokenloom.Pad(max_length=3))
        >>> short("red fox")["input_ids"].tolist()
        [[101, 2417, 102]]
        """
        refuse_unknown_options(stages, Stages._fields, where="replace()")
        for name, stage in stages.items():
            if not callable(stage) or isinstance(stage, type):
                raise TypeError(f"the {name} stage must be a function, not {stage!r:.80}")
        return TextEncoder(self._runtime, self._stages._replace(**stages))

    @suggesting_options
    def add_tokens(
        self,
        tokens: str | Iterable[str],
        *,
        special: bool = False,
        role: str | None = None,
        normalized: bool | None = None,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
    ) -> "TextEncoder":
        """A new encoder in which these `tokens` are never split. New ones get the next free ids.

        - `special`: they are special tokens, which `skip_special_tokens` leaves out.
        - `role`: what one token is for, such as `"pad"`. That makes it special.
        - `normalized`: find them in the normalized text. By default, unless they are special.
        - `single_word`: do not find them inside a word.
        - `lstrip`, `rstrip`: they take in the white space on their left, or on their right.

        >>> enc.add_tokens(["<doc>"], special=True).tokenize("<doc>red").to_list()
        [[30522, 2417]]
        >>> enc.add_tokens("<pad>", role="pad").vocab.pad_id
        30522
        """
        special = special or role is not None
        flags = {"special": special, "single_word": single_word, "lstrip": lstrip, "rstrip": rstrip}
        flags["normalized"] = not special if normalized is None else normalized
        runtime = self._runtime.with_added_tokens(tokens, flags, role)
        return TextEncoder(runtime, built_in.moved_to(self._stages, self._runtime, runtime))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tokenizer, without any replaced stages.

        A `path` that ends in `.loom` gives a compiled file, one that ends in `.json` a
        `tokenizer.json`, and a folder is read back with the same settings by `load` and by
        transformers' `AutoTokenizer`.

        >>> enc.save("bert.loom")
        >>> tokenloom.load("bert.loom").count("red fox")
        2
        """
        self._runtime.save(path)

    def __repr__(self) -> str:
        lines = [f"tokenize={self._runtime.describe()}"]
        lines += [f"{n}={stage_name(s)}" for n, s in self._stages._asdict().items()]
        lines[:2] = lines[1::-1]  # In the order that they run.
        return "TextEncoder(\n" + "".join(f"    {line},\n" for line in lines) + ")"

    def __reduce__(self) -> tuple[type["TextEncoder"], tuple[Runtime, Stages]]:
        return TextEncoder, (self._runtime, self._stages)

    def __deepcopy__(self, memo: object) -> "TextEncoder":
        return self


def _sampling_backend(runtime: Runtime, sampling: Sampling) -> Backend:
    from tokenloom._runtime.sampling_backend import sampling_backend

    return sampling_backend(runtime, sampling)


def check_encoder(enc: object) -> None:
    if not isinstance(enc, TextEncoder):
        raise TypeError(f"expected an encoder, not {type(enc).__name__}; pass it to tokenloom.load")


def runtime_of(enc: TextEncoder) -> Runtime:
    """The only way to an encoder's runtime from outside this package."""
    check_encoder(enc)
    return enc._runtime
