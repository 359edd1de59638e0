"""Templates that name a language: those of translation models, and Whisper's."""

from dataclasses import replace

from tokenloom._errors import InputError, Option
from tokenloom._formats.json_fields import Fields
from tokenloom._formats.settings.families import WHISPER_LANGUAGES, Family
from tokenloom._formats.settings.keywords import Keywords
from tokenloom._spec.post_processors import Segment, SpecialToken, TemplateProcessing
from tokenloom._spec.spec import Spec

_LEGACY_NLLB = "A eos language"
_WHISPER_KEYS = ("language", "task", "predict_timestamps")
_WHISPER_TASKS = ("transcribe", "translate")


def with_languages(spec: Spec, family: Family, fields: Fields, keywords: Keywords) -> Spec:
    """The class sets these templates anew at every call, whatever its tokenizer.json holds."""
    assert family.languages
    templates = [family.languages[f"{side}_template"] for side in ("source", "target")]
    if family.name == "Nllb" and fields.get("legacy_behaviour", bool, False):
        templates = [_LEGACY_NLLB] * 2

    def language(side: str, key: str) -> str | None:
        assert family.languages
        if keyword := keywords.get(f"{side}_language"):
            return _chosen(spec, f"{side}_language", keyword)
        if stated := fields.optional(key, str):
            if token := _language_token(spec, stated):
                return token
            raise fields.error(
                key, f"is {stated!r}, which the vocabulary lacks; pass {side}_language="
            )
        return _language_token(spec, family.languages[side] or "")

    source, target = language("source", "src_lang"), language("target", "tgt_lang")
    if source is None or "eos" not in spec.settings.roles:
        return spec
    tokens = {"eos": spec.settings.roles["eos"].token, "language": source}
    before, after = (
        _fixed(spec, [tokens[name] for name in half.split()]) for half in templates[0].split("A")
    )
    template = TemplateProcessing(
        (*before, Segment(0), *after), (*before, Segment(0), Segment(1), *after)
    )
    settings = replace(
        spec.settings, source_language=source, target_language=target, target_template=templates[1]
    )
    return replace(spec, post_processors=(template,), settings=settings)


def with_language_keywords(spec: Spec, keywords: Keywords) -> Spec:
    """Other languages for a spec that has been through `with_languages`."""
    names = [name for name in ("source_language", "target_language") if name in keywords]
    old = spec.settings.source_language
    if old is None:
        raise InputError(
            Option(names[0]),
            " is for mBART, NLLB and SeamlessM4T. Load such a model by its name or its folder, "
            "or pass ",
            Option("model_type"),
            ".",
        )
    chosen = {name: _chosen(spec, name, keywords[name]) for name in names}
    (new,) = _fixed(spec, [chosen.get("source_language", old)])
    (template,) = spec.post_processors
    assert isinstance(template, TemplateProcessing)
    single, pair = (
        tuple(new if getattr(part, "name", None) == old else part for part in parts)
        for parts in (template.single, template.pair)
    )
    settings = replace(
        spec.settings,
        source_language=new.name,
        target_language=chosen.get("target_language", spec.settings.target_language),
    )
    return replace(spec, post_processors=(TemplateProcessing(single, pair),), settings=settings)


def with_whisper_prefix(spec: Spec, fields: Fields) -> Spec:
    """The file's template stands unless the configuration says what to put before the text."""
    if not any(key in fields for key in _WHISPER_KEYS):
        return spec
    marks = {"": "startoftranscript"}
    if language := fields.get("language", str, "").lower():
        marks["language"] = WHISPER_LANGUAGES.get(language, language)
    if "task" in fields:
        marks["task"] = fields.choice("task", _WHISPER_TASKS)
    if not fields.get("predict_timestamps", bool, False):
        marks["predict_timestamps"] = "notimestamps"
    tokens = {key: f"<|{mark}|>" for key, mark in marks.items()} | {"eos_token": "<|endoftext|>"}
    for key, token in tokens.items():
        if spec.token_id(token) is None:
            raise fields.error(key, f"needs the token {token!r}, which the vocabulary lacks")
    *before, end = _fixed(spec, list(tokens.values()))
    template = TemplateProcessing(
        (*before, Segment(0), end), (*before, Segment(0), Segment(1, 1), replace(end, type_id=1))
    )
    return replace(spec, post_processors=(template,))


def whisper_configuration(spec: Spec) -> dict[str, object]:
    """What makes transformers' class build the spec's template."""
    templates = (each for each in spec.post_processors if isinstance(each, TemplateProcessing))
    parts = [part for each in templates for part in each.single]
    marks = [part.tokens[0][2:-2] for part in parts if isinstance(part, SpecialToken)]
    return {
        "language": next((mark for mark in marks if mark in WHISPER_LANGUAGES.values()), None),
        "task": next((mark for mark in marks if mark in _WHISPER_TASKS), None),
        "predict_timestamps": "notimestamps" not in marks,
    }


def _chosen(spec: Spec, keyword: str, language: str) -> str:
    if token := _language_token(spec, language):
        return token
    codes = (t.content for t in spec.added_tokens if "_" in t.content and t.content[0] != "<")
    similar = sorted(codes, key=lambda code: not code.strip("_").startswith(language[:2].lower()))
    raise InputError(
        Option(keyword, language),
        f" is not one of this model's language codes, such as {', '.join(similar[:3])}.",
    )


def _language_token(spec: Spec, language: str) -> str | None:
    """A code is an added token, unlike the word "de". SeamlessM4T spells "deu" as "__deu__"."""
    added = {token.content for token in spec.added_tokens}
    return next((each for each in (language, f"__{language}__") if each in added), None)


def _fixed(spec: Spec, tokens: list[str]) -> list[SpecialToken]:
    ids = {token: token_id for token in tokens if (token_id := spec.token_id(token)) is not None}
    return [SpecialToken(token, (ids[token],), (token,)) for token in tokens]
