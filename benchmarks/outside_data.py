"""Where the benchmarks find text and tokenizers. scripts/build_test_data.py fills the folder."""

import os
from pathlib import Path

_BESIDE_THE_CLONE = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA = Path(os.environ.get("TOKENLOOM_TEST_DATA") or _BESIDE_THE_CLONE).absolute()
