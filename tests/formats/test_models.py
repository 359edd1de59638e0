"""What real models keep outside their tokenizer.json, and folders that keep it."""

import json
import warnings

import pytest
from support import HARD_TEXTS, HUB_MODELS, hub_name, tokenizer_json
from tokenizers import Tokenizer, processors

import tokenloom

transformers = pytest.importorskip("transformers")

from support.tokenizer_classes import build  # noqa: E402


def folder_of(model, folder, **configuration):
    (folder / "tokenizer.json").write_bytes(tokenizer_json(model).read_bytes())
    (folder / "tokenizer_config.json").write_text(json.dumps(configuration))
    return folder


def auto(source, **settings):
    return transformers.AutoTokenizer.from_pretrained(source, **settings)


def test_targets_have_their_own_language():
    enc = tokenloom.load(build("MBart50"), source_language="en_XX", target_language="de_DE")
    batch = enc("red", targets="fox")
    firsts = [enc.vocab.id_to_token(int(batch[key][0, 0])) for key in ("input_ids", "labels")]
    assert firsts == ["en_XX", "de_DE"]
    with pytest.warns(UserWarning, match="marked as en_XX.*target_language="):
        tokenloom.load(build("MBart50"))("red", targets="fox")


def test_languages_that_do_not_apply():
    for language in ("de", "red"):
        with pytest.raises(ValueError, match="not one of this model's language codes"):
            tokenloom.load(build("MBart50"), target_language=language)
    with pytest.raises(ValueError, match=r"source_language.*is for mBART"):
        tokenloom.load(build("Bert"), source_language="en_XX")


def test_each_language_has_its_cache_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "compiled"))
    build("Nllb").save_pretrained(tmp_path)
    for language in ["fra_Latn", "deu_Latn"] * 2:
        enc = tokenloom.load(tmp_path, source_language=language, target_language="eng_Latn")
        batch = enc("", targets="")
        assert enc.decode_tokens(batch["input_ids"])[0][0] == language
        assert enc.decode_tokens(batch["labels"])[0][0] == "eng_Latn"


def test_clip_decodes_words(tmp_path):
    enc = tokenloom.load(folder_of("clip", tmp_path, tokenizer_class="CLIPTokenizer"))
    ids = enc.tokenize("a ox").ids.tolist()
    stream = enc.stream()
    assert enc.decode_text(ids) == "".join(map(stream.push, ids)) == "a ox"


def test_whisper():
    name = hub_name("openai/whisper-tiny")
    enc, theirs = tokenloom.load(name), auto(name)
    texts = [*HARD_TEXTS, "<|0.00|> The ferry left.<|1.50|>"]
    rows = enc.tokenize(texts, add_special_tokens=True).to_list()
    assert rows == theirs(texts)["input_ids"]
    assert enc.decode_text(rows[-1], skip_special_tokens=True) == " The ferry left."


def test_cohere_gives_what_generate_takes(tmp_path):
    build("Cohere").save_pretrained(tmp_path)
    batch = tokenloom.load(tmp_path)(["red", "red fox"])
    assert list(batch) == ["input_ids", "attention_mask"]
    assert batch["attention_mask"].tolist() == [[0, 1], [1, 1]]


def test_a_prefix_space_for_words(tmp_path):
    folder_of("roberta", tmp_path, tokenizer_class="RobertaTokenizer", add_prefix_space=True)
    for enc, text in [
        (tokenloom.load(tmp_path), " red fox"),
        (tokenloom.load(tmp_path, add_prefix_space=False), "redfox"),
        (tokenloom.load(tmp_path / "tokenizer.json", add_prefix_space=True), " red fox"),
    ]:
        assert enc.decode_text(enc.tokenize([["red", "fox"]], is_split_into_words=True)) == [text]


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("name", ["GPT2", "Roberta", "Llama", "XLMRoberta"])
def test_the_prefix_keyword(name, wanted):
    enc = tokenloom.load(build(name, add_prefix_space=not wanted), add_prefix_space=wanted)
    theirs = build(name, add_prefix_space=wanted)
    for text in ("red fox", " red"):
        ids = theirs.encode(text)
        assert (enc(text)["input_ids"][0].tolist(), enc.decode_text(ids)) == (
            ids,
            theirs.decode(ids),
        )


@pytest.mark.parametrize(("name", "reason"), [("Bert", "does not apply"), ("Qwen2", "every word")])
def test_the_prefix_keyword_is_refused(name, reason):
    with pytest.raises(ValueError, match=reason):
        tokenloom.load(build(name), add_prefix_space=True)


def test_an_old_llama_file_that_is_configured_otherwise(tmp_path):
    folder_of("mistral-legacy", tmp_path, tokenizer_class="LlamaTokenizer", legacy=False)
    texts = ["red", " red", "a</s>b"]
    ours = tokenloom.load(tmp_path).tokenize(texts, add_special_tokens=True)
    assert ours.to_list() == auto(tmp_path)(texts)["input_ids"]


def test_a_saved_folder_keeps_its_casing_and_settings(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "special_tokens_map.json").write_text('{"pad_token": "[stale]"}')
    options = {"padding_side": "left", "model_max_length": 99, "chat_template": "é{{ messages }}"}
    enc = tokenloom.load(hub_name(HUB_MODELS["bert-cased"]), **options)
    enc.save(tmp_path)
    texts = ["The Ferry", "Café left at Dawn"]
    expected = {key: rows.tolist() for key, rows in enc(texts).items()}
    assert {key: rows.tolist() for key, rows in tokenloom.load(tmp_path)(texts).items()} == expected
    for theirs in (auto(tmp_path), transformers.BertTokenizer.from_pretrained(tmp_path)):
        assert dict(theirs(texts, padding=True)) == expected
        assert {name: getattr(theirs, name) for name in options} == options


def test_named_templates_and_roles_are_used_and_saved(tmp_path):
    templates = {"default": "red", "tool_use": "fox{{ image_token }}"}
    build("GPT2", chat_template=templates, image_token="<i>").save_pretrained(tmp_path / "theirs")
    tokenloom.load(tmp_path / "theirs").save(tmp_path / "Ours-0.5B")
    theirs, messages = auto(tmp_path / "Ours-0.5B"), [{"role": "user", "content": "a"}]
    assert (theirs.chat_template, theirs.image_token) == (templates, "<i>")
    for enc in (tokenloom.load(tmp_path / "Ours-0.5B"), tokenloom.load(theirs)):
        assert enc.decode_text(enc.chat(messages)) == ["red"]
        assert enc.decode_text(enc.chat(messages, tools=[{"name": "f"}])) == ["fox<i>"]


def test_what_a_folder_cannot_hold(tmp_path):
    with pytest.raises(ValueError, match="'red' as the pad token"):
        tokenloom.load(build("GPT2"), pad_token="red").save(tmp_path / "new")
    (tmp_path / "chat_template.jinja").write_text("another model's")
    with pytest.raises(FileExistsError, match="would be read as"):
        tokenloom.load(build("GPT2")).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["chat_template.jinja"]


def test_a_new_pad_token_in_one_step(tmp_path):
    plain = tokenloom.load(hub_name(HUB_MODELS["gpt2"]))
    enc = plain.add_tokens(["<pad>"], special=True, role="pad")
    assert enc(["a", "a b"])["input_ids"].tolist() == [[64, 50257], [64, 275]]
    assert "pad" not in plain.vocab.special_tokens
    enc.save(tmp_path)
    assert auto(tmp_path).pad_token_id == tokenloom.load(tmp_path).vocab.pad_id == 50257
    with pytest.raises(ValueError, match="takes one token, not 2"):
        plain.add_tokens(["<a>", "<b>"], role="pad")
    with pytest.raises(ValueError, match="role must be one of"):
        plain.add_tokens("<a>", role="pad_token")


@pytest.mark.parametrize(
    ("name", "token"), [("Bert", "##qqz"), ("GPT2", "Ġqqz"), ("T5", "▁qqz"), ("CLIP", "qqz</w>")]
)
def test_a_token_that_is_spelled_as_a_piece_warns(name, token):
    enc = tokenloom.load(build(name))
    with pytest.warns(UserWarning, match="never as a part of a word.*extend"):
        enc.add_tokens([token])
    with warnings.catch_warnings(action="error"):
        enc.add_tokens(["qqz", "##"])


@pytest.mark.parametrize("pair", ["$B $A", "[CLS] $B [SEP] $A"])
def test_windows_follow_the_order_of_the_template(pair):
    backend = Tokenizer.from_str(build("Bert").backend_tokenizer.to_str())
    special = [(token, backend.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
    backend.post_processor = processors.TemplateProcessing("$A", pair, special)
    texts = "a b c d e f g h i", "j k l m n o p q r s t"
    rows = tokenloom.load(backend).tokenize(
        *texts, add_special_tokens=True, max_length=8, overlap=1
    )
    backend.enable_truncation(8, stride=1)
    first = backend.encode(*texts)
    assert rows.to_list() == [first.ids, *(each.ids for each in first.overflowing)]
