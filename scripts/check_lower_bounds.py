"""Installs the oldest version that pyproject.toml allows of each dependency, and tests with them.

    scripts/build && python scripts/check_lower_bounds.py [PYTEST OPTIONS]

Run it with Python 3.11, for which the old versions have wheels. The CUDA extra is only
looked up, as its tests need a GPU. transformers needs later versions of some dependencies, so its
extra has an environment of its own. A last one adds our dependencies to transformers 4.57, which
must go on working.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
INSTALL = ("install", "-q", "--no-compile")

# Between them, these reach every dependency and the extras `ray`, `sentencepiece` and `verify`.
TESTS = [
    "tests/chat/test_calls.py",
    "tests/cli",
    "tests/corpus/test_ray.py",
    "tests/corpus/test_shard.py",
    "tests/encoder",
    "tests/formats/test_hub.py",
    "tests/formats/test_sources.py",
    "tests/masking/test_words.py",
]
BESIDE_TRANSFORMERS_4 = """
import transformers, tokenloom
theirs = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-cased")
assert tokenloom.load(theirs)("A ferry")["input_ids"].tolist() == [theirs.encode("A ferry")]
tokenloom.load("google-bert/bert-base-cased").save("saved")
assert transformers.AutoTokenizer.from_pretrained("saved")("A ferry") == theirs("A ferry")
try:
    import tokenloom.compat.transformers
except ImportError as error:
    assert transformers.__version__ in str(error)
else:
    raise AssertionError("wrap did not refuse this version")
"""


def oldest(requirements: list[str]) -> list[str]:
    return [requirement.replace(">=", "==") for requirement in requirements]


def environment(folder: Path, requirements: list[str]) -> Path:
    python = folder / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", python, *INSTALL, *requirements)
    return python


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    variables = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    subprocess.run(command, cwd=cwd, env=variables, check=True)


def main(work: Path) -> None:
    ours = PROJECT["dependencies"]
    pytest = ["-m", "pytest", "-q", *sys.argv[1:]]

    extras = [*EXTRAS["ray"], *EXTRAS["sentencepiece"], *EXTRAS["verify"]]
    wanted = [*oldest([*ours, *extras]), *EXTRAS["test"]]
    python = environment(work / "core", wanted)
    run(python, *pytest, *TESTS)
    run(sys.executable, "-m", "pip", *INSTALL, "--dry-run", "--no-deps", *oldest(EXTRAS["cuda"]))

    python = environment(work / "five", [*ours, *oldest(EXTRAS["transformers"]), *EXTRAS["test"]])
    run(python, *pytest, "tests/compat_transformers")

    python = environment(work / "four", [*ours, "transformers==4.57.*"])
    run(python, "-c", BESIDE_TRANSFORMERS_4, cwd=work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
