"""Every tokenizer class of transformers is matched, differs as documented, or is refused."""

import json
import warnings
from pathlib import Path

import pytest
from support import ROOT

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._formats.settings import families
from tokenloom._spec.settings import ROLES

transformers = pytest.importorskip("transformers")

from support import tokenizer_classes as classes  # noqa: E402

from tokenloom.compat.transformers import wrap  # noqa: E402

NAMES = sorted(classes.all_classes())
IN_PYTHON = [name for name in NAMES if classes.runs_in_python(name)]
BUILT = [name for name in NAMES if name not in IN_PYTHON]
TEXTS = ["red fox , ox", " Red  Fox.é中文 ``it's 12''", "ox\x00"]
WORDS = ["red", "fox"]

# The differences that docs/loading.md lists.
TAKES_MORE_THAN_TEXT = {"LayoutLMv2", "LayoutLMv3", "LayoutXLM", "MarkupLM", "Udop"}
TAKES_MORE_THAN_TEXT |= {"Luke", "MLuke", "DPRReader"}
MERGES_REPEATS = {"Lasr", "Parakeet"}
ADDS_TYPE_IDS = {"XLNet"}
PAIR_FOLLOWS_PADDING_SIDE = {"Splinter"}

GENERAL_SETTINGS = {
    "truncation_side": "left",
    "model_max_length": 77,
    "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
    "clean_up_tokenization_spaces": True,
    "split_special_tokens": True,
    "chat_template": "{{ messages }}",
    "add_bos_token": True,
    "add_eos_token": True,
}


def saved(name, folder, configured=None, **settings):
    """Saves the class as built with `settings`, edits its configuration, and opens it again."""
    classes.build(name, **settings).save_pretrained(folder)
    if name == "RemBert":  # It has no template until it has been loaded once.
        classes.all_classes()[name].from_pretrained(folder).save_pretrained(folder)
    path = Path(folder, "tokenizer_config.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | (configured or {})))
    return classes.all_classes()[name].from_pretrained(folder)


def encoded(name, theirs, *texts, **options):
    """For a class that wants boxes or entities too, the part that comes from the text."""
    if name not in TAKES_MORE_THAN_TEXT:
        return dict(theirs(*texts, **options))
    generic = transformers.TokenizersBackend(
        tokenizer_object=theirs.backend_tokenizer,
        pad_token=theirs.pad_token,
        padding_side=theirs.padding_side,
        truncation_side=theirs.truncation_side,
        split_special_tokens=theirs.split_special_tokens,
        model_input_names=theirs.model_input_names,
    )
    return dict(generic(*texts, **options))


def lists(batch):
    return {key: rows.tolist() for key, rows in batch.items()}


def assert_same_rows(name, enc, theirs):
    texts = [*TEXTS, f"ox{theirs.all_special_tokens[0]}red"]
    options = {"return_token_type_ids": True} if name in ADDS_TYPE_IDS else {}
    if theirs.pad_token is None:
        texts = ["".join(texts)]
    else:
        options["padding"] = True
    expected = encoded(name, theirs, texts, return_offsets_mapping=True, **options)
    batch = enc(texts, align=True)
    offsets = [[list(span) for span in row] for row in expected.pop("offset_mapping")]
    assert (lists(batch), batch.offsets.tolist()) == (expected, offsets)
    assert lists(enc(texts, texts[::-1])) == encoded(name, theirs, texts, texts[::-1], **options)
    words = encoded(name, theirs, [WORDS], is_split_into_words=True, **options)
    assert lists(enc([WORDS], is_split_into_words=True)) == words
    cut = encoded(name, theirs, texts, truncation=True, max_length=8, **options)
    assert lists(enc(texts, max_length=8)) == cut

    rows = [
        *batch["input_ids"].tolist(),
        enc.tokenize(" ox ".join(classes.TIMESTAMPS)).ids.tolist(),
    ]
    for skip in (False, True):
        decode = transformers.TokenizersBackend._decode if name in MERGES_REPEATS else None
        decoded = [(decode or type(theirs).decode)(theirs, row, skip) for row in rows]
        assert enc.decode_text(rows, skip_special_tokens=skip) == decoded


def assert_same(name, enc, theirs):
    assert_same_rows(name, enc, theirs)
    settings = runtime_of(enc).compiled.settings
    for role in ROLES:
        if token := theirs.special_tokens_map.get(f"{role}_token"):
            assert settings.roles[role].token == token
    assert (settings.padding_side, settings.truncation_side, settings.chat_template) == (
        theirs.padding_side,
        theirs.truncation_side,
        theirs.chat_template,
    )
    assert (enc.model_max_length or int(1e30)) == theirs.model_max_length
    if name not in TAKES_MORE_THAN_TEXT:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the targets are marked")
            labels = enc("red", targets="fox")["labels"].tolist()
        assert labels == theirs(["red"], text_target=["fox"])["labels"]


def test_the_table_is_what_the_classes_do():
    stored = Path(families.__file__).with_name("classes.json").read_text("utf-8")
    assert stored == classes.as_text(classes.observe_all()), "run scripts/generate_classes.py"
    assert len(BUILT) > 50 and len(IN_PYTHON) > 30


def test_each_difference_is_documented():
    page = (ROOT / "docs/loading.md").read_text("utf-8")
    for name in TAKES_MORE_THAN_TEXT | MERGES_REPEATS | ADDS_TYPE_IDS | PAIR_FOLLOWS_PADDING_SIDE:
        assert name in page.partition("## Differences from `AutoTokenizer`")[2]


@pytest.mark.parametrize("name", BUILT)
def test_a_folder_an_object_and_a_folder_of_ours(name, tmp_path):
    theirs = saved(name, tmp_path / "theirs")
    enc = tokenloom.load(tmp_path / "theirs")
    assert_same(name, enc, theirs)
    inputs = {"model_inputs": list(enc("red"))} if name in ADDS_TYPE_IDS else {}
    assert_same(name, tokenloom.load(theirs, **inputs), theirs)

    enc.save(tmp_path / "ours")
    assert_same(name, tokenloom.load(tmp_path / "ours"), theirs)
    assert_same(name, enc, transformers.AutoTokenizer.from_pretrained(tmp_path / "ours"))


@pytest.mark.parametrize("name", BUILT)
def test_what_only_the_class_says(name, tmp_path):
    """Published folders often name the class and nothing else."""
    theirs = saved(name, tmp_path)
    if theirs.__init__.__func__ is not transformers.TokenizersBackend.__init__:
        path = tmp_path / "tokenizer_config.json"
        path.write_text(json.dumps({"tokenizer_class": type(theirs).__name__}))
    assert_same(name, tokenloom.load(tmp_path), theirs)


@pytest.mark.parametrize("name", BUILT)
def test_wrap(name, tmp_path):
    theirs = saved(name, tmp_path)
    wrapped = wrap(theirs)
    assert wrapped is not theirs
    if name not in TAKES_MORE_THAN_TEXT:
        for texts, options in [
            (TEXTS, {"text_target": TEXTS}),
            (WORDS, {"is_split_into_words": True}),
        ]:
            assert wrapped(texts, **options) == theirs(texts, **options)
    text = " ox ".join(TEXTS + classes.TIMESTAMPS)
    ids = theirs.backend_tokenizer.encode(text).ids
    for rows in ([ids[:5]], [ids * 4]):  # Few ids are left to the original.
        assert wrapped.batch_decode(rows) == theirs.batch_decode(rows)
        assert wrapped.decode(rows[0], True) == theirs.decode(rows[0], True)


@pytest.mark.parametrize("name", BUILT)
def test_general_settings(name, tmp_path):
    side = {"left": "right", "right": "left"}[classes.build(name).padding_side]
    sides = {} if name in PAIR_FOLLOWS_PADDING_SIDE else {"padding_side": side}
    theirs = saved(name, tmp_path, GENERAL_SETTINGS | sides)
    assert_same(name, tokenloom.load(tmp_path), theirs)
    assert_same(name, tokenloom.load(theirs), theirs)


@pytest.mark.parametrize("value", [False, True])
@pytest.mark.parametrize("name", BUILT)
def test_flags_that_contradict_the_file(name, value, tmp_path):
    """Each flag that the class obeys, alone, and then all of its flags together."""
    for flags in [*([flag] for flag in families.CLASSES[name].flags), classes.flags_of(name)]:
        built = dict.fromkeys(flags, not value)
        theirs = saved(name, tmp_path, dict.fromkeys(flags, value), **built)
        assert_same_rows(name, tokenloom.load(tmp_path), theirs)


@pytest.mark.parametrize("name", classes.LANGUAGE_PAIRS)
def test_languages(name, tmp_path):
    source, target = classes.LANGUAGE_PAIRS[name]
    theirs = saved(name, tmp_path / "configured", {"src_lang": source, "tgt_lang": target})
    plain = saved(name, tmp_path / "plain")
    tokenloom.load(plain).save(tmp_path / "plain.loom")
    keywords = {"source_language": source.strip("_"), "target_language": target.strip("_")}
    encoders = [tokenloom.load(each) for each in (tmp_path / "configured", theirs)]
    for each in (tmp_path / "plain", plain, tmp_path / "plain.loom"):
        encoders.append(tokenloom.load(each, **keywords))
    for enc in encoders:
        assert_same(name, enc, theirs)
    enc.save(tmp_path / "ours")
    assert_same(name, enc, transformers.AutoTokenizer.from_pretrained(tmp_path / "ours"))


def test_whisper_prefix(tmp_path):
    theirs = saved("Whisper", tmp_path, {"language": "German", "task": "translate"})
    enc = tokenloom.load(tmp_path)
    assert_same("Whisper", enc, theirs)
    assert enc.decode_tokens(enc("")["input_ids"][0])[1:3] == ["<|de|>", "<|translate|>"]
    enc.save(tmp_path / "ours")
    assert_same("Whisper", enc, transformers.AutoTokenizer.from_pretrained(tmp_path / "ours"))


@pytest.mark.parametrize("name", IN_PYTHON)
def test_a_class_that_runs_in_python_is_refused(name, tmp_path):
    vocabulary = {"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}
    configuration = {"tokenizer_class": f"{name}Tokenizer"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(configuration))
    for file, content in [("vocab.txt", "[UNK]\n"), ("tokenizer.json", json.dumps(vocabulary))]:
        (tmp_path / file).write_text(content)
        with pytest.raises(tokenloom.UnsupportedError, match=name):
            tokenloom.load(tmp_path)
