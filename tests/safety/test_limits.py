"""Each limit in docs/formats.md: past it the refusal is clear, even with 2 GB of memory."""

import json

import pytest
from support import tokenizer_json
from support.safety import FAMILIES, needs_linux, run_apart, small_encoder, write_tokenizer

import tokenloom
from tokenloom import UnsupportedError

LARGEST_ID = 2**24 - 2


def replace(pattern, content, kind="String"):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def normalizers(*steps):
    return {"normalizer": {"type": "Sequence", "normalizers": steps}}


def decoders(*steps):
    return {"decoder": {"type": "Sequence", "decoders": steps}}


def pre_tokenizers(*steps):
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}


def nested(depth):
    step = {"type": "NFC"}
    for _ in range(depth):
        step = {"type": "Sequence", "normalizers": [step]}
    return {"normalizer": step}


def with_id(number):
    return {"model": {"type": "WordLevel", "vocab": {"?": 0, "a": number}, "unk_token": "?"}}


def added(*contents, **flags):
    return {"added_tokens": [{"id": 0, "content": each, **flags} for each in contents]}


BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
GROWTH = "more than 100,000 times as long"
PAST_A_LIMIT = {
    "id": (with_id(LARGEST_ID + 1), str(LARGEST_ID)),
    "sequences": (nested(65), "more than 64 deep"),
    "steps": (normalizers(*[replace("a", "b")] * 1001), "1,001 steps, past the limit of 1,000"),
    "pattern": (normalizers(replace("a" * 10_001, "", "Regex")), "limit of 10,000"),
    "literal": (normalizers(replace("ab" * 500_000, "")), "limit of"),
    "groups": (normalizers(replace("(" * 51 + "a" + ")" * 51, "", "Regex")), "limit of 50"),
    "repeats": (normalizers(replace("((a{999}){999}){999}", "", "Regex")), "limit of 20,000"),
    "states": (normalizers(replace("[ab]*a[ab]{30}", "", "Regex")), "limit of"),
    "added token": (added("a" * 4097), "4,097 characters, past the limit of 4,096"),
    "normalized token": (added("aa") | normalizers(replace("a", "b" * 3000)), "limit of 4,096"),
    "doubling": (normalizers(*[replace("a", "aa")] * 17), GROWTH),
    "in turns": (normalizers(*[replace("a", "bb"), replace("b", "aa")] * 30), GROWTH),
    "renamed": (normalizers(*[replace("a", "bb"), replace("b", "a")] * 60), GROWTH),
    "empty matches": (normalizers(*[replace("x?", "a", "Regex")] * 60), GROWTH),
    "by way of NFKC": (normalizers(*[replace(" ", "\ufdfa"), {"type": "NFKC"}] * 30), GROWTH),
    "prefix": (normalizers({"type": "Prepend", "prepend": "a" * 100_000}), GROWTH),
    "bytes": (normalizers(*[{"type": "ByteLevel"}] * 60), GROWTH),
    "pre-tokenizer": (pre_tokenizers(*[BYTE_LEVEL] * 60), GROWTH),
    "decoder": (decoders(*[replace("a", "aa")] * 60), GROWTH),
    "regex decoder": (decoders(*[replace("[a]", "aa", "Regex")] * 60), GROWTH),
}


def write_all_past_a_limit(folder):
    """The message that each source must be refused with."""
    expected = {}
    for name, (sections, message) in PAST_A_LIMIT.items():
        (folder / name).mkdir()
        expected[str(write_tokenizer(folder / name, **sections))] = message
    (folder / "deep.json").write_text('{"model":' + "[" * 10**6)
    expected[str(folder / "deep.json")] = "nested too deeply"
    for name in ("large.json", "large.txt", "large.tiktoken", "tokenizer_config.json"):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(3 << 30)
        expected[str(folder / name)] = "limit of 512 MiB"
    write_tokenizer(folder)
    expected[str(folder)] = expected.pop(str(folder / "tokenizer_config.json"))
    return expected


@needs_linux
def test_files_past_a_limit(tmp_path):
    expected = write_all_past_a_limit(tmp_path)
    code = """
        import json
        cap_memory(2 * 10**9)
        for path in sys.argv[1:]:
            with pytest.raises((tokenloom.FormatError, tokenloom.UnsupportedError)) as caught:
                tokenloom.load(path, **({"lowercase": True} if path.endswith(".txt") else {}))
            print(json.dumps(str(caught.value)))
    """
    messages = map(json.loads, run_apart(code, *expected).splitlines())
    for (path, part), message in zip(expected.items(), messages, strict=True):
        assert path in message
        assert part in message
        assert len(message) < len(path) + 300


@needs_linux
def test_calls_past_a_limit():
    run_apart("""
        import mmap
        import pyarrow as pa
        enc = tokenloom.from_words(["a"])
        cap_memory(2 * 10**9)
        with pytest.raises(ValueError, match=r"100001 rows by 100002 is past the limit of 2..31"):
            enc(["a " * 100_000] + [""] * 100_000)
        with pytest.raises(ValueError, match=r"past the limit of 2..31 cells"):
            enc(["a"] * 3, max_length=2**30, padding="max_length")
        with pytest.raises(ValueError, match=r"row 0: the windows are past the limit of 2..31"):
            enc(["a " * 100_000], ["a " * 100_000], max_length=100, overlap=40)

        lift_cap()
        untouched = pa.py_buffer(mmap.mmap(-1, 2**31))
        offsets = pa.py_buffer(np.array([0, 0, 2**31]))
        texts = pa.LargeStringArray.from_buffers(2, offsets, untouched)
        leave_memory(10**8)
        with pytest.raises(ValueError, match=r"row 1: the text is past the limit of 2..31 - 1"):
            enc.tokenize(texts)
    """)


def test_up_to_each_limit(tmp_path):
    def ids(text, **sections):
        return small_encoder(tmp_path, **sections).tokenize(text).ids.tolist()

    first_added = len(FAMILIES["BPE"]["vocab"])
    assert ids("a", **with_id(LARGEST_ID)) == [LARGEST_ID]
    assert ids("a", **nested(64)) == ids("a")
    assert ids("a" * 4096, **added("a" * 4096)) == [first_added]
    assert ids("a", **normalizers(*[replace("a", "aa")] * 16)) == ids("aa") * 2**15
    many = added(*(f"<{number}>" for number in range(100_000)), special=True)
    assert ids("<99999>", **many) == [first_added + 99_999]


def test_replacements_that_do_not_feed_each_other_do_not_multiply(tmp_path):
    marks = "!\"#$%&'()*+,-./:;<=>?@[]^_`{|}~。、「」"
    spaced = [replace(mark, f" {mark} ") for mark in marks]
    spelled = [replace(f"{letter}our", f"{letter}or") for letter in "bcdfghlmnprstv"]
    enc = small_encoder(tmp_path, **normalizers({"type": "NFKC"}, *spaced, *spelled))
    assert enc.decode_text(enc("colour.a")) == ["c o l o r . a"]


def test_a_character_map_counts_as_its_longest_replacement(tmp_path):
    step = json.loads(tokenizer_json("t5").read_bytes())["normalizer"]
    small_encoder(tmp_path, **normalizers(step, step, step))
    with pytest.raises(UnsupportedError, match=GROWTH):
        small_encoder(tmp_path, **normalizers(step, step, step, step))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "row 0: .* past the limit of 10,000,001 steps",
        ),
        (
            "{% macro f(n) %}{{ n and f(n - 1) ~ f(n - 1) }}{% endmacro %}"
            "{% for a in 'a' * 9990000 %}{{ f(60) }}{% endfor %}",
            "row 0: .* past the limit of 10,000,001 steps",
        ),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "row 0: .* recursion limit"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "nested too deeply"),
        ("{% for a in 'a' %}" * 50 + "{% endfor %}" * 50, "nested too deeply"),
    ],
    ids=["loops", "calls", "recursion", "brackets", "blocks"],
)
def test_a_chat_template_cannot_run_away(tmp_path, template, message):
    enc = tokenloom.load(write_tokenizer(tmp_path), chat_template=template)
    with pytest.raises(ValueError, match=message):
        enc.chat([{"role": "user", "content": "a"}])
