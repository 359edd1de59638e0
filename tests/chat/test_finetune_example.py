import re
import runpy

import pytest
from support import HUB_MODELS, ROOT, hub_file

pytest.importorskip("transformers")


def test_a_packed_batch_has_the_loss_of_its_conversations_and_the_model_learns(monkeypatch, capsys):
    hub_file(HUB_MODELS["smollm2"], "model.safetensors")
    monkeypatch.setattr("sys.argv", ["finetune_chat.py", "--length", "80", "--steps", "2"])
    runpy.run_path(str(ROOT / "examples" / "finetune_chat.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert "64 conversations in 32 packed rows" in output
    packed, apart, first, second = map(float, re.findall(r"\d+\.\d+", output))
    assert packed == pytest.approx(apart, abs=1e-4)
    assert second < first
