"""Neither rounding nor packing changes what a model computes.

The vocabularies are real. The models are small and random, but for the 2-layer BERT.
"""

import pytest
from support import hub_name

from tokenloom.training import PackedCollator, Packing

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXTS = ["A red fox ran far.", "Rain", "The owl slept all day in the old barn.", "Tea is ready"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def random_model(auto_class, kind, enc, attention="eager", **sizes):
    """Large weights, so that a token that should be hidden makes a visible difference."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(enc.vocab), initializer_range=0.3, **sizes
    )
    return auto_class.from_config(config, attn_implementation=attention).eval()


def same(one, other):
    return torch.allclose(one, other, atol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
def test_rounding_leaves_real_tokens_and_classes_alone(kind, request):
    enc, auto = request.getfixturevalue(kind), transformers.AutoModelForSequenceClassification
    if kind == "bert":
        model = auto.from_pretrained(hub_name("google/bert_uncased_L-2_H-128_A-2"))
    else:
        model = random_model(auto, kind, enc, d_model=16, n_layer=2, n_head=2, d_inner=32)

    def outputs(round_to, *, masked=True):
        batch = enc(TEXTS, TEXTS[::-1], round_to=round_to, return_tensors="pt")
        assert batch["input_ids"].shape[1] % (round_to or 1) == 0
        real = (batch["attention_mask"] if masked else batch.pop("attention_mask")).bool()
        output = model(**batch, output_hidden_states=True)
        return torch.cat([output.hidden_states[-1][real].ravel(), output.logits.ravel()])

    plain = outputs(None)
    assert all(same(outputs(round_to), plain) for round_to in (8, 80, 128, 200))
    assert not same(outputs(80, masked=False), plain)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize(
    ("kind", "block_mask"),
    [("gpt2", False), ("gpt2", True), ("llama", False), ("bert", True), ("roberta", True)],
)
def test_a_packed_row_gives_the_logits_of_its_separate_rows(kind, block_mask, attention, request):
    causal = kind in ("gpt2", "llama")
    enc = request.getfixturevalue("gpt2" if causal else kind)
    auto = transformers.AutoModelForCausalLM if causal else transformers.AutoModelForMaskedLM
    model = random_model(auto, kind, enc, attention, intermediate_size=32, **SMALL)
    pairs = TEXTS[::-1] if kind == "bert" else None
    packing = Packing(enc.tokenize(TEXTS, pairs, add_special_tokens=True), max_length=64)
    collate = PackedCollator(
        enc, causal=causal, block_mask=block_mask, round_to=32, return_tensors="pt"
    )
    batch = collate(list(packing))
    packed = model(**batch)

    rows = [
        enc(TEXTS[row], pairs and pairs[row], return_tensors="pt") for row, *_ in packing.spans(0)
    ]
    apart = [model(**row, labels=row["input_ids"]) for row in rows]
    assert len(rows) == len(TEXTS)
    assert same(packed.logits[:, : batch.lengths[0]], torch.cat([x.logits for x in apart], 1))
    if causal:
        targets = torch.tensor([row.lengths[0] - 1 for row in rows])
        losses = torch.stack([x.loss for x in apart]).nan_to_num()
        assert same(packed.loss, (losses * targets).sum() / targets.sum())
