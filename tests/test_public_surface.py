"""The record of everything public: names, signatures, defaults, commands and format versions.

A line may be added here, and a new option may join one. Nothing is ever removed or changed.
"""

import importlib
import inspect
import typing
from pathlib import Path

import pytest
from typer.main import get_command

import tokenloom
from tokenloom._arrays.one_hot import OneHot
from tokenloom._cli import app
from tokenloom._encoder.stages import Stages
from tokenloom._formats import loom
from tokenloom._runtime.stream import Stream
from tokenloom.compat.cudf._rows import Rows
from tokenloom.compat.cudf._vocabulary import LoadedVocabulary
from tokenloom.corpus import _manifest
from tokenloom.training._pretraining import job
from tokenloom.vocabulary._measures import DrawnText, Measures, SplitWord
from tokenloom.vocabulary._report import Comparison

# An entry that starts with a dot is a member of the class above it. A deeper line continues the
# one before. `**{a, b}` is a set of keywords, whose defaults are `Pad`'s, or else off or None.
NAMES = """
[tokenloom]
class Batch: dict
    .copy()
    .lengths
    .offsets
    .sequence_ids
    .source_rows
    .special_tokens_mask
    .to(device, **options)
    .word_ids
class Chunk(text, start, end, count)
    .count
    .end
    .start
    .text
class FormatError: ValueError
    .file
    .line
    .option
    .row
class Pad(**{add_special_tokens, append_eos, max_length, overlap, padding, padding_side,
        return_tensors, round_to, truncation, truncation_side})
    .__call__(tokens)
    .add_special_tokens = True
    .append_eos = False
    .max_length = None
    .overlap = None
    .padding = 'longest'
    .padding_side = None
    .return_tensors = None
    .round_to = None
    .truncation = None
    .truncation_side = None
class Sampling(*, dropout=None, alpha=None, seed=0)
    .alpha = None
    .dropout = None
    .seed = 0
class TextEncoder
    .__call__(texts, pairs=None, **{add_special_tokens, align, append_eos, is_split_into_words,
        max_length, max_target_length, overlap, padding, padding_side, return_tensors, round_to,
        sampling, split_special_tokens, targets, truncation, truncation_side})
    .add_tokens(tokens, *, special=False, role=None, normalized=None, single_word=False,
        lstrip=False, rstrip=False)
    .chat(conversations, **{add_generation_prompt, allowed_special, continue_final_message,
        documents, labels, max_length, overlap, padding, padding_side, return_tensors, round_to,
        tools, truncation, truncation_side, variables})
    .chunk(texts, max_tokens, *, overlap=0, **{add_special_tokens, split_special_tokens})
    .count(texts, **{add_special_tokens, split_special_tokens})
    .decode_bytes(ids, *, skip_special_tokens=False, skip_unknown_ids=False)
    .decode_text(ids, *, skip_special_tokens=False, skip_unknown_ids=False)
    .decode_tokens(ids, *, skip_special_tokens=False, skip_unknown_ids=False)
    .model_max_length
    .render_chat(conversations, **{add_generation_prompt, continue_final_message, documents, tools,
        variables})
    .replace(**stages)
    .save(path)
    .stages
    .stream(*, prompt=None, stop=None, skip_special_tokens=False, skip_unknown_ids=False)
    .tokenize(texts, pairs=None, **{add_special_tokens, align, append_eos, is_split_into_words,
        max_length, overlap, sampling, split_special_tokens, truncation, truncation_side})
    .tokenize_chat(conversations, **{add_generation_prompt, allowed_special, continue_final_message,
        documents, labels, max_length, overlap, tools, truncation, truncation_side, variables})
    .truncate(texts, max_tokens, *, side='right', **{add_special_tokens, split_special_tokens})
    .vocab
class Texts
    .__len__
    .to_list()
class Tokens(ids=(), row_splits=(0,))
    .__getitem__
    .__getitems__
    .__iter__
    .__len__
    .ids
    .labels
    .lengths
    .offsets
    .row_splits
    .segment(index)
    .sequence_ids
    .source_rows
    .special_tokens_mask
    .to_list()
    .type_ids
    .word_ids
class UnsupportedError: ValueError
    .file
    .line
    .option
    .row
class Vocabulary
    .__contains__
    .__len__
    .bos_id
    .cls_id
    .eos_id
    .id_to_token(token_id)
    .mask_id
    .pad_id
    .sep_id
    .special_ids
    .special_tokens
    .to_dict()
    .token_bytes()
    .token_to_id(token)
    .unk_id
from_words(words, split=None, *, bos_token='<s>', eos_token='</s>', unk_token='<unk>',
        pad_token='<pad>')
load(source, *, threads=None, device='cpu', **{add_prefix_space, bos_token, chat_template,
        cls_token, eos_token, filename, lowercase, mask_token, model_inputs, model_max_length,
        model_type, pad_token, padding_side, pattern, revision, sentencepiece_ids, sep_token,
        source_language, special_tokens, target_language, truncation_side, unk_token})
one_hot(batch, depth=None, *, dense=False)
[tokenloom.compat]
[tokenloom.compat.cudf]
class SubwordTokenizer(hash_file, max_length=64, stride=None, do_lower=None, do_truncate=False,
        max_rows_tensor=500, *, do_lower_case=None, padding='longest')
    .__call__(text, max_length, max_num_rows=None, add_special_tokens=True, padding='max_length',
        truncation=False, stride=0, return_tensors='cp', return_token_type_ids=False)
    .decode(tokens, masks=None, *, skip_special_tokens=True)
    .encode(series, *, padding=None)
hash_vocab(vocab_path, output_path, unk_tok='[UNK]', first_token='[CLS]', sep_token='[SEP]')
load_vocabulary_file(path)
subword_tokenize(series, hash_file, max_length=64, stride=None, do_lower=True, do_truncate=False,
        max_num_strings=100, max_num_chars=100000, max_rows_tensor=500, *, padding='max_length')
[tokenloom.compat.tiktoken]
class Encoding(name, *, pat_str, mergeable_ranks, special_tokens, explicit_n_vocab=None)
    .decode(tokens, errors='replace')
    .decode_batch(batch, *, errors='replace', num_threads=8)
    .decode_bytes(tokens)
    .decode_bytes_batch(batch, *, num_threads=8)
    .decode_single_token_bytes(token)
    .decode_tokens_bytes(tokens)
    .decode_with_offsets(tokens)
    .encode(text, *, allowed_special=frozenset(), disallowed_special='all')
    .encode_batch(text, *, num_threads=8, allowed_special=frozenset(), disallowed_special='all')
    .encode_ordinary(text)
    .encode_ordinary_batch(text, *, num_threads=8)
    .encode_single_token(text_or_bytes)
    .encode_to_numpy(text, *, allowed_special=frozenset(), disallowed_special='all')
    .encode_with_unstable(text, *, allowed_special=frozenset(), disallowed_special='all')
    .eot_token
    .is_special_token(token)
    .max_token_value
    .n_vocab
    .name
    .special_tokens_set
    .token_byte_values()
encoding_for_model(model_name)
encoding_name_for_model(model_name)
get_encoding(encoding_name)
list_encoding_names()
[tokenloom.compat.tiktoken.core]
Encoding, as above
[tokenloom.compat.tiktoken.load]
data_gym_to_mergeable_bpe_ranks(vocab_bpe_file, encoder_json_file, vocab_bpe_hash=None,
        encoder_json_hash=None, clobber_one_byte_tokens=False)
dump_tiktoken_bpe(bpe_ranks, tiktoken_bpe_file)
load_tiktoken_bpe(tiktoken_bpe_file, expected_hash=None)
[tokenloom.compat.tiktoken.model]
MODEL_PREFIX_TO_ENCODING: dict
MODEL_TO_ENCODING: dict
encoding_for_model, as above
encoding_name_for_model, as above
[tokenloom.compat.transformers]
wrap(tokenizer)
[tokenloom.corpus]
class BatchTokenizer(enc, *, column='text', output_column='input_ids', add_special_tokens=False,
        append_eos=False, split_special_tokens=True)
    .__call__(batch)
class Shards(folder, *, columns=None, verify=False)
    .__getitem__
    .__len__
    .lengths
    .manifest
shard(enc, files, out, *, format='megatron', shard_size='256MB', add_special_tokens=False,
        append_eos=False, split_special_tokens=True, chat=False, variables=None,
        allowed_special=(), pack=None, keep=(), column=None,
        encoding='utf-8', delimiter=None, quotes=None, input_format=None, skip_bad_rows=False,
        engine='local', ray_address=None, rank=None, world_size=None, progress=None)
[tokenloom.training]
class Answer(text, start, end, score, no_answer_score)
    .end
    .no_answer_score
    .score
    .start
    .text
class BucketSampler(lengths, *, batch_size, buckets=10, round_to=None, shuffle=True, seed=0, rank=0,
        world_size=1, drop_last=False)
    .__iter__
    .__len__
    .bucket_widths
    .padding_waste
    .sampler
    .set_epoch(epoch)
class Collator(enc, *, padding='longest', max_length=None, round_to=None, padding_side=None,
        return_tensors=None, causal=False, pad_values=None, per_row=())
    .__call__(rows)
class Entity(text, start, end, label, score)
    .end
    .label
    .score
    .start
    .text
class MaskedLM(enc, *, rate=0.15, whole_word=False, segmenter='rjieba', spans=None,
        max_predictions=None, mask_share=0.8, random_share=0.1, draw_per_word=False, seed=0,
        is_split_into_words=False, split_special_tokens=False, **{add_special_tokens, max_length,
        overlap, padding, padding_side, return_tensors, round_to, truncation, truncation_side})
    .__call__(examples, pairs=None)
    .set_epoch(epoch)
class Mixture(sets, *, weights=None, length, rows=None, seed=0)
    .__getitem__
    .__len__
    .lengths
    .passes
    .spans(index)
class PackedCollator(enc, *, causal=True, block_mask=False, round_to=None, first_position=None,
        pad_values=None, return_tensors=None)
    .__call__(rows)
class Packing(rows, *, max_length, seed=0)
    .__getitem__
    .__len__
    .fill
    .spans(index)
class TokenBudgetSampler(lengths, *, max_tokens, max_rows=None, round_to=None, shuffle=True, seed=0,
        rank=0, world_size=1, drop_last=False)
    .__iter__
    .__len__
    .padding_waste
    .sampler
    .set_epoch(epoch)
class Windows(rows, *, max_length, overlap=0)
    .__getitem__
    .__len__
    .lengths
    .span(index)
answer_positions(enc, windows, spans, *, segment)
best_answers(enc, windows, start_logits, end_logits, passages, *, segment, max_answer_length=30)
best_entities(rows, logits, texts, *, tags, by_token=False, segment=0)
causal_labels(batch)
entity_labels(rows, entities, texts, *, tags, by_token=False, segment=0)
token_labels(rows, word_labels, *, tags=None, subwords='ignore', segment=0)
[tokenloom.vocabulary]
adapt_embeddings(table, old, new)
compare(encoders, texts=None, *, by=None, sample=None, **{column, delimiter, encoding, files,
        input_format, progress, quotes, skip_bad_rows})
extend(enc, texts=None, *, new_tokens, scripts=(), min_frequency=1, max_token_length=None,
        **{column, delimiter, encoding, engine, files, input_format, progress, quotes, ray_address,
        skip_bad_rows})
prune(enc, texts=None, *, vocab_size=None, **{column, delimiter, encoding, files, input_format,
        progress, quotes, skip_bad_rows})
train(texts=None, *, vocab_size, like=None, model=None, byte_fallback=False, special_tokens=(),
        min_frequency=1, max_token_length=None, limit_alphabet=None, threads=None, **{column,
        delimiter, encoding, engine, files, input_format, progress, quotes, ray_address,
        skip_bad_rows})
[results]
class Comparison
    .rows
    .save(path)
    .to_dict()
class DrawnText
    .is_unknown
    .text
    .tokens
class Measures
    .bytes
    .bytes_per_token
    .encoder
    .fallback_rate
    .fallback_tokens
    .group
    .sample
    .tokens
    .tokens_per_word
    .unknown_characters
    .unknown_rate
    .unknown_tokens
    .unused_tokens
    .vocab_size
    .words
    .worst_words
class SplitWord
    .occurrences
    .tokens
    .word
class LoadedVocabulary
class OneHot
    .__array__
    .__getitem__
    .__len__
    .__matmul__
    .dense(dtype=<class 'numpy.float32'>)
    .depth
    .indices
    .shape
class Rows
    .masks
    .metadata
    .tokens
class Stages
    .annotate
    .decode
    .onehot
    .process
    .textprocess
class Stream
    .flush()
    .push(token_id)
    .stopped
"""

# `!` marks a required option, `=` a default and `*` the options for reading files. Every command
# also has those for loading.
COMMANDS = """
tokenloom --version=False
loading: --revision --filename --lowercase/--no-lowercase --model-type --pattern --eos-token
        --mask-token --unk-token --chat-template --threads
*: --column --encoding --delimiter --quotes/--no-quotes
        --input-format{text,whole,jsonl,csv,tsv,parquet,arrow}
encode MODEL [FILE...] --add-special-tokens/--no-add-special-tokens=True --max-length --align=False
        --split-special-tokens/--no-split-special-tokens *
decode MODEL [FILE...] --skip-special-tokens=False --skip-unknown-ids=False
        --format{text,jsonl}=text --encoding=utf-8
count MODEL [FILE...] --per-document=False --add-special-tokens/--no-add-special-tokens=False
        --split-special-tokens/--no-split-special-tokens *
chunk MODEL [FILE...] --max-tokens! --overlap=0 --add-special-tokens/--no-add-special-tokens=False
        --split-special-tokens/--no-split-special-tokens *
show MODEL [TEXT] [PAIR] --file --shards --row --chat=False --also --table/--no-table --full=False
        --add-special-tokens/--no-add-special-tokens=True *
info MODEL
compile MODEL --out/-o!
verify MODEL [FILE...] *
stats MODEL [FILE...] --max-length --batch-size=32 --max-tokens --round-to --pair-column *
shard MODEL FILE... --out/-o! --format{megatron,parquet}=megatron --shard-size=256MB
        --add-special-tokens/--no-add-special-tokens=False --append-eos=False
        --split-special-tokens/--no-split-special-tokens=True --pack --keep --skip-bad-rows=False
        --chat=False --variables --allowed-special
        --engine{local,ray}=local --ray-address --rank --world-size *
pretraining-data MODEL [FILE...] --out/-o! --max-length=128
        --pairs{next-sentence,sentence-order}=next-sentence --short-rate=0.1 --dupe-factor=5
        --seed=0 --line-documents=False --rate=0.15 --max-predictions --whole-word=False
        --draw-per-word=False --segmenter=rjieba --spans *
train [FILE...] --out/-o! --vocab-size! --like --model{bpe,wordpiece,unigram,words}
        --byte-fallback=False --special-token --min-frequency=1 --max-token-length --limit-alphabet
        --skip-bad-rows=False --engine{local,ray}=local --ray-address *
extend MODEL [FILE...] --out/-o! --new-tokens! --scripts --min-frequency=1 --max-token-length
        --skip-bad-rows=False --engine{local,ray}=local --ray-address *
compare MODEL... --on! --by --out/-o --sample --skip-bad-rows=False *
"""

# Users are handed these, but never make one.
RESULTS = [Comparison, DrawnText, Measures, SplitWord]
RESULTS += [LoadedVocabulary, OneHot, Rows, Stages, Stream]
NOT_CONSTRUCTED = [*RESULTS, tokenloom.TextEncoder, tokenloom.Texts, tokenloom.Vocabulary]
OPERATORS = {
    f"__{name}__"
    for name in "array call contains getitem getitems iter len matmul".split()  # noqa: SIM905
}


def public_modules():
    package = Path(tokenloom.__file__).parent
    for file in sorted(package.rglob("*.py")):
        parts = file.relative_to(package.parent).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(part.startswith("_") for part in parts):
            yield ".".join(parts)


def signature(function):
    """Without types. A `**options` that is typed by a TypedDict is spelled out."""
    parameters = inspect.signature(function).parameters.values()
    plain, keywords = [], ""
    for each in parameters:
        if typing.get_origin(each.annotation) is typing.Unpack:
            keywords = ", ".join(sorted(typing.get_args(each.annotation)[0].__annotations__))
        if each.name != "self" and each.annotation is not typing.Never:
            plain.append(each.replace(annotation=each.empty))
    text = str(inspect.Signature(plain))
    return text.replace("**options", f"**{{{keywords}}}") if keywords else text


def members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("tokenloom")]
    names = {name for base in own for name in [*vars(base), *inspect.get_annotations(base)]}
    for name in sorted(name for name in names if name in OPERATORS or not name.startswith("_")):
        member = getattr(kind, name, ...)
        if inspect.isfunction(member) and name not in OPERATORS - {"__call__"}:
            yield f".{name}{signature(member)}"
        elif isinstance(member, str | int | None):
            yield f".{name} = {member!r}"
        else:
            yield f".{name}"


def built_in_base(kind):
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


def described(name, value):
    if isinstance(value, dict):
        return [f"{name}: dict"]
    if not inspect.isclass(value):
        return [name + signature(value)]
    if issubclass(value, dict | Exception):
        heading = f"class {name}: {built_in_base(value).__name__}"
    else:
        heading = f"class {name}" + ("" if value in NOT_CONSTRUCTED else signature(value))
    return [heading, *members(value)]


def public_names():
    for name in sorted(public_modules()):
        module = importlib.import_module(name)
        yield f"[{name}]"
        for name, value in sorted(vars(module).items()):
            if not name.startswith("_") and not inspect.ismodule(value):
                assert name in module.__all__
                is_alias = module.__name__.startswith(f"{getattr(value, '__module__', '')}.")
                yield from [f"{name}, as above"] if is_alias else described(name, value)
    yield "[results]"
    for kind in RESULTS:
        yield from described(kind.__name__, kind)


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return typing.get_args(annotation)
    return next(filter(None, map(choices, typing.get_args(annotation))), ())


def option(parameter, annotation):
    if parameter.param_type_name == "argument":
        return parameter.metavar
    text = "/".join([*parameter.opts, *parameter.secondary_opts])
    if values := choices(annotation):
        text += f"{{{','.join(values)}}}"
    if parameter.required:
        return f"{text}!"
    return text if parameter.default is None else f"{text}={parameter.default}"


def commands():
    group, lines = get_command(app), {}
    for name, command in group.commands.items():
        kinds = inspect.unwrap(command.callback, stop=lambda f: "__signature__" in vars(f))
        sections = {"Loading": [], "Reading files": []}
        own = []
        for each in command.params:
            annotation = inspect.signature(kinds).parameters[each.name].annotation
            sections.get(each.rich_help_panel, own).append(option(each, annotation))
        lines[name] = own, sections["Reading files"], sections["Loading"]
    _, reading, loading = lines["encode"]
    yield " ".join(["tokenloom", *(option(each, bool) for each in group.params)])
    yield " ".join(["loading:", *loading])
    yield " ".join(["*:", *reading])
    for name, (own, reads, loads) in lines.items():
        assert loads == loading
        yield " ".join([name, *own, *(["*"] if reads == reading else reads)])


def entries(record):
    return [line.strip() for line in record.strip().replace("\n        ", " ").splitlines()]


def test_names_and_signatures():
    pytest.importorskip("transformers")  # The drop-in imports it.
    assert list(public_names()) == entries(NAMES)
    assert isinstance(tokenloom.__version__, str)


def test_commands_and_their_options():
    assert list(commands()) == entries(COMMANDS)


def test_format_versions():
    """A new version needs a new fixture beside the old ones; see test_stored_files.py."""
    assert (loom.FORMAT_VERSION, _manifest.VERSIONS[-1], job.FORMAT_VERSION) == (2, 2, 1)
