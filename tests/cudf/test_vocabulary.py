"""A vocabulary is read once and compiled once."""

import pickle

import pytest

import tokenloom
from tokenloom._compiler import pipeline
from tokenloom.compat.cudf import SubwordTokenizer, load_vocabulary_file, subword_tokenize


@pytest.fixture
def builds(monkeypatch):
    """Each spec that is compiled to tables."""
    specs, compile_pipeline = [], pipeline.compile_pipeline

    def counted(spec):
        specs.append(spec)
        return compile_pipeline(spec)

    monkeypatch.setattr(pipeline, "compile_pipeline", counted)
    return specs


def test_100_calls_need_no_file_one_build_and_one_upload(either_file, builds, gpu):
    vocabulary = load_vocabulary_file(either_file)
    either_file.unlink()
    for length in range(3, 103):
        assert subword_tokenize(["best"], vocabulary, length)[0][0] == 14
        assert SubwordTokenizer(vocabulary, length).encode(["best"])[0].tolist() == [[14]]
        output = SubwordTokenizer(vocabulary, True)(["best"], length, 1, truncation=True)
        assert output["input_ids"][0, :3].tolist() == [2, 14, 3]
    assert len(builds) == 1
    if gpu:
        assert gpu.uploads == 1
        assert gpu.launches["write_cells"] == 300


def test_load_takes_it_in_either_case(either_file):
    vocabulary = load_vocabulary_file(either_file)
    either_file.unlink()
    assert load_vocabulary_file(vocabulary) is vocabulary
    for lowercase, token_id in [(True, 7), (False, 17)]:
        enc = tokenloom.load(vocabulary, lowercase=lowercase)
        assert enc("This")["input_ids"].tolist() == [[2, token_id, 3]]
        assert subword_tokenize(["This"], vocabulary, 1, do_lower=lowercase)[0][0] == token_id


def test_a_path_is_read_again_only_when_its_file_changes(vocab_txt, builds):
    for _ in range(3):
        assert subword_tokenize(["best"], str(vocab_txt), 1)[0].tolist() == [14]
    assert len(builds) == 1
    vocab_txt.write_text("[UNK]\nbest\n")
    assert subword_tokenize(["best"], str(vocab_txt), 1)[0].tolist() == [1]


def test_a_pickled_tokenizer_needs_no_file(either_file, gpu):
    content = pickle.dumps(SubwordTokenizer(either_file, 1, do_lower=False))
    either_file.unlink()
    assert pickle.loads(content).encode(["This is"])[0].tolist() == [[17], [8]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b'{"model": {}}', "neither a hash file nor a vocab.txt"),
        (b"<unk>\nred\n", "unk_tok="),
        ("1\n2\n3\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, content, message):
    (tmp_path / "file.txt").write_bytes(content)
    with pytest.raises(tokenloom.FormatError, match=rf"file\.txt.*{message}"):
        SubwordTokenizer(tmp_path / "file.txt")


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        load_vocabulary_file(tmp_path / "absent.txt")
    with pytest.raises(tokenloom.FormatError, match="not a regular file"):
        load_vocabulary_file(tmp_path)
    with pytest.raises(TypeError, match="not list"):
        subword_tokenize(tmp_path, ["the arguments are swapped"])
