"""Reads a .json file, which is a tokenizer.json or else GPT-2's vocab.json."""

from pathlib import Path

from tokenloom._errors import PLACE, UnsupportedError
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
    _refuse_python_class(path, conventions)
    if conventions.configuration.fields.values:
        from tokenloom._formats.settings.overrides import with_configured_flags

        spec = with_configured_flags(spec, conventions)
    return with_settings(add_configured_tokens(spec, conventions), conventions)


def _refuse_python_class(path: Path, conventions: Conventions) -> None:
    family = conventions.exact_family
    if family and family.runs_in_python and "model_type" not in conventions.keywords:
        raise UnsupportedError(
            PLACE,
            f" belongs to a {family.name}Tokenizer, which splits text in Python, so the file may "
            "give other ids than the model expects. To run it anyway, load it by its own path.",
            file=path,
        )
