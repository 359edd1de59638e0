"""Pickles one of every public thing, with its results, for tests/test_pickles.py.

    python scripts/make_pickles.py tests/fixtures/0.1/pickles.tar.xz

Run it with the release that the folder is named for. An archive that exists stays as it is: it
stands for the pickles that users already have.
"""

import argparse
import contextlib
import io
import json
import pickle
import runpy
import tarfile
import tempfile
from pathlib import Path

PICKLED = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests/support/pickled.py"))


def contents():
    """By file name. The shards that a pickle refers to are among them."""
    things = PICKLED["make_all"]()
    vars(things["shards"])["_folder"] = Path("shards")  # It would name this machine's folder.
    files = {f"{name}.pickle": pickle.dumps(thing) for name, thing in things.items()}
    results = {name: PICKLED["results"](name, thing) for name, thing in things.items()}
    for path in Path("shards").iterdir():
        files[path.as_posix()] = path.read_bytes().replace(bytes(Path.cwd()) + b"/", b"")
    return files | {"results.json": json.dumps(results).encode()}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive", type=Path, help="it must not exist yet")
    path = parser.parse_args().archive
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = contents()
    with tarfile.open(path, "x:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    main()
