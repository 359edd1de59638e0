"""Builds each tokenizer class of transformers on a small vocabulary, and observes what it does.

`observe_all` gives the table that scripts/generate_classes.py stores in the package.
"""

import functools
import inspect
import itertools
import json
import re
from importlib import import_module
from pathlib import Path

import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers.models.auto import tokenization_auto as auto
from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

from tokenloom._spec.settings import ROLES

# Two languages of each translation model, neither of them its default.
LANGUAGE_PAIRS = {
    "MBart": ("fr_XX", "de_DE"),
    "MBart50": ("fr_XX", "de_DE"),
    "Nllb": ("fra_Latn", "deu_Latn"),
    "SeamlessM4T": ("__deu__", "__spa__"),
}
_WHISPER_MARKS = ["startoftranscript", *LANGUAGES, "translate", "transcribe", "startofprev"]
_OWN_SPECIAL_TOKENS = {
    "Nllb": ["eng_Latn", *LANGUAGE_PAIRS["Nllb"]],
    "SeamlessM4T": ["__eng__", "__fra__", *LANGUAGE_PAIRS["SeamlessM4T"]],
    "Whisper": [f"<|{mark}|>" for mark in (*_WHISPER_MARKS, "notimestamps")],
}
TIMESTAMPS = ["<|0.00|>", "<|1.50|>"]
_ARGUMENTS = {"MarkupLM": {"tags_dict": {"html": 0}}}
_LETTERS = [*"abcdefghijklmnopqrstuvwxyzRF.,!?'\"0123é\u0301中文"]
_WORDS = ["red", "fox", "ox"]
# Settings that some class takes without naming them in its signature.
_COMMON_FLAGS = ["add_prefix_space", "do_lower_case", "legacy", "trim_offsets"]


def short_name(name):
    return name.removesuffix("Fast").removesuffix("Tokenizer")


@functools.cache
def all_classes():
    """Every class that a model defines, by its name without "Tokenizer".

    One without a `tokenizers` backend is None, as it may need other packages even to be imported.
    """
    found = {"TokenizersBackend": transformers.TokenizersBackend}
    for path in sorted(Path(transformers.__file__).parent.glob("models/*/tokenization_*.py")):
        for name, bases in re.findall(r"(?m)^class (\w+)\((.*)\):", path.read_text("utf-8")):
            if re.search(r"\b(PreTrainedTokenizer|PythonBackend|SentencePieceBackend)\b", bases):
                found.setdefault(short_name(name), None)
            elif re.search("Tokenizer", bases):
                module = import_module(f"transformers.models.{path.parent.name}.{path.stem}")
                found.setdefault(short_name(name), getattr(module, name))
    return found


def runs_in_python(name):
    """Whether Python code takes part in splitting the text, so that no tokenizer.json holds it."""
    cls = all_classes()[name]
    return cls is None or "PreTokenizer.custom(" in Path(inspect.getfile(cls)).read_text("utf-8")


def _is_generic(cls):
    return cls.__init__ is transformers.TokenizersBackend.__init__


def build(name, **settings):
    cls, arguments = all_classes()[name], _ARGUMENTS.get(name, {}) | settings
    if _is_generic(cls):
        backend = build("Albert").backend_tokenizer
        return cls(tokenizer_object=backend, pad_token="<pad>", **arguments)
    tokenizer = cls(**_vocabulary(name), **arguments)
    if name in _OWN_SPECIAL_TOKENS:
        tokenizer.add_special_tokens({"extra_special_tokens": _OWN_SPECIAL_TOKENS[name]})
    if name == "Whisper":
        tokenizer.add_tokens(TIMESTAMPS)
    return tokenizer


@functools.cache
def _own_tokens(name):
    """The kind of model, and the tokens that the class has when it is given no vocabulary."""
    least = {"vocab": [("<pad>", 0.0), ("<unk>", 0.0)]} if name == "Pegasus" else {}
    empty = all_classes()[name](**_ARGUMENTS.get(name, {}), **least)
    ids = empty.get_vocab()
    tokens = [
        *sorted(ids, key=lambda token: (ids[token], token)),
        *_OWN_SPECIAL_TOKENS.get(name, ()),
    ]
    return type(empty.backend_tokenizer.model).__name__, tokens


def _vocabulary(name):
    """It has every spelling of a word: with `Ġ`, `▁`, `##` and `</w>`."""
    kind, own = _own_tokens(name)
    if name == "Esmc":  # Its amino acids are built in.
        return {}
    if kind == "WordPiece":
        return {"vocab": _numbered([*own, *_LETTERS, *_WORDS, *(f"##{c}" for c in _LETTERS)])}
    if kind == "Unigram":
        unused = [f"<unused{place}>" for place in range(len(own), 110)]  # Some ids are built in.
        words = [*_WORDS, *(f"▁{word}" for word in _WORDS)]
        pieces = dict.fromkeys([*own, *unused, "▁", *_LETTERS, *words])
        scores = [0.0 if piece in own else -1 - place / 256 for place, piece in enumerate(pieces)]
        return {"vocab": list(zip(pieces, scores, strict=True))}
    letters = [*sorted(ByteLevel.alphabet()), "▁", *_LETTERS]
    merges = [("r", "e"), ("re", "d"), ("o", "x"), ("f", "ox"), ("o", "x</w>"), ("re", "d</w>")]
    merges += [(space, word) for space in "Ġ▁" for word in _WORDS]
    fallback = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = [*own, *letters, *(f"{c}</w>" for c in letters), *fallback, *map("".join, merges)]
    return {"vocab": _numbered(pieces), "merges": merges}


def _numbered(pieces):
    return {piece: place for place, piece in enumerate(dict.fromkeys(pieces))}


def flags_of(name):
    """The settings of the class that are true or false."""
    flags = set(_COMMON_FLAGS)
    for cls in all_classes()[name].__mro__:
        for each in inspect.signature(cls.__init__).parameters.values():
            if isinstance(each.default, bool) or re.match(r"bool\b", str(each.annotation)):
                flags.add(each.name)
    # Loading drops the first two when there is a tokenizer.json. The third changes CodeGen's class.
    return sorted(flags - {"add_bos_token", "add_eos_token", "return_token_type_ids"})


def _pipeline(tokenizer):
    backend = tokenizer.backend_tokenizer
    steps = (backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder)
    return [step and step.__getstate__().decode() for step in steps]


def observe(name):
    """What the class does that no file says. Whatever is usual is left out."""
    if runs_in_python(name):
        return {"runs_in_python": True}
    tokenizer = build(name)
    named = {} if _is_generic(type(tokenizer)) else tokenizer.special_tokens_map
    pipelines = {
        flag: [_pipeline(build(name, **{flag: value})) for value in (False, True)]
        for flag in flags_of(name)
    }
    schemes = [
        re.findall(r'"prepend_scheme":"(\w+)"', pre_tokenizer or "")
        for _, pre_tokenizer, _, _ in pipelines["add_prefix_space"]
    ]
    rebuilds = "__init__" in vars(type(tokenizer))  # Any other class takes the file as it is.
    entry = {
        "roles": {role: named[f"{role}_token"] for role in ROLES if f"{role}_token" in named},
        "has_type_ids": "token_type_ids" in tokenizer.model_input_names,
        "omits_attention_mask": "attention_mask" not in tokenizer.model_input_names,
        "padding_side": tokenizer.padding_side if tokenizer.padding_side == "left" else None,
        "pad_type_id": tokenizer.pad_token_type_id,
        "model_max_length": tokenizer.model_max_length < 1e9 and tokenizer.model_max_length,
        "clean_up_spaces": tokenizer.clean_up_tokenization_spaces,
        "flags": [flag for flag, (off, on) in pipelines.items() if rebuilds and off != on],
        "prefix_schemes": schemes[0] + schemes[1] if schemes[0] != schemes[1] else None,
        "prefix_moves_offsets": len({each[2] for each in pipelines["add_prefix_space"]}) > 1,
        "decoding_rule": _decoding_rule(tokenizer),
        "languages": hasattr(tokenizer, "_switch_to_target_mode") and _languages(name),
    }
    return {key: value for key, value in entry.items() if value}


def _decoding_rule(tokenizer):
    backend = tokenizer.backend_tokenizer
    ids = backend.encode(f"ox {TIMESTAMPS[0]}", add_special_tokens=False).ids
    plain, text = type(backend).decode(backend, ids, False), tokenizer.decode(ids)
    if "</w>" in plain and "</w>" not in text:
        return "word_ends"
    return "timestamps" if TIMESTAMPS[0] in plain and TIMESTAMPS[0] not in text else None


def _languages(name):
    source, target = LANGUAGE_PAIRS[name]
    tokenizer, default = build(name, src_lang=source, tgt_lang=target), build(name)

    def template(ids, language):
        names = {tokenizer.eos_token: "eos", language: "language"}
        parts = (names.get(token, "A") for token in tokenizer.convert_ids_to_tokens(ids))
        return " ".join(part for part, _ in itertools.groupby(parts))

    encoded = tokenizer("red", text_target="red")
    return {
        "source": default.src_lang,
        "target": default.tgt_lang,
        "source_template": template(encoded["input_ids"], source),
        "target_template": template(encoded["labels"], target),
    }


def observe_all():
    classes = all_classes()
    by_class = {cls: name for name, cls in classes.items()}
    exported = [name for name in dir(transformers) if re.search("Tokenizer(Fast)?$", name)]
    others = [name for name in exported if short_name(name) not in classes]
    aliases = {short_name(name): by_class.get(getattr(transformers, name)) for name in others}
    types = {}
    for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items()):
        if name:  # Mistral's class needs mistral-common, and the generic one stands in for it.
            name = short_name(name.replace("MistralCommonBackend", "TokenizersBackend"))
            types.setdefault(aliases.get(name) or name, []).append(model_type)
    return {
        "transformers": transformers.__version__,
        "classes": {name: observe(name) for name in sorted(classes)},
        "aliases": {a: name for a, name in sorted(aliases.items()) if name},
        "model_types": {name: " ".join(types[name]) for name in sorted(types)},
        "types_that_overrule_the_class": sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS),
        "whisper_languages": dict(sorted(TO_LANGUAGE_CODE.items())),
    }


def as_text(table):
    """JSON with a line for each class, so that a change is easy to read."""
    dumps = functools.partial(json.dumps, ensure_ascii=False)
    sections = []
    for key, value in table.items():
        text = dumps(value)
        if key in ("classes", "model_types"):
            lines = ",\n".join(f"  {dumps(name)}: {dumps(entry)}" for name, entry in value.items())
            text = f"{{\n{lines}\n }}"
        sections.append(f" {dumps(key)}: {text}")
    return "{\n" + ",\n".join(sections) + "\n}\n"
