"""Writing hash files, which a plain lookup of cuDF's kind reads back."""

import pytest
from support import data, hub_file
from support.cudf_model import HashFile

import tokenloom
from tokenloom.compat.cudf import hash_vocab, load_vocabulary_file

SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]


def hashed(folder, tokens, **options):
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    assert hash_vocab(folder / "vocab.txt", folder / "hash.txt", **options) is None
    return HashFile(folder / "hash.txt")


@pytest.mark.parametrize(
    "vocabulary",
    [
        lambda: data("cudf/cudf/vocab.txt"),
        lambda: data("cudf/clx/bert-base-uncased-vocab.txt"),
        lambda: hub_file("google-bert/bert-base-chinese", "vocab.txt"),
    ],
    ids=["sampled", "uncased", "chinese"],
)
def test_every_token_of_a_real_vocabulary_is_found(tmp_path, vocabulary):
    hash_vocab(vocabulary(), tmp_path / "hash.txt")
    table = HashFile(tmp_path / "hash.txt")
    lines = vocabulary().read_text(encoding="utf-8").split("\n")
    ids = {token: number for number, line in enumerate(lines) if (token := line.strip())}
    assert {token: table.find(token) for token in ids} == ids
    assert len(table.slots) == len(ids)
    assert (table.unknown, table.first, table.separator) == (100, 101, 102)
    assert table.find("not a token") is None


@pytest.mark.parametrize("size", [3, 4, 7, 8, 100, 2**16])
def test_any_size_that_fits(tmp_path, size):
    tokens = [*SPECIAL, *(f"w{number}" for number in range(size - 3))]
    table = hashed(tmp_path, tokens)
    assert [table.find(token) for token in tokens] == list(range(size))
    enc = tokenloom.load(tmp_path / "hash.txt", lowercase=False)
    assert enc.tokenize(tokens).ids.tolist() == list(range(size))


def test_lines_are_stripped_and_a_repeat_takes_the_last_id(tmp_path):
    table = hashed(tmp_path, [*SPECIAL, "red", "", " fox\t", "red"])
    assert (table.find("red"), table.find("fox")) == (6, 5)


def test_other_special_tokens(tmp_path):
    options = {"unk_tok": "<unk>", "first_token": "<s>", "sep_token": "</s>"}
    table = hashed(tmp_path, ["</s>", "<s>", "red", "<unk>"], **options)
    assert (table.unknown, table.first, table.separator) == (3, 1, 0)


def test_the_same_vocabulary_gives_the_same_file(vocab_txt, hash_file, tmp_path):
    hash_vocab(load_vocabulary_file(vocab_txt), str(tmp_path / "again.txt"))
    assert (tmp_path / "again.txt").read_bytes() == hash_file.read_bytes()


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (["[UNK]", "[SEP]"], r"no line '\[CLS\]'; name its token with first_token="),
        ([*SPECIAL, "administration", "bfpimeusuaokru"], "line 5: .* same hash as .* on line 4"),
        ([*SPECIAL, *map(str, range(2**16 - 2))], "65537 tokens, and .* at most 65536"),
    ],
    ids=["no first token", "equal keys", "too many"],
)
def test_a_refusal_leaves_the_old_file(tmp_path, tokens, message):
    (tmp_path / "hash.txt").write_text("old")
    with pytest.raises(ValueError, match=message):
        hashed(tmp_path, tokens)
    assert (tmp_path / "hash.txt").read_text() == "old"


def test_mixed_up_paths_lose_nothing(vocab_txt, hash_file):
    content = vocab_txt.read_bytes()
    with pytest.raises(ValueError, match="would replace"):
        hash_vocab(vocab_txt, vocab_txt)
    with pytest.raises(ValueError, match="is a hash file, which holds no strings"):
        hash_vocab(hash_file, vocab_txt)
    assert vocab_txt.read_bytes() == content
