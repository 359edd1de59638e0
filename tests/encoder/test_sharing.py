"""One encoder among threads and processes, with no state left by a call."""

import copy
import functools
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HARD_TEXTS, HUB_MODELS, hub_file
from support.compare import as_lists

import tokenloom

TEXTS = [text[:100] for text in HARD_TEXTS]


def test_each_thread_gets_its_own_length(bert):
    def widths(max_length):
        texts = ["rain " * 40] * 50
        return {bert(texts, max_length=max_length)["input_ids"].shape[1] for _ in range(200)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(widths, [8, 16, 24, 32])) == [{8}, {16}, {24}, {32}]


def test_threads_that_share_the_caches_get_the_same_ids(gpt2):
    batches = [TEXTS[start:] * 20 for start in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(gpt2.tokenize, batches))
    for texts, tokens in zip(batches, together, strict=True):
        assert tokens.to_list() == gpt2.tokenize(texts).to_list()


@pytest.mark.parametrize("name", ["bert.loom", "tokenizer.json"])
def test_a_calls_options_are_not_saved(bert, tmp_path, name):
    assert bert("rain " * 20, max_length=6).lengths.tolist() == [6]
    bert.save(tmp_path / name)
    assert tokenloom.load(tmp_path / name)("rain " * 20).lengths.tolist() == [22]


@pytest.mark.parametrize("name", ["tokenizer.json", "vocab.txt", "bert.loom"])
def test_every_call_works_once_the_files_are_deleted(bert, bert_file, tmp_path, name):
    folder = tmp_path / "model"
    folder.mkdir()
    if name == "bert.loom":
        enc = tokenloom.load(shutil.copy(bert_file, folder))
    else:
        for each in (name, "config.json", "tokenizer_config.json"):
            shutil.copyfile(hub_file(HUB_MODELS["bert"], each), folder / each)
        enc = tokenloom.load(folder)
    shutil.rmtree(folder)

    assert as_lists(enc(TEXTS, TEXTS, align=True)) == as_lists(bert(TEXTS, TEXTS, align=True))
    assert enc.decode_text([2417, 4419]) == "red fox"
    assert enc.vocab.token_to_id("fox") == 4419
    assert enc.add_tokens("foxred").tokenize("foxred").to_list() == [[30522]]
    assert pickle.loads(pickle.dumps(enc)).tokenize("fox").to_list() == [[4419]]


def test_a_pickle_holds_the_stages(t5):
    enc = t5.replace(process=tokenloom.Pad(max_length=9, padding_side="left"))
    restored = pickle.loads(pickle.dumps(enc))
    assert repr(restored) == repr(enc)
    assert as_lists(restored(TEXTS, align=True)) == as_lists(enc(TEXTS, align=True))
    assert restored.stream().push(enc.vocab.token_to_id("▁Tea")) == "Tea"
    assert copy.deepcopy(enc) is enc


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes)")
def test_dataloader_workers(bert_file, start):
    torch = pytest.importorskip("torch")
    enc = tokenloom.load(bert_file, threads=2)
    texts = [text + " rain" * 400 for text in TEXTS]  # Enough for workers to start threads too.
    expected = [as_lists(enc(half, align=True)) for half in (texts[:125], texts[125:])]
    loader = torch.utils.data.DataLoader(
        texts,
        batch_size=125,
        collate_fn=functools.partial(enc, return_tensors="pt", align=True),
        num_workers=2 if start == "fork" else 1,
        multiprocessing_context=start,
    )
    assert [as_lists(batch) for batch in loader] == expected


def test_import_and_a_compiled_file_need_no_heavy_library(bert_file):
    heavy = "huggingface_hub jinja2 pyarrow rich rjieba tokenizers torch typer"
    code = (
        "import sys, tokenloom; enc = tokenloom.load(sys.argv[1]); enc.decode_text(enc('a'));"
        "print(sorted(sys.modules.keys() & set(sys.argv[2:])))"
    )
    command = [sys.executable, "-c", code, bert_file, *heavy.split()]
    assert subprocess.check_output(command, text=True) == "[]\n"


def test_import_leaves_the_readers_and_the_compiler_for_later():
    code = "import sys, numpy; old = {*sys.modules}; import tokenloom; print(*{*sys.modules} - old)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tokenloom._core" in imported
    later = ("json", "pathlib", "tokenloom._formats.loom", "tokenloom._compiler.steps")
    assert [name for name in imported if name.startswith(later)] == []


def test_an_instruction_set_that_cannot_run(bert_file, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"TOKENLOOM_SIMD=mmx cannot run .* scalar"):
        tokenloom.load(bert_file)
