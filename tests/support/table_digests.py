"""A digest of the compiled tables of each model family, which guards `loom.TABLES_VERSION`.

The families are frozen specs in tests/fixtures, so only a change to the compiler moves a digest.
"""

import hashlib
import json
import lzma
from pathlib import Path

from tokenloom._formats import loom
from tokenloom._runtime.compiled import Compiled

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORD = FIXTURES.with_name("table_digests.json")
FAMILIES = sorted(path.name.removesuffix(".loom.xz") for path in FIXTURES.glob("0.1/families/*.xz"))


def family_file(release, family):
    return lzma.decompress((FIXTURES / release / "families" / f"{family}.loom.xz").read_bytes())


def digest_of(family):
    stored = loom.from_buffer(family_file("0.1", family), family)
    content = Compiled.of_file(stored._replace(is_current=False)).to_bytes()
    digest = hashlib.sha256()
    for name, table in sorted(loom.from_buffer(content, family).arrays.items()):
        if not name.startswith("spec."):
            digest.update(f"{name}:{table.dtype}:{len(table)}".encode() + table.tobytes())
    return digest.hexdigest()[:16]


def recorded():
    return json.loads(RECORD.read_bytes())
