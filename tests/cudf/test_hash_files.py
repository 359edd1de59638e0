"""Loading cuDF's hash files."""

import pickle
import re

import pytest
from support import HARD_TEXTS, corpus, data
from support.cudf_model import HashFile, key_of

import tokenloom
from tokenloom._formats.readers.hash_file.text import parse_table
from tokenloom._spec.hashed import token_key
from tokenloom.compat.cudf import hash_vocab, load_vocabulary_file

UNCASED = "cudf/clx/bert-base-uncased-hash.txt", "cudf/clx/bert-base-uncased-vocab.txt"
REAL_FILES = [
    UNCASED,
    ("cudf/clx/bert-base-cased-hash.txt", "cudf/clx/bert-base-cased-vocab.txt"),
    ("cudf/cudf/vocab-hash.txt", "cudf/cudf/vocab.txt"),
    ("cudf/cudf/vocab-hash-24.10.txt", "cudf/cudf/vocab.txt"),
]


def ids(source, texts, lowercase=True):
    return tokenloom.load(source, lowercase=lowercase).tokenize(texts).to_list()


@pytest.mark.parametrize(
    ("token", "key"),
    [("a", 97), ("é", 233), ("##", 2296000), ("the", 499181363313), ("##ing", 233297689050786)],
)
def test_keys(token, key):
    assert token_key(token) == key_of(token) == key


def test_the_plain_lookup_follows_the_worked_example():
    table = HashFile(data(UNCASED[0]))
    assert table.place("the") == (3032, 12134, 6, 5)
    assert table.find("the") == 1996


@pytest.mark.parametrize(("hashed", "plain"), REAL_FILES)
def test_every_token_of_a_real_file_is_found(hashed, plain):
    tokens = data(plain).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    enc = tokenloom.load(data(hashed), lowercase=False)
    assert len(enc.vocab) == len(tokens)
    assert [enc.vocab.token_to_id(token) for token in tokens] == list(range(len(tokens)))

    # And by the native lookup: a continuation follows a character that starts no longer token.
    words = [token.replace("##", "ß", 1) for token in tokens]
    assert enc.tokenize(words).to_list() == ids(data(plain), words, lowercase=False)


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize(("hashed", "plain"), REAL_FILES)
def test_a_hash_file_gives_the_ids_of_its_vocabulary(hashed, plain, lowercase):
    from tokenizers import BertWordPieceTokenizer

    sentences = data("cudf/cudf/test_sentences.txt").read_text(encoding="utf-8").splitlines()
    assert len(sentences) == 100
    texts = [*sentences, *HARD_TEXTS, *corpus("en", 300)]
    found = ids(data(hashed), texts, lowercase)
    assert found == ids(data(plain), texts, lowercase)

    reference = BertWordPieceTokenizer(str(data(plain)), lowercase=lowercase)
    assert found[:100] == [reference.encode(s, add_special_tokens=False).ids for s in sentences]


def test_only_a_hash_file_mistakes_a_word_that_shares_a_key():
    hashed, plain = map(data, UNCASED)
    assert ids(hashed, ["bfpimeusuaokru", "administration"]) == [[3447], [3447]]
    assert 3447 not in ids(plain, "bfpimeusuaokru")[0]


def test_a_file_made_by_hand_may_have_empty_slots_and_overlapping_bins(tmp_path):
    words = {"red": 7, "fox": 9, "##es": 300}
    slots = {key_of(word) % 29: key_of(word) << 16 | number for word, number in words.items()}
    lines = [1, 0, 5, *[f"{1 << 16 | 29} 0"] * 5, 29, *(slots.get(n, 0) for n in range(29))]
    path = tmp_path / "table"
    path.write_text("".join(f"{line}\n" for line in [*lines, 100, 101, 102, ""]))
    batch = tokenloom.load(path, lowercase=True)("Red foxes hen")
    assert batch["input_ids"].tolist() == [[101, 7, 9, 300, 100, 102]]


def test_the_three_special_ids_are_the_files(tmp_path):
    (tmp_path / "vocab.txt").write_text("red\n</s>\n<s>\n<unk>\n")
    hash_vocab(tmp_path / "vocab.txt", tmp_path / "hash.txt", "<unk>", "<s>", "</s>")
    enc = tokenloom.load(tmp_path / "hash.txt", lowercase=True)
    assert enc("red hen")["input_ids"].tolist() == [[2, 0, 3, 1]]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text + "\n \n\n",
        lambda text: text.rstrip(),
        lambda text: text.replace(" ", "\t").replace("\n", " \n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    ],
    ids=["CRLF", "CR", "BOM", "blank last lines", "no last line end", "tabs", "Notepad"],
)
@pytest.mark.parametrize("read", [str, load_vocabulary_file])
def test_a_file_loads_the_same_however_it_was_saved(either_file, resave, read):
    either_file.write_bytes(resave(either_file.read_text(encoding="utf-8")).encode())
    enc = tokenloom.load(read(either_file), lowercase=True)
    assert enc("[PAD] the books 9 hen")["input_ids"].tolist() == [[2, 0, 13, 15, 16, 27, 1, 3]]
    assert len(enc.vocab) == 28


def with_line(path, number, change):
    lines = path.read_text().split("\n")
    lines[number - 1] = str(change(lines[number - 1]))
    path.write_text("\n".join(lines))


# The file has 3 lines of header, bins on lines 4 to 10, a count, slots on 12 to 39, and 3 ids.
@pytest.mark.parametrize(
    ("line", "change", "fault"),
    [
        (1, lambda old: f"BERT uncased\n{old}", "expected the multiplier, found 'BERT uncased'"),
        (2, lambda old: f"-{old}", "expected the addend"),
        (3, lambda old: 0, "the number of bins must be at least 1"),
        (5, lambda old: old.split()[0], "expected a bin's coefficient and offset"),
        (5, lambda old: f"{2**16 + 3} 26", "this bin reaches past the 28 slots"),
        (11, lambda old: "many", "expected the number of slots"),
        (20, lambda old: "", "expected a slot, found ''"),
        (20, lambda old: 2**64, "expected a slot"),
        (20, lambda old: f"{float(old):E}", "expected a slot"),
        (20, lambda old: int(old) + 2**16, "lines 1 to 3 and the bin on line"),
        (39, lambda old: int(old) >> 16 << 16 | (int(old) + 1) % 2**16 % 28, "this token and that"),
        (41, lambda old: 2**16, "the id of the first token must be below 65536"),
        (43, lambda old: 5, "expected the file to end"),
    ],
)
@pytest.mark.parametrize(
    "read", [lambda p: tokenloom.load(p, lowercase=True), load_vocabulary_file]
)
def test_damage_is_reported_with_its_line(hash_file, line, change, fault, read):
    with_line(hash_file, line, change)
    message = re.escape(f"{hash_file}, line {line}: {fault}")
    with pytest.raises(tokenloom.FormatError, match=message):
        read(hash_file)


def test_a_file_cut_after_any_line_says_where_it_ends(hash_file):
    lines = hash_file.read_text().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        hash_file.write_text("".join(lines[:kept]))
        with pytest.raises(tokenloom.FormatError, match=f"line {kept + 1}: .* but the file ends"):
            load_vocabulary_file(hash_file)


def test_a_huge_count_is_refused_without_allocating(hash_file):
    with_line(hash_file, 11, lambda old: 2**63)
    with pytest.raises(tokenloom.FormatError, match="line 43: expected a slot, but the file ends"):
        parse_table(hash_file)


def test_it_needs_lowercase(hash_file):
    with pytest.raises(ValueError, match="Pass lowercase=True"):
        tokenloom.load(hash_file)


def test_whatever_needs_strings_says_that_there_are_none(hash_file):
    enc = tokenloom.load(hash_file, lowercase=True)
    for attempt in [
        lambda: enc.decode_text([7]),
        lambda: enc.decode_tokens([7]),
        lambda: enc.stream(),
        lambda: enc.vocab.id_to_token(7),
        lambda: enc.vocab.to_dict(),
        lambda: enc.save(hash_file.with_name("tokenizer.json")),
    ]:
        with pytest.raises(ValueError, match=r"a hash file holds no strings.*vocab\.txt"):
            attempt()


def test_the_encoder_aligns_saves_and_pickles(hash_file):
    enc = tokenloom.load(hash_file, lowercase=True)
    enc.save(compiled := hash_file.with_name("hash.loom"))
    for each in [enc, tokenloom.load(compiled), pickle.loads(pickle.dumps(enc))]:
        tokens = each.tokenize("Tést books", align=True)
        assert tokens.ids.tolist() == [10, 15, 16]
        assert tokens.offsets.tolist() == [[0, 4], [5, 9], [9, 10]]
    assert enc.add_tokens("hen").tokenize("a hen").to_list() == [[9, 28]]
