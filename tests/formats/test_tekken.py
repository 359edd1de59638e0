"""tekken.json gives Mistral's ids. scripts/compare_publishers.py runs mistral-common itself."""

import base64
import json
import lzma

import pytest
from support import HARD_TEXTS, corpus, data
from support.tekken_files import tekken_document

import tokenloom


def load(folder, document, **layout):
    (folder / "tekken.json").write_text(json.dumps(document, **layout))
    return tokenloom.load(folder)


def test_the_real_file_is_tiktoken_after_the_special_ids(tmp_path):
    tiktoken = pytest.importorskip("tiktoken")
    content = lzma.decompress(data("tokenizers/today/tekken_240911.json.xz").read_bytes())
    (tmp_path / "tekken_240911.json").write_bytes(content)
    enc, document = tokenloom.load(tmp_path / "tekken_240911.json"), json.loads(content)
    ranks = {base64.b64decode(e["token_bytes"]): e["rank"] for e in document["vocab"][:130_072]}
    theirs = tiktoken.Encoding(
        "x", pat_str=document["config"]["pattern"], mergeable_ranks=ranks, special_tokens={}
    )
    texts = [*HARD_TEXTS, *corpus("multi", 20)]
    tokens = enc.tokenize(texts, add_special_tokens=True)
    assert tokens.to_list() == [[1, *(i + 1000 for i in theirs.encode(text))] for text in texts]
    assert enc.decode_text(tokens, skip_special_tokens=True) == texts
    assert (len(enc.vocab), enc.vocab.pad_id) == (131_072, 11)


@pytest.mark.parametrize("layout", [{}, {"indent": 1}, {"sort_keys": True}])
@pytest.mark.parametrize("is_reordered", [False, True])
def test_any_layout_of_the_json(tmp_path, layout, is_reordered):
    document = tekken_document()
    if is_reordered:
        document["vocab"] = [dict(reversed(each.items())) for each in document["vocab"]]
    enc = load(tmp_path, document, **layout)
    assert enc.tokenize("abc<s>").ids.tolist() == [287, 90, 145, 92]
    found = enc.tokenize("abc[INST]cd<SPECIAL_29>", split_special_tokens=False)
    assert found.ids.tolist() == [287, 3, 129, 130, 29]
    assert enc.tokenize("1234", align=True).word_ids.tolist() == [0, 1, 1, 1]


def test_listed_special_tokens(tmp_path):
    listed = [{"rank": i, "token_str": text} for i, text in enumerate(["<pad>", "</s>", "<s>"])]
    enc = load(tmp_path, tekken_document(special_tokens=listed))
    assert enc(["ab", ""])["input_ids"].tolist() == [[2, 286], [2, 0]]
    assert enc.vocab.id_to_token(3) == "<SPECIAL_3>"


def test_a_chat_template_writes_special_tokens(tmp_path):
    (tmp_path / "chat_template.jinja").write_text("<s>[INST]{{ messages[0].content }}[/INST]")
    batch = load(tmp_path, tekken_document()).chat([{"role": "user", "content": "ab"}])
    assert batch["input_ids"].tolist() == [[1, 3, 286, 4]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["config"].update(version="v11"), "special_tokens is missing"),
        (lambda d: d["config"].update(default_vocab_size=500), "ranks from 0 to 469"),
        (lambda d: d["vocab"][256].update(token_bytes="?"), "not base64"),
        (lambda d: d["vocab"][256].update(token_bytes="YQ=="), "repeat no token"),
        (lambda d: d["vocab"][7].pop("token_bytes"), r"vocab\[7\].token_bytes is missing"),
    ],
)
def test_damage_is_named(tmp_path, change, message):
    document = tekken_document()
    change(document)
    with pytest.raises(tokenloom.FormatError, match=message):
        load(tmp_path, document)
