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
class Pad(**{add_special_tokens, max_length, overlap, padding, padding_side, return_tensors,
        round_to, truncation, truncation_side})
    .__call__(tokens)
    .add_special_tokens = True
    .max_length = None
    .overlap = None
    .padding = 'longest'
    .padding_side = None
    .return_tensors = None
    .round_to = None
    .truncation = None
    .truncation_side = None
class TextEncoder
    .__call__(texts, pairs=None, **{add_special_tokens, align, is_split_into_words, max_length,
        max_target_length, overlap, padding, padding_side, return_tensors, round_to,
        split_special_tokens, targets, truncation, truncation_side})
    .add_tokens(tokens, *, special=False, role=None, normalized=None, single_word=False,
        lstrip=False, rstrip=False)
    .chat(conversations, **{add_generation_prompt, documents, labels, max_length, overlap, padding,
        padding_side, return_tensors, round_to, tools, truncation, truncation_side, variables})
    .chunk(texts, max_tokens, *, overlap=0, **{add_special_tokens, split_special_tokens})
    .count(texts, **{add_special_tokens, split_special_tokens})
    .decode_text(ids, *, skip_special_tokens=False)
    .decode_tokens(ids, *, skip_special_tokens=False)
    .model_max_length
    .replace(**stages)
    .save(path)
    .stages
    .stream(*, skip_special_tokens=False)
    .tokenize(texts, pairs=None, **{add_special_tokens, align, is_split_into_words, max_length,
        overlap, split_special_tokens, truncation, truncation_side})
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
        max_num_strings=100, max_num_chars=100000, max_rows_tensor=500)
[tokenloom.compat.transformers]
wrap(tokenizer)
[tokenloom.corpus]
class BatchTokenizer(enc, *, column='text', output_column='input_ids', add_special_tokens=False,
        append_eos=False, split_special_tokens=True)
    .__call__(batch)
class Shards(folder, *, verify=False)
    .__getitem__
    .__len__
    .lengths
    .manifest
shard(enc, files, out, *, format='megatron', shard_size='256MB', add_special_tokens=False,
        append_eos=False, split_special_tokens=True, pack=None, keep=(), column=None,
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
    .set_epoch(epoch)
class Collator(enc, *, padding='longest', max_length=None, round_to=None, padding_side=None,
        return_tensors=None, causal=False, pad_values=None, per_row=())
    .__call__(rows)
class MaskedLM(enc, *, rate=0.15, whole_word=False, segmenter='rjieba', spans=None,
        max_predictions=None, mask_share=0.8, random_share=0.1, seed=0, is_split_into_words=False,
        split_special_tokens=False, **{add_special_tokens, max_length, overlap, padding,
        padding_side, return_tensors, round_to, truncation, truncation_side})
    .__call__(examples, pairs=None)
    .set_epoch(epoch)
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
    .set_epoch(epoch)
answer_positions(enc, windows, spans, *, segment)
best_answers(enc, windows, start_logits, end_logits, passages, *, segment, max_answer_length=30)
causal_labels(batch)
token_labels(rows, word_labels, *, subwords='ignore', segment=0)
[results]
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
"""

# `!` marks a required option, `=` a default and `*` the options for reading files. Every command
# also has those for loading.
COMMANDS = """
tokenloom --version=False
loading: --revision --filename --lowercase/--no-lowercase --model-type --pattern --eos-token
        --mask-token --unk-token --threads
*: --column --encoding --delimiter --quotes/--no-quotes
        --input-format{text,whole,jsonl,csv,tsv,parquet,arrow}
encode MODEL [FILE...] --add-special-tokens/--no-add-special-tokens=True --max-length --align=False
        --split-special-tokens/--no-split-special-tokens *
decode MODEL [FILE...] --skip-special-tokens=False --format{text,jsonl}=text --encoding=utf-8
count MODEL [FILE...] --per-document=False --add-special-tokens/--no-add-special-tokens=False
        --split-special-tokens/--no-split-special-tokens *
chunk MODEL [FILE...] --max-tokens! --overlap=0 --add-special-tokens/--no-add-special-tokens=False
        --split-special-tokens/--no-split-special-tokens *
show MODEL TEXT --add-special-tokens/--no-add-special-tokens=True
info MODEL
compile MODEL --out/-o!
verify MODEL [FILE...] *
stats MODEL [FILE...] --max-length --batch-size=32 --max-tokens --round-to --pair-column *
shard MODEL FILE... --out/-o! --format{megatron,parquet}=megatron --shard-size=256MB
        --add-special-tokens/--no-add-special-tokens=False --append-eos=False
        --split-special-tokens/--no-split-special-tokens=True --pack --keep --skip-bad-rows=False
        --engine{local,ray}=local --ray-address --rank --world-size *
pretraining-data MODEL [FILE...] --out/-o! --max-length=128
        --pairs{next-sentence,sentence-order}=next-sentence --short-rate=0.1 --dupe-factor=5
        --seed=0 --line-documents=False --rate=0.15 --max-predictions --whole-word=False
        --segmenter{rjieba,spaces,none}=rjieba --spans *
"""

# Users are handed these, but never make one.
RESULTS = [LoadedVocabulary, OneHot, Rows, Stages, Stream]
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
                yield from described(name, value)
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
    assert (loom.FORMAT_VERSION, _manifest.HEADING["version"], job.FORMAT_VERSION) == (2, 1, 1)
