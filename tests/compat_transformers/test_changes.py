"""A wrapped tokenizer that is changed, saved, copied or subclassed."""

import copy
import pickle

import pytest

transformers = pytest.importorskip("transformers")

from support.drop_in import both, original_calls, outcome  # noqa: E402
from tokenizers import AddedToken, decoders, normalizers, pre_tokenizers, processors  # noqa: E402

from tokenloom.compat.transformers import _engine, wrap  # noqa: E402

TEXTS = ["The Zorblat left <Now>, it's late.", " a  [MASK] red fox unhappily"]
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] the left now a red fox un ##happily it s late , . ' < >"


@pytest.fixture
def plain():
    return transformers.BertTokenizer(vocab={word: i for i, word in enumerate(WORDS.split())})


def behaviour(tokenizer):
    encoded = tokenizer(TEXTS, padding=True, return_offsets_mapping=True)
    texts = tokenizer.batch_decode(encoded["input_ids"] * 9, skip_special_tokens=True)
    return dict(encoded), encoded.word_ids(1), texts


def assert_same_and_fast(wrapped, plain):
    with original_calls() as calls:
        found = behaviour(wrapped)
    assert not calls
    assert found == behaviour(plain)


def template(end):
    return processors.TemplateProcessing(single=f"$A {end}", special_tokens=[(end, int(end))])


CHANGES = {
    "add_tokens": lambda t: t.add_tokens(["zorblat"]),
    "special": lambda t: t.add_special_tokens({"extra_special_tokens": ["<Now>"]}),
    "flags": lambda t: t.add_tokens([AddedToken("[MASK]", lstrip=True, special=True)]),
    "new pad": lambda t: t.add_special_tokens({"pad_token": "<pad>"}),
    "other pad": lambda t: setattr(t, "pad_token", "[SEP]"),
    "other pad id": lambda t: setattr(t, "pad_token_id", 7),
    "side": lambda t: setattr(t, "padding_side", "left"),
    "inputs": lambda t: setattr(t, "model_input_names", ["input_ids"]),
    "split": lambda t: setattr(t, "split_special_tokens", True),
    "add_eos_token": lambda t: setattr(t, "add_eos_token", False),
    "backend's tokens": lambda t: t._tokenizer.add_tokens(["zorblat"]),
    "backend's flags": lambda t: t.backend_tokenizer.add_special_tokens(["fox"]),
    "normalizer": lambda t: setattr(t._tokenizer, "normalizer", normalizers.NFD()),
    "normalizer's option": lambda t: setattr(t._tokenizer.normalizer, "lowercase", False),
    "splitter": lambda t: setattr(t._tokenizer, "pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
    "model's option": lambda t: setattr(t._tokenizer.model, "max_input_chars_per_word", 4),
    "template": lambda t: setattr(t._tokenizer, "post_processor", template("7")),
    "decoder": lambda t: setattr(t._tokenizer, "decoder", decoders.Fuse()),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_changes_are_followed_and_stay_apart(plain, change):
    wrapped, before = wrap(plain), behaviour(plain)
    assert_same_and_fast(wrapped, plain)
    returned = change(wrapped)
    assert behaviour(plain) == before
    assert returned == change(plain)
    assert behaviour(plain) != before
    assert_same_and_fast(wrapped, plain)


def test_only_a_real_change_compiles_again(plain, monkeypatch):
    """Translation models set another post-processor in every call."""
    wrapped = wrap(plain)
    monkeypatch.setattr(_engine, "Engine", None)
    for tokenizer in (plain, wrapped):
        tokenizer.add_special_tokens({"pad_token": "[PAD]"})
        tokenizer.backend_tokenizer.post_processor = template("9")
    assert_same_and_fast(wrapped, plain)


def test_a_translation_models_languages():
    pieces = [(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁a", "b"]]
    plain = transformers.MBartTokenizer(vocab=pieces, src_lang="en_XX", tgt_lang="ro_RO")
    wrapped = wrap(plain)
    for language in ("en_XX", "de_DE"):
        plain.src_lang = wrapped.src_lang = language
        with original_calls() as calls:
            found = wrapped(["a b"], text_target=["ab"])
        assert not calls
        assert found == plain(["a b"], text_target=["ab"])
        assert found["input_ids"][0][-1] == plain.convert_tokens_to_ids(language)


@pytest.mark.parametrize("model", ["bert", "t5"])
def test_saved_files_are_the_same(model, tmp_path):
    plain, wrapped = both(model)
    for name, tokenizer in {"plain": plain, "wrapped": wrapped}.items():
        tokenizer(TEXTS, truncation=True, max_length=6, padding=True)  # Which the original saves.
        tokenizer.save_pretrained(tmp_path / name)
    files = [{p.name: p.read_bytes() for p in folder.iterdir()} for folder in tmp_path.iterdir()]
    assert files[0] == files[1]
    reloaded = transformers.AutoTokenizer.from_pretrained(tmp_path / "wrapped")
    assert type(reloaded) is type(plain)
    assert_same_and_fast(type(wrapped).from_pretrained(tmp_path / "wrapped"), reloaded)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_copies_are_wrapped_too(plain, duplicate):
    wrapped = wrap(plain)
    for tokenizer in (plain, wrapped):
        tokenizer.add_tokens(["zorblat"])
        tokenizer.padding_side = "left"
    assert_same_and_fast(duplicate(wrapped), plain)


def test_it_passes_for_the_original(plain):
    wrapped = wrap(plain)
    assert isinstance(wrapped, type(plain))
    assert (repr(wrapped), vars(wrapped).keys()) == (repr(plain), vars(plain).keys())
    assert wrap(wrapped) is wrapped
    trained = wrapped.train_new_from_iterator(TEXTS, 60, show_progress=False)
    assert trained.decode(trained.encode("zorblat"), skip_special_tokens=True) == "zorblat"


@pytest.mark.parametrize("method", ["_encode_plus", "_convert_encoding", "_pad", "_decode"])
def test_a_models_own_methods_still_run(plain, method):
    seen = []

    def overriding(self, *arguments, **options):
        seen.append(method)
        return getattr(super(subclass, self), method)(*arguments, **options)

    subclass = type("Own", (type(plain),), {method: overriding})
    wrapped = wrap(subclass(vocab=plain.get_vocab()))
    assert behaviour(wrapped) == behaviour(plain)
    wrapped.pad([{"input_ids": [1]}], return_tensors="np")
    assert seen


def test_without_a_pad_token(plain):
    wrapped = wrap(plain)
    plain.pad_token = wrapped.pad_token = None
    assert (wrapped.pad_token, wrapped.pad_token_id) == (None, None)
    assert "error" in outcome(plain, TEXTS, padding=True)
    assert outcome(wrapped, TEXTS, padding=True) == outcome(plain, TEXTS, padding=True)


def test_a_row_past_the_models_limit_is_logged(plain):
    plain.model_max_length = 4
    wrapped = wrap(plain)
    wrapped(TEXTS), plain(TEXTS)
    assert wrapped.deprecation_warnings == plain.deprecation_warnings != {}


def test_dropout_is_left_to_the_original():
    from tokenizers import Tokenizer, models

    model = models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=1.0)
    plain = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(model))
    with pytest.warns(UserWarning, match="runs as before.*dropout"):
        assert wrap(plain)("aa")["input_ids"] == [0, 0]


def test_what_cannot_run_exactly_warns_and_runs_as_before(plain):
    from tokenizers import Regex

    wrapped = wrap(plain)
    for tokenizer in (plain, wrapped):
        tokenizer._tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"(.)\1"), "isolated")
    with pytest.warns(UserWarning, match="runs as before") as caught:
        assert behaviour(wrapped) == behaviour(plain)
    assert len(caught) == 1

    class InPython:
        def normalize(self, text):
            text.lowercase()

    for tokenizer in (plain, wrapped):
        tokenizer._tokenizer.normalizer = normalizers.Normalizer.custom(InPython())
    with pytest.warns(UserWarning, match="runs as before"):
        assert outcome(wrapped, TEXTS) == outcome(plain, TEXTS)
    for tokenizer in (plain, transformers.ByT5Tokenizer()):
        with pytest.warns(UserWarning, match="runs as before"):
            assert wrap(tokenizer) is tokenizer
    with pytest.raises(TypeError, match=r"tokenloom\.load"):
        wrap("google-bert/bert-base-uncased")
