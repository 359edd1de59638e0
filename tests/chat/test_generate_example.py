import runpy

import pytest
from support import ROOT, hub_name

transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "examples" / "generate.py"))


def test_a_decoder_continues_a_padded_prompt_as_it_does_a_lone_one(example):
    name = hub_name("distilbert/distilgpt2")
    prompts = example["PROMPTS"][name]
    texts = example["generate"](name, prompts, 4)
    assert texts[:1] == example["generate"](name, prompts[:1], 4)
    assert all(text.startswith(p) and text != p for text, p in zip(texts, prompts, strict=True))


def test_an_encoder_decoder_translates(example, monkeypatch, capsys):
    name = hub_name("google-t5/t5-small")
    monkeypatch.setattr("sys.argv", ["generate.py", "--model", name, "--new_tokens", "8"])
    example["main"]()
    assert "'Der Tee ist fertig.'" in capsys.readouterr().out


def test_a_folder_without_a_model_gives_one_message(example, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["generate.py", "--model", str(tmp_path), "Hello"])
    with pytest.raises(SystemExit, match=r"config\.json"):
        example["main"]()
