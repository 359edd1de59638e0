"""One of every public thing that can be pickled, and what each must do once it is restored.

It uses public names alone. scripts/make_pickles.py stores its results for a release.
"""

import functools
import json
import warnings
from pathlib import Path

import numpy as np

import tokenloom
from tokenloom import corpus, training, vocabulary
from tokenloom.compat import cudf, tiktoken

SAMPLE = Path(__file__).resolve().parents[2] / "examples" / "sample"
TEXTS = ["The loom weaves threads into cloth.", "Weavers work quickly!", "a tea 茶"]
LETTERS = sorted(set("".join(TEXTS)) - {" ", "茶"})
CHAT = "{% for m in messages %}{{ m.role[0] }} {{ m.content }} [SEP] {% endfor %}"
_MODELS = {
    "bpe": {
        "type": "BPE",
        "vocab": {piece: i for i, piece in enumerate(["?", *LETTERS, "ea", "tea"])},
        "merges": ["e a", "t ea"],
        "unk_token": "?",
    },
    "unigram": {
        "type": "Unigram",
        "vocab": [[piece, -1.0] for piece in ["?", *LETTERS, "ea", "loom"]],
        "unk_id": 0,
    },
    "word level": {"type": "WordLevel", "vocab": {"?": 0, "loom": 1, "tea": 2}, "unk_token": "?"},
}


def make_all():
    """By name. It writes files to the current folder."""
    Path("vocab.txt").write_bytes((SAMPLE / "vocab.txt").read_bytes())
    cudf.hash_vocab("vocab.txt", "hash.txt")
    enc = tokenloom.load("vocab.txt", lowercase=True, chat_template=CHAT)
    return _encoders(enc) | _arrays(enc) | _training(enc) | _replacements(enc) | _since_0_2(enc)


def _encoders(enc):
    made = {}
    for name, model in _MODELS.items():
        document = {"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}
        Path("tokenizer.json").write_text(json.dumps(document))
        made[name] = tokenloom.load("tokenizer.json")
    pad = tokenloom.Pad(max_length=6, padding_side="left")
    return made | {
        "word piece": enc,
        "hashed": tokenloom.load("hash.txt", lowercase=True),
        "added tokens": enc.add_tokens(["weaves"]),
        "replaced stages": enc.replace(annotate=sorted, process=pad, onehot=tokenloom.one_hot),
        "words": tokenloom.from_words(["loom", "tea"]),
        "words with a split": tokenloom.from_words(["loom", "tea"], split=str.split),
        "partial": functools.partial(enc, max_length=5),
        "stages": enc.stages,
        "vocabulary": enc.vocab,
        "pad": pad,
        "error": tokenloom.FormatError("it is damaged"),
        "functions": [tokenloom.load, corpus.shard, training.causal_labels, cudf.subword_tokenize],
    }


def _arrays(enc):
    return {
        "tokens": enc.tokenize(TEXTS, TEXTS[::-1], align=True),
        "tokens of one string": enc.tokenize(TEXTS[0]),
        "finished tokens": enc.tokenize(TEXTS, max_length=5, overlap=1, align=True),
        "built tokens": tokenloom.Tokens([5, 6, 7], [0, 1, 3]),
        "batch": enc(TEXTS, max_length=6, overlap=1, align=True),
        "texts": enc.stages.annotate([["a", "tea"], ["loom"]]),
        "one-hot": tokenloom.one_hot(enc(TEXTS))["input_ids"],
    }


def _training(enc):
    lengths = [3, 9, 4, 8, 2, 7, 7]
    sampler = training.BucketSampler(lengths, batch_size=2, buckets=2, seed=3)
    masker = training.MaskedLM(enc, rate=0.5, whole_word=True, seed=1, max_length=9)
    for each in (sampler, masker):
        each.set_epoch(2)
    Path("texts.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    corpus.shard(enc, "texts.txt", "shards", progress=False)
    return {
        "collator": training.Collator(enc, round_to=4, padding_side="left", causal=True),
        "packed collator": training.PackedCollator(enc, round_to=16),
        "bucket sampler": sampler,
        "budget sampler": training.TokenBudgetSampler(lengths, max_tokens=16, seed=3),
        "packing": training.Packing(enc.tokenize(TEXTS), max_length=8),
        "masker": masker,
        "answer": training.Answer("tea", 2, 5, 1.5, 0.5),
        "shards": corpus.Shards("shards"),
        "batch tokenizer": corpus.BatchTokenizer(enc, add_special_tokens=True),
    }


def _replacements(enc):
    from transformers import PreTrainedTokenizerFast

    from tokenloom.compat.transformers import wrap

    enc.save("tokenizer.json")
    original = PreTrainedTokenizerFast(tokenizer_file="tokenizer.json", pad_token="[PAD]")
    subword = cudf.SubwordTokenizer("hash.txt", max_length=8, stride=6)
    return {
        "transformers": wrap(original),
        "transformers result": wrap(original)(TEXTS, padding=True),
        "cudf of a hash file": subword,
        "cudf of a vocab.txt": cudf.SubwordTokenizer("vocab.txt", max_length=8, stride=6),
        "cudf vocabulary": cudf.load_vocabulary_file("vocab.txt"),
        "cudf result": subword.encode(TEXTS),
    }


def _since_0_2(enc):
    tokens = enc.tokenize(TEXTS, add_special_tokens=True)
    chat = [{"role": "user", "content": "tea"}, {"role": "assistant", "content": "loom"}]
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ea": 256}
    return {
        "chunk": enc.chunk(TEXTS[0], 4)[1],
        "sampling": tokenloom.Sampling(dropout=0.5, seed=4),
        "labelled tokens": enc.tokenize_chat([chat], labels=True),
        "pad with an end token": tokenloom.Pad(append_eos=True),
        "mixture": training.Mixture([tokens, enc.tokenize(["a tea"])], length=6, rows=5, seed=2),
        "windows": training.Windows(tokens, max_length=5, overlap=1),
        "entity": training.Entity("tea", 2, 5, "DRINK", 0.5),
        "comparison": vocabulary.compare({"sample": enc}, TEXTS),
        "tiktoken": tiktoken.Encoding(
            "bytes", pat_str=r"\w+|\W", mergeable_ranks=ranks, special_tokens={"<e>": 257}
        ),
    }


def results(name, thing):
    """What using it gives, as JSON's types."""
    with warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(_use(name, thing), default=lambda array: array.tolist()))


def _use(name, thing):
    enc = tokenloom.load(SAMPLE / "vocab.txt", lowercase=True)
    tokens = enc.tokenize(TEXTS, add_special_tokens=True)
    match name:
        case "hashed":
            return thing(TEXTS)
        case "word piece":
            chat = thing.chat([{"role": "user", "content": "tea"}])
            return _encoded(thing), chat, thing.stream().push(90)
        case "replaced stages":
            batch = thing(TEXTS)
            return batch["input_ids"].indices, thing.decode_text(batch), repr(thing)
        case "partial" | "masker":
            return thing(TEXTS)
        case "stages":
            batch = thing.onehot(thing.process(enc.tokenize(thing.annotate(TEXTS))))
            return thing.textprocess(thing.decode(batch))
        case "vocabulary":
            return thing.to_dict(), thing.special_tokens, thing.id_to_token(93)
        case "pad":
            return thing(enc.tokenize(TEXTS)), repr(thing)
        case "error":
            return type(thing).__name__, str(thing), thing.args
        case "functions":
            return [function.__name__ for function in thing]
        case "batch":
            depth = tokenloom.one_hot(thing)["input_ids"].depth
            return thing, thing.lengths, thing.source_rows, thing.offsets, thing.word_ids, depth
        case "texts":
            return thing.to_list(), enc(thing)
        case "one-hot":
            return thing.shape, thing @ np.arange(thing.depth)
        case "collator" | "packed collator":
            return thing(tokens)
        case "bucket sampler" | "budget sampler":
            return list(thing), thing.padding_waste
        case "packing":
            return [(thing[i], thing.spans(i)) for i in range(len(thing))], thing.fill
        case "answer" | "cudf result" | "chunk" | "entity":
            return thing._asdict()
        case "sampling" | "pad with an end token":
            return repr(thing)
        case "labelled tokens":
            return thing.to_list(), thing.labels
        case "mixture" | "windows":
            return [thing[i] for i in range(len(thing))]
        case "comparison":
            return thing.to_dict()
        case "tiktoken":
            return thing.name, thing.encode("a tea<e>", allowed_special="all")
        case "shards":
            return list(thing)
        case "batch tokenizer":
            return thing({"text": TEXTS})
        case "transformers":
            return dict(thing(TEXTS, padding=True)), type(thing).__mro__[1].__name__
        case "transformers result":
            return dict(thing), thing.word_ids(1)
        case "cudf of a hash file" | "cudf of a vocab.txt":
            return thing.encode(TEXTS), thing(TEXTS, max_length=6, return_tensors="np")
        case "cudf vocabulary":
            return cudf.subword_tokenize(TEXTS, thing, 8), tokenloom.load(thing, lowercase=True)(
                TEXTS
            )
    if isinstance(thing, tokenloom.Tokens):
        offsets = getattr(thing, "offsets", None)
        return thing.to_list(), thing.type_ids, thing.source_rows, offsets, tokenloom.Pad()(thing)
    return _encoded(thing)


def _encoded(enc):
    batch = enc(TEXTS, align=True)
    return batch, batch.offsets, enc.decode_text(batch), len(enc.vocab), repr(enc)
