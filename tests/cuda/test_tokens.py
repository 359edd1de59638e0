"""The kernels find the CPU's tokens, and leave it only the rows that they must."""

import itertools
import json

import pytest
from support import HARD_TEXTS, corpus, data, tokenizer_json
from support.gpu_parity import Twins, check_random_tokenizer, device_column, every_code_point
from support.host_cupy import get_default_memory_pool
from support.host_gpu import CRAMPED, FULL_SIZE, TINY, host_gpu
from support.random_text import random_texts

import tokenloom
from tokenloom.compat.cudf import hash_vocab


def test_hard_texts(bert, gpu):
    bert.tokenize(HARD_TEXTS)
    bert.tokenize(HARD_TEXTS, split_special_tokens=True)
    assert gpu.cpu_calls == 0
    assert gpu.hard_rows < 4 * len(HARD_TEXTS) // 20


def test_random_texts(bert, gpu):
    texts = random_texts(0, 2000, ["[MASK]", "[SEP]", "[CLS", "[[PAD]]"])
    bert.tokenize(texts)
    assert gpu.cpu_calls == 0
    assert 0 < gpu.hard_rows < 2 * len(texts) // 4


def test_a_hash_file(vocab_txt, tmp_path, gpu):
    hash_vocab(vocab_txt, tmp_path / "hash.txt")
    Twins(tokenloom.load(tmp_path / "hash.txt", lowercase=False)).tokenize(HARD_TEXTS)
    assert gpu.launches["match_hashed_word_piece"] and not gpu.launches["match_word_piece"]


@pytest.mark.parametrize("name", ["uncased-vocab", "uncased-hash", "cased-vocab"])
def test_ordinary_text_never_goes_to_the_cpu(name, gpu):
    enc = tokenloom.load(data(f"cudf/clx/bert-base-{name}.txt"), lowercase="uncased" in name)
    twins = Twins(enc)
    for language, documents in {"en": 15, "zh": 15, "multi": 40, "short": 500}.items():
        twins.tokenize(corpus(language, documents))
    assert (gpu.hard_rows, gpu.cpu_calls) == (0, 0)


@pytest.mark.parametrize("model", ["bert-chinese", "mpnet"])
def test_published_tokenizers(model, gpu):
    twins = Twins(tokenloom.load(tokenizer_json(model)))
    texts = [*HARD_TEXTS, *corpus("zh", 5), "a <mask> b", "a<mask>[MASK]"]
    twins.tokenize(texts)
    twins.pad(texts, texts[::-1], max_length=40, align=True)


def test_a_sample_of_all_code_points(vocab_txt):
    codes = itertools.chain(range(0x3400), range(0x3400, 0x20000, 7), range(0x20000, 0x110000, 499))
    with host_gpu(FULL_SIZE) as gpu:
        Twins(tokenloom.load(vocab_txt, lowercase=True)).tokenize(every_code_point(codes))
    assert gpu.hard_rows < 2 * 200


@pytest.mark.parametrize("seed", range(16))
def test_random_tokenizers(seed, tmp_path):
    with host_gpu(TINY if seed % 2 else CRAMPED) as gpu:
        check_random_tokenizer(seed, tmp_path)
    assert gpu.cpu_calls == 0


def test_added_tokens_are_found_by_the_kernels(bert, gpu):
    twins = Twins(bert.cpu.add_tokens(["covid", "covid19", "new york", "中文"]))
    texts = ["xCOVID19y [SEP]co\u200bvíd", "New\tYork[MASK]中文字", "cov", "id new", " york"]
    tokens = twins.tokenize(texts)
    assert tokens[0].tolist().count(len(bert.cpu.vocab) + 1) == 1
    assert (gpu.hard_rows, gpu.cpu_calls) == (0, 0)


def test_overlapping_added_tokens_go_to_the_cpu(bert, gpu):
    Twins(bert.cpu.add_tokens(["aba"])).tokenize(["aba", "ababa", "abaaba"])
    assert gpu.hard_rows == 2  # One row, with and without alignment.


@pytest.mark.parametrize("column", [list, device_column])
def test_the_cpus_tokens_take_their_rows_places(bert, gpu, column):
    """Those rows grow or shrink, lie first, last and side by side, and span tiles."""
    twins = Twins(bert.cpu.add_tokens(["aba"]))
    hard = ["ababa", "x ababababa y " * 400, "a\U0001d16d\U0001d165 b"]
    for texts in (hard, [*hard, "", "c d " * 1500, "", hard[0]], ["", "e", hard[1], "f g", ""]):
        twins.tokenize(column(texts))
        twins.pad(column(texts), texts[::-1], max_length=30, truncation_side="left", align=True)
    assert (gpu.hard_rows, gpu.cpu_calls) == (4 * (3 + 4 + 1), 0)


def test_a_hard_row_adds_no_pass_over_the_columns_tokens(vocab_txt):
    def peak_bytes(texts):
        column = device_column(texts)
        pool.free_all_blocks()
        twins.gpu(column, max_length=4)
        return pool.total_bytes()

    with host_gpu(FULL_SIZE) as gpu:
        twins, pool = Twins(tokenloom.load(vocab_txt, lowercase=True)), get_default_memory_pool()
        easy, hard = ["a b " * 500] * 50, "a\U0001d16d\U0001d165 b"
        assert peak_bytes([hard, *easy]) - peak_bytes(["a", *easy]) < 2000
    assert (gpu.hard_rows, gpu.threads["copy_rows"]) == (1, len(hard.encode()))
    assert gpu.threads["move_tokens"] == len(twins.cpu.tokenize(hard).ids)


def test_a_kept_mark_that_changes_places_with_a_stripped_one(tmp_path, gpu):
    """U+1D15E is a note head and a stem, and the stem takes the overlay's offsets."""
    path = tmp_path / "vocab.txt"
    path.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n\U0001d157\n##\U0001d165\n", encoding="utf-8")
    tokens = Twins(tokenloom.load(path, lowercase=True)).tokenize(["\U0001d15e\u0334"])
    assert tokens.offsets.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize("letter", ["a", "é", "я", "한", "\U00010428"])
def test_words_around_the_length_limit(bert, gpu, letter):
    bert.tokenize([f"a {letter * count} b" for count in (32, 33, 34, 50, 99, 100, 101, 102)])
    assert gpu.hard_rows == 0


def test_a_giant_word_needs_the_cpu_only_for_its_offsets(bert, gpu):
    texts = ["a " + "b" * 20_000 + " c"]
    assert bert.gpu.tokenize(texts).to_list() == bert.cpu.tokenize(texts).to_list()
    assert gpu.hard_rows == 0
    bert.tokenize(texts)
    assert gpu.hard_rows == 1


def test_long_runs_of_deleted_characters(bert):
    counts = [1, 40, *range(TINY.reach_bytes - 3, TINY.reach_bytes + 3), 5000]
    bert.tokenize([f"a{mark * count}b c" for count in counts for mark in "\0\u0301"])


def test_words_longer_than_the_kernels_buffer(vocab_txt, tmp_path, gpu):
    path = tmp_path / "tokenizer.json"
    tokenloom.load(vocab_txt, lowercase=True).save(path)
    document = json.loads(path.read_text(encoding="utf-8"))
    document["model"]["max_input_chars_per_word"] = 1000
    path.write_text(json.dumps(document))
    Twins(tokenloom.load(path)).tokenize(["a" * count for count in (400, 401, 1000)])
    assert gpu.hard_rows == 2 * 2


def test_one_huge_row(bert, gpu):
    text = "Words, wörds 中文 [MASK]unknowing 한국어\u200b. " * 4000
    bert.tokenize(["before", text, "after"])
    bert.pad(device_column([text]), max_length=128, overlap=16, align=True)
    assert (gpu.hard_rows, gpu.cpu_calls) == (0, 0)


def test_a_tile_may_end_at_any_byte(vocab_txt):
    tail = "wörking[MASK]中\u200b文 a\u0301b 😀"
    with host_gpu() as gpu:
        twins = Twins(tokenloom.load(vocab_txt, lowercase=True))
        for indent in range(len(tail.encode()) + 2):
            twins.tokenize([" " * (TINY.tile_bytes - indent - 1), "x", "", tail])
            twins.tokenize(["x " * 8 + " " * (TINY.tile_bytes - indent - 16) + tail])
    assert gpu.hard_rows == 0
    assert gpu.launches["survey"] > 4 * len(tail.encode())


@pytest.mark.parametrize("align", [False, True])
def test_words_and_segments(bert, gpu, align):
    words = [["Hello", "wörlds", "", "a b"], ["[SEP]"], ["x", "y"]]
    bert.tokenize(words, is_split_into_words=True)
    bert.tokenize(HARD_TEXTS[:40], HARD_TEXTS[40:80])
    bert.tokenize([["a", "b c", "d"], ["e"]], add_special_tokens=True)
    bert.tokenize(HARD_TEXTS[:40], max_length=6, overlap=1, add_special_tokens=True)
    bert.pad(words, is_split_into_words=True, align=align)
    bert.pad(words, words[::-1], is_split_into_words=True, align=align)
    assert gpu.cpu_calls == 0
