"""The fast form of `_encode_plus`, through which every kind of encoding call passes."""

from typing import Any

from tokenloom.compat.transformers._encodings import Call, Encodings
from tokenloom.compat.transformers._engine import Engine
from tokenloom.compat.transformers._original import (
    PaddingStrategy,
    TruncationStrategy,
)
from tokenloom.compat.transformers._plans import PlanKey, plan_for
from tokenloom.compat.transformers._samples import read_samples
from tokenloom.compat.transformers._tables import batch_encoding


def encode(
    tokenizer: Any,
    engine: Engine,
    text: Any,
    text_pair: Any,
    add_special_tokens: bool = True,
    padding_strategy: Any = PaddingStrategy.DO_NOT_PAD,
    truncation_strategy: Any = TruncationStrategy.DO_NOT_TRUNCATE,
    max_length: int | None = None,
    stride: int = 0,
    is_split_into_words: bool = False,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_tensors: Any = None,
    return_token_type_ids: bool | None = None,
    return_attention_mask: bool | None = None,
    return_overflowing_tokens: bool = False,
    return_special_tokens_mask: bool = False,
    return_offsets_mapping: bool = False,
    return_length: bool = False,
    verbose: bool = True,
    split_special_tokens: bool | None = None,
    **others: Any,
) -> Any:
    """None leaves the call to the original, whose errors are part of its behaviour too."""
    if split_special_tokens is None:
        split_special_tokens = tokenizer.split_special_tokens
    if return_token_type_ids is None:
        return_token_type_ids = "token_type_ids" in tokenizer.model_input_names
    if return_attention_mask is None:
        return_attention_mask = "attention_mask" in tokenizer.model_input_names
    samples = read_samples(text, text_pair, is_split_into_words)
    switches = {type(add_special_tokens), type(is_split_into_words), type(split_special_tokens)}
    if samples is None or switches != {bool} or others.get("sanitize_control_tokens"):
        return None

    backend = tokenizer._tokenizer
    try:
        # The original checks these options, and leaves them in the backend, from where they are
        # saved (test_saved_files_are_the_same).
        tokenizer.set_truncation_and_padding(
            padding_strategy=padding_strategy,
            truncation_strategy=truncation_strategy,
            max_length=max_length,
            stride=stride,
            pad_to_multiple_of=pad_to_multiple_of,
            padding_side=padding_side,
        )
        if backend.encode_special_tokens != split_special_tokens:
            backend.encode_special_tokens = split_special_tokens
        # They are not read back from there, where another thread may have changed them.
        truncation = padding = None
        if truncation_strategy != TruncationStrategy.DO_NOT_TRUNCATE:
            truncation = (max_length, stride, truncation_strategy.value, tokenizer.truncation_side)
        if padding_strategy != PaddingStrategy.DO_NOT_PAD:
            length = max_length if padding_strategy == PaddingStrategy.MAX_LENGTH else None
            side = tokenizer.padding_side if padding_side is None else padding_side
            pad_token = tokenizer.pad_token
            pad_id = tokenizer.convert_tokens_to_ids(pad_token)
            padding = (
                length,
                pad_to_multiple_of,
                side,
                pad_token,
                pad_id,
                tokenizer.pad_token_type_id,
            )
        key = PlanKey(
            truncation,
            padding,
            len(samples.columns),
            add_special_tokens,
            is_split_into_words,
            split_special_tokens,
            bool(return_overflowing_tokens),
            bool(return_token_type_ids),
            bool(return_attention_mask),
        )
        processing = engine.processing(backend.post_processor)
        if (plan := plan_for(key, processing)) is None:
            return None
        call = Call(engine, processing, plan, samples)
        if return_offsets_mapping and not call.has_original_offsets:
            return None
        table = call.run(align=bool(return_special_tokens_mask or return_offsets_mapping))
    except (TypeError, ValueError):
        return None
    if plan.fixed_width not in (None, table.width):
        return None

    columns = {"input_ids": table.inputs["input_ids"]}
    if return_token_type_ids:
        columns["token_type_ids"] = table.inputs["token_type_ids"]
    if return_attention_mask:
        columns["attention_mask"] = table.attention_mask()
    if return_special_tokens_mask:
        columns["special_tokens_mask"] = table.rows.special_tokens_mask
    if return_offsets_mapping:
        columns["offset_mapping"] = table.rows.offsets
    by_row = {"length": table.lengths()} if return_length else {}
    if return_overflowing_tokens:
        by_row["overflow_to_sample_mapping"] = table.rows.source_rows
    if max_length is None and (longest := table.longest()) > tokenizer.model_max_length:
        tokenizer._eventual_warn_about_too_long_sequence(range(longest), max_length, verbose)

    data = table.export(columns, return_tensors) | {k: v.tolist() for k, v in by_row.items()}
    if not samples.is_batched and return_tensors is None and not return_overflowing_tokens:
        data |= {name: data[name][0] for name in columns}
    encoded = batch_encoding(data, Encodings(call, len(table)), len(samples.columns))
    if return_tensors is not None and (by_row or not table.exports_tensors(return_tensors)):
        encoded.convert_to_tensors(return_tensors)
    return encoded
