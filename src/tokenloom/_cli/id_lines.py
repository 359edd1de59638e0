"""Reads one row of ids from a line of text."""

import json
import re

from tokenloom._arrays.id_rows import IdRows, as_id_rows

_FORMS = 'Write each row on one line, as 1 2 3, [1, 2, 3] or {"input_ids": [1, 2, 3]}.'
_NUMBER = re.compile(r"-?[0-9]{1,18}")


def read_id_line(line: str) -> IdRows:
    """The ids of a JSON object or array, or of numbers parted by spaces, commas or semicolons."""
    if not line.lstrip().startswith(("[", "{")):
        words = line.replace(",", " ").replace(";", " ").split()
        if wrong := next((word for word in words if not _NUMBER.fullmatch(word)), None):
            raise ValueError(f"{wrong!r:.60} is not an id. {_FORMS}")
        return as_id_rows(list(map(int, words)))
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", error)
        raise ValueError(f"not valid JSON ({reason}). {_FORMS}") from None
    if not isinstance(record, dict):
        record = {"input_ids": record}
    ids = record.setdefault("input_ids", record.get("ids"))
    if not isinstance(ids, list):
        raise ValueError(f'no list of ids under "input_ids" or "ids". {_FORMS}')
    for value in ids:
        if type(value) is not int:
            raise ValueError(f"{json.dumps(value):.60} is not an id. {_FORMS}")
    return as_id_rows(record)
