import re
import runpy
import sys

import pytest
from support import HUB_MODELS, ROOT, hub_name
from support.masking import MIXED

pytest.importorskip("transformers")


def run(monkeypatch, *arguments):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", ["chinese_masked_lm.py", *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / "chinese_masked_lm.py"), run_name="__main__")


def test_a_few_steps_lower_the_loss_and_the_model_loads_again(tmp_path, monkeypatch, capsys):
    texts, saved = tmp_path / "a.txt", tmp_path / "model"
    texts.write_text("\r\n\r\n".join(MIXED), encoding="utf-8-sig")
    options = ["--train", texts, "--dev", texts, "--max_len", 16, "--round_to", 8, "--lr", 3e-3]
    model = hub_name(HUB_MODELS["bert-chinese"])
    run(monkeypatch, *options, "--model", model, "--small", "--epochs", 4, "--output_dir", saved)
    run(monkeypatch, *options, "--model", saved, "--max_steps", 1)
    before, after, again, _ = map(float, re.findall(r"loss ([\d.]+),", capsys.readouterr().out))
    assert again == after < before - 0.2


def test_a_bad_line_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"body": "b"}\n')
    with pytest.raises(SystemExit, match=r"a\.jsonl, line 2"):
        run(monkeypatch, "--train", tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("name", "encoding", "message"),
    [("a.CSV", "utf-8", "no column 'text'"), ("a.txt", "gbk", "line 1: is not valid utf-8")],
)
def test_a_file_of_another_kind_is_refused(name, encoding, message, tmp_path, monkeypatch):
    (tmp_path / name).write_text("我们,1\n", encoding=encoding)
    with pytest.raises(SystemExit, match=message):
        run(monkeypatch, "--train", tmp_path / name)
