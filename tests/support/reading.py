"""Reading files as the commands do, and making small ones."""

import csv
import io
import json

from tokenloom._cli.inputs import read_texts


def texts(*files, **options):
    return [text for batch in read_texts(files, **options) for text in batch.texts.to_pylist()]


def places(*files, **options):
    batches = read_texts(files, **options)
    return [batch.where(row) for batch in batches for row in range(len(batch.texts))]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def json_lines(documents):
    return "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(documents))
