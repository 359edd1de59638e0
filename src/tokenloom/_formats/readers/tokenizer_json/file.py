"""Reads a .json file, which is a tokenizer.json or else GPT-2's vocab.json."""

from pathlib import Path

from tokenloom._formats.folders import merges_path
from tokenloom._formats.lines import read_whole
from tokenloom._formats.readers.tokenizer_json.entries import load_document, load_ids
from tokenloom._formats.readers.tokenizer_json.models import refuse_ids
from tokenloom._formats.readers.tokenizer_json.reader import read_document
from tokenloom._formats.settings.conventions import Conventions, add_configured_tokens
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec.spec import Spec


def read(path: Path, conventions: Conventions) -> Spec:
    content = read_whole(path)
    if (vocab := load_ids(content)) and vocab.strings:
        from tokenloom._formats.readers.vocab_merges import read_vocab_merges

        return read_vocab_merges(path, vocab, conventions)
    document = load_document(content, str(path))
    is_vocab = path.name.endswith("vocab.json") and merges_path(path).is_file()
    if is_vocab and document.values and not isinstance(document.values.get("model"), dict):
        refuse_ids(document)
    spec = read_document(document)
    refuse_inapplicable(conventions.keywords, str(path), "model_type")
    return with_settings(add_configured_tokens(spec, conventions), conventions)
