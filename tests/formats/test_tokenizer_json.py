"""tokenizer.json is read as the reference reads it, and survives being written."""

import copy
import json
import random

import numpy as np
import pytest
from fuzz import json_entries
from support import reference, tokenizer_json
from tokenizers import AddedToken as TheirToken
from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import WordLevel

from tokenloom import FormatError, UnsupportedError
from tokenloom._formats.readers.tokenizer_json import parse, serialize
from tokenloom._formats.readers.tokenizer_json.scores import read_scores, write_scores
from tokenloom._formats.sources import read_source
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.spec import with_added_tokens

WORDS = {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}
BPE = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}
UNIGRAM = {"type": "Unigram", "vocab": [["?", 0], ["a", -1.5]], "unk_id": 0}
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)


def state(tokenizer):
    """All that the reference holds, its scores to the bit."""
    held = json.loads(tokenizer.to_str())
    for affix in ("continuing_subword_prefix", "end_of_word_suffix"):
        held["model"][affix] = held["model"].get(affix) or None
    if held["decoder"] and held["decoder"]["type"] == "ByteLevel":
        held["decoder"] = "ByteLevel"
    return held


def read(**sections):
    return parse(json.dumps({"model": WORDS} | sections), origin="x.json")


def assert_survives(text):
    rewritten = serialize(parse(text, origin="x.json"))
    assert state(Tokenizer.from_str(rewritten)) == state(Tokenizer.from_str(text))


def every_component():
    tokenizer = Tokenizer(WordLevel(WORDS["vocab"], "?"))
    n, p, d = normalizers, pre_tokenizers, decoders
    plain = [n.ByteLevel, n.Lowercase, n.NFC, n.NFD, n.NFKC, n.NFKD, n.Nmt, n.StripAccents]
    tokenizer.normalizer = n.Sequence(
        [
            *(step() for step in plain),
            n.BertNormalizer(False, True, False, True),
            n.Prepend("_"),
            n.Replace(Regex("a+"), "b"),
            n.Strip(False, True),
        ]
    )
    plain = [p.BertPreTokenizer, p.UnicodeScripts, p.Whitespace, p.WhitespaceSplit]
    tokenizer.pre_tokenizer = p.Sequence(
        [
            *(step() for step in plain),
            p.ByteLevel(add_prefix_space=True, use_regex=False),
            p.CharDelimiterSplit("é"),
            p.Digits(True),
            p.FixedLength(3),
            p.Metaspace("_", "first", False),
            p.Punctuation("contiguous"),
            p.Split("-", "merged_with_next", True),
        ]
    )
    two_ids = {"id": "x", "ids": [0, 1], "tokens": ["?", "a"]}
    tokenizer.post_processor = processors.Sequence(
        [
            processors.BertProcessing(("?", 0), ("a", 1)),
            processors.ByteLevel(trim_offsets=False),
            processors.RobertaProcessing(("?", 0), ("a", 1), False, True),
            processors.TemplateProcessing("x $A", "$B:2 x:1 $A", [two_ids]),
        ]
    )
    tokenizer.decoder = d.Sequence(
        [
            d.BPEDecoder("$"),
            d.ByteFallback(),
            d.CTC("p", "/", False),
            d.Fuse(),
            d.Metaspace("_", "never"),
            d.Replace("a", "b"),
            d.Strip(" ", 1, 2),
            d.WordPiece("@@", False),
        ]
    )
    tokenizer.add_tokens([TheirToken("new", lstrip=True), TheirToken("a", single_word=True)])
    return tokenizer


@pytest.mark.parametrize("model", ["bert", "roberta", "t5", "mistral-legacy"])
def test_real_files_survive(model):
    spec = parse(tokenizer_json(model).read_bytes(), origin=model)
    expected = state(reference(model))
    assert state(Tokenizer.from_str(serialize(spec))) == expected
    assert {token.id for token in spec.added_tokens} == {t["id"] for t in expected["added_tokens"]}
    if expected["model"]["type"] == "Unigram":
        scores = [score for _, score in expected["model"]["vocab"]]
        assert spec.model.scores.tolist() == scores
        assert parse(serialize(spec), origin=model).model.scores.tolist() == scores


def test_every_component_survives():
    assert_survives(every_component().to_str())


@pytest.mark.parametrize(
    "sections",
    [
        {"model": {"vocab": WORDS["vocab"], "unk_token": "?"}},
        {"model": {"vocab": BPE["vocab"], "merges": ["#version: 0.2", "a b"], "dropout": None}},
        {"model": {"type": "BPE", "vocab": {"a": 0, " ": 1, "a ": 2}, "merges": [["a", " "]]}},
        {"model": {"vocab": UNIGRAM["vocab"], "unk_id": None}},
        {"normalizer": {"strip_left": True, "strip_right": False}},
        {"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "add_prefix_space": True}},
        {"pre_tokenizer": {"type": "Punctuation"}},
        {"post_processor": {"type": "RobertaProcessing", "sep": ["a", 1], "cls": ["?", 0]}},
        {"decoder": {"prefix": "##", "cleanup": True}},
        {"decoder": {"type": "Sequence", "decoders": []}},
    ],
)
def test_legacy_spellings(sections):
    assert_survives(json.dumps({"model": WORDS} | sections))


def test_scores_have_the_references_bits():
    rng = random.Random(0)
    numbers = ["0", "-0.0", "7", "1e2", "-1.5E-7", "-2.5e+3", "-1e-320", "-0.1e-400", "9" * 25]
    for _ in range(3000):
        fraction = "".join(rng.choices("0123456789", k=rng.randint(1, 24)))
        numbers.append(f"{rng.choice('- ')}{rng.randrange(200)}.{fraction}".strip())
    vocab = ",".join(f'["t{index}",{number}]' for index, number in enumerate(numbers))
    text = f'{{"model":{{"type":"Unigram","vocab":[{vocab}]}}}}'
    expected = [score for _, score in state(Tokenizer.from_str(text))["model"]["vocab"]]
    assert parse(text, origin="x").model.scores.tolist() == expected
    assert expected != [float(number) for number in numbers]
    assert_survives(text)


def test_any_score_is_written_to_within_one_bit():
    scores = -np.random.default_rng(0).uniform(1, 20, 5000)
    again = read_scores(write_scores(scores))
    assert (np.abs(again - scores) <= np.spacing(-scores)).all()
    assert (again != scores).mean() < 0.01


@pytest.mark.parametrize("vocab", [{"?": 0, "a": 1, "b": 2}, {"?": 0, "a": 9, "b": 20}])
@pytest.mark.parametrize("seed", range(10))
def test_added_tokens_take_the_references_ids(vocab, seed):
    rng = random.Random(seed)
    names = ["a", "b", "x", "y", "z", "w", ""]
    entries = [FLAGS | {"id": 60000, "content": name} for name in rng.choices(names, k=4)]
    text = json.dumps({"model": WORDS | {"vocab": vocab}, "added_tokens": entries})
    later = rng.choices(names, k=3)
    theirs = Tokenizer.from_str(text)
    theirs.add_tokens(later)
    spec = parse(text, origin="x")
    spec = with_added_tokens(spec, [AddedToken(id=7, content=name) for name in later])
    saved = Tokenizer.from_str(serialize(spec))
    for name in names:
        assert spec.token_id(name) == theirs.token_to_id(name) == saved.token_to_id(name)


def test_the_scanner_agrees_with_json():
    outcomes = [json_entries.run(random.Random(seed), None) for seed in range(5000)]
    assert min(outcomes.count("read"), outcomes.count("refused")) > 1000


@pytest.mark.parametrize(
    "text",
    [
        '{"model":{"type":"BPE","vocab":{"a":5,"b":1,"a":0,"ab":2},"merges":["a b"]}}',
        '{"model":{"type":"BPE","v\\u006Fcab" :{"a":0,"b":1,"ab":2},"merge\\u0073"\n:["a b"]}}',
        '{"model":{"type":"BPE","vocab":{"vocab":0,"merges":1,"\\"vocab":2},"merges":[]}}',
        '{"model":{"x":{"vocab":{"z":0}},"type":"BPE","merges":[],"vocab":{"":0}}}',
        '{"model":{"type":"BPE","vocab":{"z":0},"vocab":{"a":0},"merges":[]}}',
    ],
    ids=["repeated-token", "escaped-keys", "keys-as-tokens", "elsewhere", "repeated-member"],
)
def test_the_large_members_are_found_as_json_finds_them(text):
    saved = json.loads(serialize(parse(text, origin="x.json")))["model"]
    assert list(saved["vocab"].items()) == list(json.loads(text)["model"]["vocab"].items())
    assert_survives(text)


def nested(depth):
    step = {"type": "NFC"}
    for _ in range(depth):
        step = {"type": "Sequence", "normalizers": [step]}
    return step


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"model": None}, 'has no "model"'),
        ({"model": WORDS | {"vocab": {"a": -1}}}, 'model.vocab gives "a" the id -1'),
        ({"model": WORDS | {"vocab": {"a": 2**24 - 1}}}, "from 0 to 16777214"),
        ({"model": WORDS | {"vocab": {"a": 2**70}}}, "model.vocab"),
        ({"model": WORDS | {"vocab": {"a": 1.0}}}, "the id 1.0"),
        ({"model": WORDS | {"vocab": {"a": True}}}, "the id true"),
        ({"model": WORDS | {"vocab": {"a\ud800": 0}}}, "lone surrogate"),
        ({"model": BPE | {"merges": ["a b", "ab", "a b b"]}}, r"model.merges\[1\]"),
        ({"model": BPE | {"merges": [["a", "b"], ["a", 1]]}}, r"model.merges\[1\]"),
        ({"model": BPE | {"merges": [["a", "b"], "a b"]}}, r"model.merges\[1\]"),
        ({"model": BPE | {"merges": ["a b", "b c"]}}, "merge 2 .* 'b' with 'c', has a right part"),
        ({"model": BPE | {"vocab": [["a", 0]]}}, "model.vocab must be an object"),
        ({"model": UNIGRAM | {"unk_id": 2}}, "model.unk_id must be from 0 to 1"),
        ({"model": UNIGRAM | {"vocab": [["a", "-1.5"]]}}, r"model.vocab\[0\]"),
        ({"model": UNIGRAM | {"vocab": [["a", float("nan")]]}}, r"model.vocab\[0\]"),
        ({"model": UNIGRAM | {"vocab": [["a", 10**400]]}}, "out of range"),
        ({"normalizer": nested(100)}, "normalizer nests sequences"),
        ({"pre_tokenizer": {"type": "FixedLength", "length": 0}}, "pre_tokenizer.length"),
        ({"added_tokens": [{"id": 1}]}, r"added_tokens\[0\].content is missing"),
    ],
)
def test_malformed_components_are_named(sections, message):
    with pytest.raises(FormatError, match=f"x.json.*{message}"):
        read(**sections)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" ", "is empty"),
        (b'{\n"model": {"ty', "line 2: not valid JSON"),
        (b'{"model":{"vocab":{\n"a":0\n},\n}}', "line 4: not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":\n"\xff"}', "line 2: not UTF-8"),
        (b'{"a":' + b"1" * 5000 + b"}", "too many digits"),
    ],
    ids=range(7),
)
def test_damaged_files(content, message):
    with pytest.raises(FormatError, match=f"x.json.*{message}"):
        parse(content, origin="x.json")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"model": {"type": "Neural"}}, 'model has the unknown type "Neural"'),
        ({"decoder": {"type": "Sequence", "decoders": [{"type": "X"}]}}, r"decoders\[0\].*X"),
        ({"version": "3.0"}, "version"),
    ],
)
def test_unsupported_components_are_named(sections, message):
    with pytest.raises(UnsupportedError, match=f"x.json.*{message}"):
        read(**sections)


def places(node, path=()):
    members = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in members:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


VERSION_2 = {
    "version": "2.0",
    "model": BPE | {"byte_level": True},
    "piece_normalizer": {"type": "Metaspace", "replacement": "_", "prepend": "first"},
    "pre_tokenizer": {"type": "Split", "pattern": {"Regex": {"pattern": "a$"}}},
    "post_processor": {
        "type": "TemplateProcessing",
        "single": [{"ids": [0, 1]}, {"seq": "A"}],
        "pair": [{"seq": "A"}, {"seq": "B", "type_id": 1}],
    },
    "role_to_token": {"eos_token": "b"},
    "padding": {"direction": "Left", "pad_id": 0, "pad_token": "a"},
}


@pytest.mark.parametrize("make", [every_component, {"model": UNIGRAM}, VERSION_2], ids=range(3))
def test_a_wrong_value_anywhere_is_read_or_refused_by_name(make):
    document = json.loads(make().to_str()) if callable(make) else make
    refused = 0
    for *parents, key in places(document):
        for wrong in (None, -1, 1.5, "?!", [[]], {"a": {}}):
            node = changed = copy.deepcopy(document)
            for parent in parents:
                node = node[parent]
            node[key] = wrong
            try:
                serialize(parse(json.dumps(changed), origin="x.json"))
            except (FormatError, UnsupportedError) as error:
                assert str(error).startswith("x.json")
                refused += 1
    assert refused > 40


def version_2_of(model):
    """The file as tokenizers 1.0.0 rewrites it, apart from the template."""
    document = json.loads(tokenizer_json(model).read_bytes()) | {"version": "2.0"}
    if model == "t5":
        document["piece_normalizer"] = {
            "type": "Metaspace",
            "replacement": "▁",
            "prepend": "always",
            "whitespace_match": "any_unicode",
        }
        split = {"pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}
    else:
        document["model"]["byte_level"] = True
        pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
        split = {"pattern": {"Regex": {"pattern": pattern, "syntax": "fancy_regex"}}}
    return document | {"pre_tokenizer": {"type": "Split"} | split, "post_processor": None}


@pytest.mark.parametrize("model", ["t5", "gpt2"])
def test_version_2_gives_the_same_steps(model):
    ours = parse(json.dumps(version_2_of(model)), origin=model)
    assert ours.pre_tokenizers == read_source(tokenizer_json(model), {}).pre_tokenizers


def test_version_2_templates_and_roles():
    spec = read(**VERSION_2)
    encoding = Tokenizer.from_str(serialize(spec)).encode("ab")
    assert encoding.ids == [0, 1, 2]
    assert (spec.settings.roles["eos"].id, spec.settings.padding_side) == (1, "left")


@pytest.mark.parametrize("merged", [0, 1, 6], ids=["no-merges", "one", "several"])
def test_tokens_that_look_like_syntax_are_saved_as_they_are(merged):
    sides = ["%", "%d", "%s", '"', "\\", "],[", "\n", "\0", "é😀"]
    merges = [list(pair) for pair in zip(sides[:merged], sides[3:], strict=False)]
    vocab = {token: n for n, token in enumerate([*sides, *map("".join, merges)])}
    text = json.dumps({"model": {"type": "BPE", "vocab": vocab, "merges": merges}})
    written = serialize(parse(text, origin="x.json"))
    saved = json.loads(written)
    assert (saved["model"]["vocab"], saved["model"]["merges"]) == (vocab, merges)
    assert written == json.dumps(saved, ensure_ascii=False, separators=(",", ":"))


def test_an_empty_vocabulary_is_saved():
    text = json.dumps({"model": {"type": "BPE", "vocab": {}, "merges": []}})
    assert json.loads(serialize(parse(text, origin="x.json")))["model"]["vocab"] == {}
