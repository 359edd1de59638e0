"""Writes the table of transformers' tokenizer classes. Run it when the pinned version changes."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import ROOT
from support.tokenizer_classes import as_text, observe_all

path = ROOT / "src/tokenloom/_formats/settings/classes.json"
path.write_text(as_text(observe_all()), encoding="utf-8")
