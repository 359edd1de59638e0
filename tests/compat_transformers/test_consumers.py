"""Code that takes a tokenizer gives the same results with a wrapped one, and runs on our engine.

The models are tiny and random, so that every id and mask shows in what they return.
"""

import pytest

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")
datasets = pytest.importorskip("datasets")

from support import hub_name  # noqa: E402
from support.drop_in import both, exactly, original_calls  # noqa: E402

from tokenloom.compat.transformers import wrap  # noqa: E402

TEXTS = ["Mara Lindqvist left Oslo at dawn.", "Is it raining?", "Unhappily, no.", "Tea is ready."]
TAGS = dict(enumerate(["O", "B-PER", "I-PER"]))


def assert_same(model, use, *, left_to_original=()):
    def run(tokenizer):
        transformers.set_seed(0)
        return exactly(use(tokenizer))

    plain, wrapped = both(model)
    with original_calls() as calls:
        expected = run(plain)
        assert calls.keys() - set(left_to_original)
        calls.clear()
        assert run(wrapped) == expected
    assert calls.keys() <= set(left_to_original)


def tiny_bert(kind, **options):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "initializer_range": 0.5}
    config = transformers.BertConfig(num_hidden_layers=1, num_attention_heads=1, **sizes, **options)
    return kind(config).eval()


def test_trainer(tmp_path):
    def train(tokenizer):
        data = datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 1, 1, 0]})
        data = data.map(lambda rows: tokenizer(rows["text"], truncation=True), batched=True)
        arguments = transformers.TrainingArguments(
            tmp_path, max_steps=2, per_device_train_batch_size=3, use_cpu=True, disable_tqdm=True
        )
        model = tiny_bert(transformers.BertForSequenceClassification)
        trainer = transformers.Trainer(
            model, arguments, train_dataset=data, processing_class=tokenizer
        )
        loss = trainer.train().training_loss
        saved = (tmp_path / "checkpoint-2" / "tokenizer_config.json").read_text()
        return {"loss": loss, "scores": trainer.predict(data).predictions, "saved": saved}

    assert_same("bert", train)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("DataCollatorWithPadding", {"pad_to_multiple_of": 8}),
        ("DataCollatorForLanguageModeling", {"mlm_probability": 0.5}),
        ("DataCollatorForLanguageModeling", {"mlm": False}),
        ("DataCollatorForTokenClassification", {}),
        ("DataCollatorForSeq2Seq", {}),
    ],
)
def test_collators(name, options):
    def collate(tokenizer):
        rows = [tokenizer(text, return_special_tokens_mask=True) for text in TEXTS]
        if name.endswith(("Classification", "Seq2Seq")):
            rows = [{**row, "labels": [w or 0 for w in row.word_ids()]} for row in rows]
        return getattr(transformers, name)(tokenizer, **options)(rows)

    assert_same("bert", collate)


def tokenize_and_count(rows, tokenizer):
    with original_calls() as calls:
        encoded = tokenizer(rows["text"], truncation=True, max_length=8)
    return {**encoded, "by_original": [calls.total()] * len(rows["text"])}


@pytest.mark.filterwarnings("error::dill.PicklingWarning")
def test_datasets_map_in_two_processes():
    data = datasets.Dataset.from_dict({"text": TEXTS * 3})

    def mapped(tokenizer):
        options = {"batched": True, "num_proc": 2, "fn_kwargs": {"tokenizer": tokenizer}}
        return data.map(tokenize_and_count, **options).to_dict()

    expected, found = map(mapped, both("bert"))
    assert (set(expected.pop("by_original")), set(found.pop("by_original"))) == ({1}, {0})
    assert found == expected


def test_calls_do_not_change_the_hash_that_datasets_caches_by():
    _, wrapped = both("bert")
    before = datasets.fingerprint.Hasher.hash(wrapped)
    wrapped(TEXTS, padding="max_length", truncation=True, max_length=11).word_ids()
    assert datasets.fingerprint.Hasher.hash(wrapped) == before


@pytest.mark.parametrize(
    ("task", "kind", "texts", "options"),
    [
        ("text-classification", "SequenceClassification", TEXTS, {"top_k": None, "batch_size": 2}),
        ("ner", "TokenClassification", TEXTS, {"aggregation_strategy": "first"}),
        (
            "ner",
            "TokenClassification",
            [TEXTS[0] * 70],
            {"aggregation_strategy": "max", "stride": 8},
        ),
        ("fill-mask", "MaskedLM", ["Tea is [MASK].", "A [MASK] fox"], {}),
    ],
)
def test_pipelines_of_encoders(task, kind, texts, options):
    def predict(tokenizer):
        model = tiny_bert(getattr(transformers, f"BertFor{kind}"), id2label=TAGS)
        results = transformers.pipeline(task, model, tokenizer=tokenizer)(texts, **options)
        assert any(results)
        return results

    assert_same("bert", predict, left_to_original=["_decode"])  # Of a few ids at a time.


def test_generation_with_a_pipeline_stop_strings_and_a_streamer():
    def generate(tokenizer):
        config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=1, initializer_range=0.5)
        model = transformers.GPT2LMHeadModel(config).eval()
        pipeline = transformers.pipeline("text-generation", model, tokenizer=tokenizer)
        streamer = transformers.TextIteratorStreamer(tokenizer)
        prompt = tokenizer(TEXTS[0], return_tensors="pt")
        options = {"max_new_tokens": 6, "stop_strings": ["e"], "tokenizer": tokenizer}
        ids = model.generate(**prompt, streamer=streamer, **options)
        return [ids, list(streamer), pipeline(TEXTS, max_new_tokens=4, batch_size=2)]

    assert_same("gpt2", generate, left_to_original=["_decode"])


def test_sentence_transformers():
    sentence_transformers = pytest.importorskip("sentence_transformers")
    model = sentence_transformers.SentenceTransformer(
        hub_name("sentence-transformers/all-MiniLM-L6-v2"), device="cpu"
    )
    texts = [*TEXTS, "rain " * 300]
    expected = model.encode(texts)
    model[0].processor = wrap(model.tokenizer)
    with original_calls() as calls:
        assert (model.encode(texts) == expected).all()
    assert not calls
