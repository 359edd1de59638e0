"""Single files, keywords, and what is said when a source cannot be read."""

import json
from pathlib import Path

import pytest
from support import data
from tokenizers import Tokenizer

from tokenloom import FormatError, UnsupportedError
from tokenloom._formats.readers.tokenizer_json import serialize
from tokenloom._formats.settings.keywords import apply_keywords, check_keywords
from tokenloom._formats.sources import read_source
from tokenloom._spec.settings import Role, Settings

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "A", "##b", "\u2028", "end"]


def run(spec, *sample):
    return Tokenizer.from_str(serialize(spec)).encode(*sample)


@pytest.fixture
def vocab(tmp_path):
    path = tmp_path / "vocab.txt"
    path.write_bytes("\n".join(TOKENS).encode())
    return path


@pytest.fixture
def saved(vocab):
    path = vocab.with_name("tokenizer.json")
    path.write_bytes(serialize(read_source(vocab, {"lowercase": True})).encode())
    return path


@pytest.mark.parametrize(
    ("start", "newline", "end"),
    [("", "\n", "\n"), ("\ufeff", "\r\n", "\r\n\r\n"), ("", " \n", ""), ("", "\r", "")],
)
def test_vocab_txt_as_it_is_saved(vocab, start, newline, end):
    vocab.write_bytes((start + newline.join(TOKENS) + end).encode())
    spec = read_source(vocab, {"lowercase": False})
    assert spec.pieces() == TOKENS
    assert run(spec, "Ab [MASK]", "end").ids == [2, 6, 7, 4, 3, 9, 3]
    assert run(read_source(vocab, {"lowercase": True}), "Ab").ids == [2, 5, 7, 3]


def test_chinese_vocabulary_keeps_its_line_separators():
    pieces = read_source(data("tasks/bert-base-chinese-vocab.txt"), {"lowercase": False}).pieces()
    assert (len(pieces), pieces[343], pieces[13502]) == (21128, "\u2028", "##\u2028")


def test_a_repeated_line_does_not_shift_added_tokens(vocab):
    vocab.write_bytes("\n".join([*TOKENS, "a"]).encode())
    vocab.with_name("added_tokens.json").write_text('{"new": 11}')
    assert run(read_source(vocab.parent, {"lowercase": False}), "a new").ids == [2, 10, 11, 3]


def test_a_single_file_ignores_its_neighbours(vocab):
    vocab.with_name("tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert run(read_source(vocab.parent, {}), "A").ids == [2, 6, 3]
    with pytest.raises(ValueError, match="lowercase=True"):
        read_source(vocab, {})


def test_roles_and_inputs_of_a_bare_tokenizer_json(saved):
    settings = read_source(saved, {}).settings
    ids = {name: role.id for name, role in settings.roles.items()}
    assert ids == {"pad": 0, "unk": 1, "cls": 2, "sep": 3, "eos": 3, "mask": 4}
    assert settings.model_inputs == ("input_ids", "token_type_ids", "attention_mask")


def test_each_source_of_settings_overrides_the_next(saved):
    def pad(**options):
        settings = read_source(saved.parent, options).settings
        return settings.roles["pad"].id, settings.padding_side

    assert pad() == (0, "right")
    tokenizer = Tokenizer.from_file(str(saved))
    tokenizer.enable_padding(direction="left", pad_id=5, pad_token="a")
    tokenizer.save(str(saved))
    assert pad() == (5, "left")
    assert read_source(tokenizer, {}).settings == read_source(saved, {}).settings
    saved.with_name("config.json").write_text('{"model_type": "bert"}')
    assert pad() == (0, "left")
    saved.with_name("tokenizer_config.json").write_text(
        '{"pad_token": "A", "padding_side": "right"}'
    )
    assert pad() == (6, "right")
    assert pad(pad_token="end", padding_side="left") == (9, "left")


def test_chat_template_files(saved):
    def template():
        return read_source(saved.parent, {}).settings.chat_template

    saved.with_name("chat_template.json").write_text('{"chat_template": "c"}')
    assert template() == "c"
    several = [{"name": "tools", "template": "x"}, {"name": "default", "template": "b"}]
    saved.with_name("tokenizer_config.json").write_text(json.dumps({"chat_template": several}))
    assert template() == "b"
    saved.with_name("chat_template.jinja").write_bytes(b"a\r\n")
    assert template() == "a\n"


def test_keywords_override_settings():
    options = {"pad_token": "a", "model_inputs": ["attention_mask", "input_ids"], "pattern": None}
    settings = apply_keywords(Settings(model_max_length=5), check_keywords(options), {"a": 0}.get)
    assert settings == Settings(roles={"pad": Role("a", 0)}, model_max_length=5)


@pytest.mark.parametrize(
    ("name", "content", "options", "line", "option"),
    [
        ("vocab.txt", "[UNK]", {}, None, "lowercase"),
        ("vocab.txt", "a", {"lowercase": True}, None, "unk_token"),
        ("x.tiktoken", "IQ== 0\n\nIg= 1", {}, 3, None),
        ("x.tiktoken", "IQ== 0\n\nIQ== 1", {}, 3, None),
        ("x.json", '{"model":\n', {}, 2, None),
        ("x.json", '{"model": {"type": "Neural"}}', {}, None, None),
    ],
)
def test_errors_carry_their_place_and_option(tmp_path, name, content, options, line, option):
    path = tmp_path / name
    path.write_text(content)
    with pytest.raises(ValueError) as caught:
        read_source(path, options)
    assert (caught.value.file, caught.value.line, caught.value.option) == (str(path), line, option)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lower_case": True}, TypeError, "Did you mean 'lowercase'"),
        ({"lowercase": "no"}, TypeError, "True or False"),
        ({"lowercase": False}, ValueError, "lowercase= does not apply to .*tokenizer.json"),
        ({"revision": "main"}, ValueError, "revision= does not apply"),
        ({"pattern": "gpt2"}, ValueError, "pattern= does not apply"),
        ({"model_type": "xlent"}, ValueError, "not one of .*xlnet"),
        ({"pad_token": "<pad>"}, ValueError, "pad_token='<pad>' is not in the vocabulary"),
        ({"pad_token": 0}, TypeError, "pad_token must be a string"),
        ({"padding_side": "Left"}, ValueError, '"left" or "right"'),
        ({"model_inputs": "input_ids"}, TypeError, "a list of names"),
        ({"model_inputs": ["input_ids", "labels"]}, ValueError, "model_inputs must hold"),
        ({"model_max_length": 0}, ValueError, "at least 1"),
        ({"model_max_length": True}, TypeError, "an integer"),
    ],
)
def test_wrong_keywords(saved, options, error, message):
    with pytest.raises(error, match=message):
        read_source(saved, options)


@pytest.mark.parametrize(
    ("files", "error", "message"),
    [
        ({"tokenizer.json": b""}, FormatError, "tokenizer.json is empty"),
        ({"tokenizer.json": b"version https://git-lfs"}, FormatError, "git lfs pull"),
        ({"vocab.txt": b"\n\n"}, FormatError, "vocab.txt is empty"),
        ({"vocab.txt": b"some\nprose"}, FormatError, "unk_token="),
        ({"vocab.txt": "[UNK]".encode("utf-16")}, FormatError, "line 1: not UTF-8"),
        ({"model.bin": b"\0\1"}, FormatError, "not a file that tokenloom reads"),
        ({"merges.txt": b"a b"}, FormatError, "Load the vocab.json"),
        ({"vocab.json": b'{"a": 0}'}, FormatError, "merges.txt is missing"),
        ({"vocab.json": b'{"a": 0}', "merges.txt": b"a b\r\n\r\nab"}, FormatError, "line 3"),
        ({"vocab.json": b'{"a": -1}', "merges.txt": b"a b"}, FormatError, '"a" the id -1'),
        ({"vocab.json": b'{"a": 0}', "merges.txt": b"a b</w>"}, ValueError, "model_type=.*clip"),
    ],
)
def test_unreadable_files(tmp_path, files, error, message):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(error, match=message):
        read_source(tmp_path / next(iter(files)), {})


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        ("{", FormatError, "tokenizer_config.json, line 1"),
        ('{"pad_token": 3}', FormatError, "pad_token must name a token"),
        ('{"model_max_length": "long"}', FormatError, "model_max_length must be a number"),
        ('{"added_tokens_decoder": {"x": {}}}', FormatError, "ids as its keys"),
        ('{"tokenizer_class": "BertJapaneseTokenizer"}', UnsupportedError, "BertJapanese"),
    ],
)
def test_unusable_configuration(vocab, content, error, message):
    vocab.with_name("config.json").write_text('{"model_type": "bert"}')
    vocab.with_name("tokenizer_config.json").write_text(content)
    with pytest.raises(error, match=message):
        read_source(vocab.parent, {})


def test_sentencepiece_files_are_known_by_their_content(tmp_path):
    pytest.importorskip("sentencepiece")
    path = data("tokenizers/mistral/tokenizer.model.v1")
    assert run(read_source(path, {"model_type": "mistral"}), "Hello").tokens == ["<s>", "▁Hello"]
    with pytest.raises(UnsupportedError, match="holds a BPE model"):
        read_source(path, {"model_type": "t5"})
    for length in (16, 5000):
        (tmp_path / "cut.model").write_bytes(path.read_bytes()[:length])
        with pytest.raises(FormatError, match=r"cut.model is not a whole SentencePiece"):
            read_source(tmp_path / "cut.model", {})


@pytest.mark.parametrize("source", ["missing.json", "a/vocab.txt", "./a", "a/b/c", Path("a")])
def test_a_missing_path_is_not_sought_on_the_hub(source):
    with pytest.raises(FileNotFoundError, match="no such file or folder"):
        read_source(source, {})


def test_sources_that_hold_no_tokenizer(tmp_path):
    with pytest.raises(FormatError, match="holds no tokenizer"):
        read_source(tmp_path, {})
    with pytest.raises(TypeError, match="not NoneType"):
        read_source(None, {})
