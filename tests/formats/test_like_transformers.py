"""Hub names, folders and live objects give the ids and settings of AutoTokenizer."""

import gc
import json
import shutil

import pytest
from support import HARD_TEXTS, HUB_MODELS, data, hub_file, hub_name, tokenizer_json
from tokenizers import Tokenizer

from tokenloom._formats.readers.tokenizer_json import serialize
from tokenloom._formats.sources import read_source
from tokenloom._spec.settings import ROLES

transformers = pytest.importorskip("transformers")

SPECIAL_TEXTS = [
    "a [MASK] b[SEP] [CLS]c [UNK]",
    "a <mask> b</s> c<s>d <unk> <pad> <sep><cls> <eop> <extra_id_0> <extra_id_99>",
    "a<|endoftext|> b <|im_start|>[INST] c [REFERENCE_DOC_3] <new> New Word <image>",
    "``Quoted'' (x) – £5",
]
TEXTS = HARD_TEXTS + SPECIAL_TEXTS
HUB = {
    **{name: HUB_MODELS[name] for name in ("bert", "roberta", "t5", "xlmr", "mpnet", "gpt2")},
    "modernbert": HUB_MODELS["modernbert"],
    "distilbert": "distilbert/distilbert-base-uncased",
    "bart": "facebook/bart-large-cnn",
}


@pytest.fixture(autouse=True)
def _without_collection():
    """Collecting while transformers builds a vocabulary is much of its time."""
    gc.disable()
    yield
    gc.enable()


def assert_same_encodings(spec, theirs, texts=TEXTS):
    ours, backend = Tokenizer.from_str(serialize(spec)), theirs.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
    for sample in [*((text,) for text in texts), ("one two", "three")]:
        got, expected = ours.encode(*sample), backend.encode(*sample)
        assert (got.ids, got.type_ids) == (expected.ids, expected.type_ids), sample
        assert ours.decode(got.ids) == Tokenizer.decode(backend, got.ids), sample


def assert_same_settings(spec, theirs, **differences):
    for role in ROLES:
        if token := theirs.special_tokens_map.get(f"{role}_token"):
            ours = spec.settings.roles[role]
            assert (ours.token, ours.id) == (token, theirs.convert_tokens_to_ids(token))
    assert ("pad" in spec.settings.roles) == (theirs.pad_token is not None)
    expected = {
        "padding_side": theirs.padding_side,
        "truncation_side": theirs.truncation_side,
        "pad_type_id": theirs.pad_token_type_id,
        "model_inputs": tuple(theirs("a")),
        "model_max_length": theirs.model_max_length if theirs.model_max_length < 1e9 else None,
        "chat_template": theirs.chat_template,
    } | differences
    assert {name: getattr(spec.settings, name) for name in expected} == expected
    ids = theirs.encode("it ' s here , no ?", add_special_tokens=False)
    cleans = theirs.decode(ids) != theirs.decode(ids, clean_up_tokenization_spaces=False)
    assert spec.settings.clean_up_spaces == cleans


def folder_with(folder, files):
    for name, content in files.items():
        if isinstance(content, dict):
            (folder / name).write_text(json.dumps(content))
        else:
            shutil.copyfile(content, folder / name)
    return folder


@pytest.mark.parametrize("model", HUB)
def test_hub_name(model):
    name = hub_name(HUB[model])
    spec, theirs = read_source(name, {}), transformers.AutoTokenizer.from_pretrained(name)
    differences = {"model_max_length": 384} if model == "mpnet" else {}  # sentence_bert_config.json
    assert_same_settings(spec, theirs, **differences)
    if model != "xlmr":  # Its tables take seconds to build a second time.
        # AutoTokenizer rounds T5's scores unlike the reference, which breaks one tie another way.
        assert_same_encodings(spec, theirs, [text for text in TEXTS if text != "ggggg"])


@pytest.mark.parametrize("model", ["t5", "smollm2"])
def test_live_object(model):
    theirs = transformers.AutoTokenizer.from_pretrained(hub_name(HUB_MODELS[model]))
    theirs.add_tokens(["New Word"])
    theirs.padding_side = "left"
    spec = read_source(theirs, {})
    assert_same_settings(spec, theirs)
    assert_same_encodings(spec, theirs)
    if model == "t5":
        held = json.loads(theirs.backend_tokenizer.to_str())["model"]["vocab"]
        assert spec.model.scores.tolist() == [score for _, score in held]


ADDED = {"content": "New Word", "normalized": True, "special": False, "lstrip": True}
CONFIGURATIONS = {
    "none": {},
    "current": {
        "tokenizer_config.json": {
            "added_tokens_decoder": {"30522": ADDED},
            "extra_special_tokens": ["<new>"],
            "image_token": "<image>",
            "truncation_side": "left",
            "model_max_length": 1e30,
            "model_input_names": ["input_ids", "attention_mask"],
            "clean_up_tokenization_spaces": True,
            "chat_template": "{{ messages }}",
        },
        "special_tokens_map.json": {"pad_token": "ignored"},
    },
    "legacy": {
        "tokenizer_config.json": {
            "pad_token": "[PAD]",
            "max_len": 77,
            "additional_special_tokens": ["<new>"],
        },
        "added_tokens.json": {"<new>": 30523, "new word": 30522},
        "special_tokens_map.json": {
            "pad_token": {"content": "<pad>", "lstrip": True},
            "additional_special_tokens": ["<new>"],
        },
    },
}


@pytest.mark.parametrize("vocabulary", ["tokenizer.json", "vocab.txt"])
@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_configuration_files(tmp_path, vocabulary, configuration):
    files = {
        vocabulary: hub_file(HUB_MODELS["bert"], vocabulary),
        "config.json": {"model_type": "bert"},
    }
    folder = folder_with(tmp_path, files | CONFIGURATIONS[configuration])
    spec, theirs = read_source(folder, {}), transformers.AutoTokenizer.from_pretrained(folder)
    assert_same_settings(spec, theirs)
    assert_same_encodings(spec, theirs)


@pytest.mark.parametrize(
    ("model_type", "model", "configuration"),
    [
        ("mpnet", "mpnet", {}),
        ("gpt2", "gpt2", {"add_prefix_space": True, "add_bos_token": True}),
        ("roberta", "roberta", {}),
        ("gpt_neox", "pythia", {}),
        ("qwen2", "gpt2", {}),
        ("clip", "clip", {}),
    ],
)
def test_bare_vocabulary_of_each_family(tmp_path, model_type, model, configuration):
    Tokenizer.from_file(str(tokenizer_json(model))).model.save(str(tmp_path))
    files = {"config.json": {"model_type": model_type}, "tokenizer_config.json": configuration}
    folder = folder_with(tmp_path, files)
    spec, theirs = read_source(folder, {}), transformers.AutoTokenizer.from_pretrained(folder)
    assert_same_settings(spec, theirs)
    assert_same_encodings(spec, theirs)


XLNET, ALBERT = "xlnet/spiece.model", "albert-base-v2/spiece.model"
MISTRAL_V1 = "mistral/tokenizer.model.v1"
MISTRAL_V3 = "mistral/mistral_instruct_tokenizer_240323.model.v3"
# The model takes type ids, which transformers 5.27 gives only on request.
XLNET_TYPE_IDS = {"model_inputs": ("input_ids", "token_type_ids", "attention_mask")}
WITH_BOS = {"add_bos_token": True}
LLAMA = WITH_BOS | {"tokenizer_class": "LlamaTokenizer"}
GEMMA_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "mask_token": None}


@pytest.mark.parametrize(
    ("model_type", "file_name", "source", "configuration"),
    [
        ("xlnet", "spiece.model", XLNET, {}),
        ("albert", "spiece.model", ALBERT, {}),
        ("albert", "spiece.model", ALBERT, {"keep_accents": True, "do_lower_case": False}),
        ("t5", "spiece.model", "t5", {}),
        ("xlm-roberta", "sentencepiece.bpe.model", XLNET, {}),
        ("camembert", "sentencepiece.bpe.model", XLNET, {}),
        ("deberta-v2", "spm.model", ALBERT, {"unk_token": "<unk>", "pad_token": "<pad>"}),
        ("llama", "tokenizer.model", MISTRAL_V3, LLAMA),
        ("llama", "tokenizer.model", MISTRAL_V1, LLAMA | {"legacy": True, "add_eos_token": True}),
        ("gemma", "tokenizer.model", MISTRAL_V1, WITH_BOS | GEMMA_ROLES),
        ("mistral", "tokenizer.model", MISTRAL_V3, WITH_BOS),
        ("phi3", "tokenizer.model", MISTRAL_V1, {"legacy": False}),
        ("phi3", "tokenizer.model", XLNET, {"pad_token": "<pad>"}),
    ],
)
def test_sentencepiece_model(tmp_path, model_type, file_name, source, configuration):
    pytest.importorskip("sentencepiece")
    path = hub_file(HUB_MODELS["t5"], file_name) if source == "t5" else data(f"tokenizers/{source}")
    files = {"config.json": {"model_type": model_type}, "tokenizer_config.json": configuration}
    folder = folder_with(tmp_path, files | {file_name: path})
    spec, theirs = read_source(folder, {}), transformers.AutoTokenizer.from_pretrained(folder)
    assert_same_encodings(spec, theirs)
    assert_same_settings(spec, theirs, **(XLNET_TYPE_IDS if model_type == "xlnet" else {}))
