"""Records the digests of the compiled tables, after `loom.TABLES_VERSION` has been raised."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.table_digests import FAMILIES, RECORD, digest_of, recorded

from tokenloom._formats import loom

before, digests = recorded(), {family: digest_of(family) for family in FAMILIES}
changed = [family for family, digest in before["digests"].items() if digests[family] != digest]
if changed and before["tables_version"] >= loom.TABLES_VERSION:
    sys.exit(
        f"The tables of {', '.join(changed)} changed. Raise TABLES_VERSION in {loom.__file__}."
    )
record = {"tables_version": loom.TABLES_VERSION, "digests": digests}
RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
