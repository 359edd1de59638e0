"""Reads the configuration files that lie beside a tokenizer, with transformers' precedence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokenloom._formats.json_fields import Fields, decode_text, describe, load_object
from tokenloom._formats.lines import read_whole
from tokenloom._formats.readers.tokenizer_json.reader import read_added_token
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.settings import ROLES

_NO_LIMIT = 2**31  # transformers writes 1e30 for "none".
_EXTRA_KEYS = ("extra_special_tokens", "additional_special_tokens")


@dataclass(frozen=True, kw_only=True)
class Configuration:
    fields: Fields = field(default_factory=lambda: Fields({}, "tokenizer_config.json"))
    model_type: str | None = None
    tokenizer_class: str | None = None
    roles: dict[str, AddedToken | None] = field(default_factory=dict)  # None says there is none.
    numbered_tokens: tuple[AddedToken, ...] = ()  # With their declared ids, in that order.
    extra_tokens: tuple[AddedToken, ...] = ()  # Special, without a role.
    model_max_length: int | None = None
    chat_templates: dict[str, str] = field(default_factory=dict)  # By name; one is "default".

    @property
    def named_tokens(self) -> tuple[tuple[str, str], ...]:
        """A model's own roles, such as `image_token`."""
        entries = _own_roles(self.fields).items()
        return tuple((key, _token(self.fields, key, value).content) for key, value in entries)

    @property
    def lists_added_tokens(self) -> bool:
        """Whether tokenizer_config.json has the list that replaced two older files."""
        return "added_tokens_decoder" in self.fields


def read_configuration(files: Mapping[str, Path]) -> Configuration:
    def document(name: str) -> Fields:
        path = files.get(name)
        return load_object(read_whole(path), str(path)) if path else Fields({}, name)

    model, tokenizer = document("config.json"), document("tokenizer_config.json")
    roles, extra_tokens = _roles(tokenizer), _extra_tokens(tokenizer)
    if "added_tokens_decoder" in tokenizer:
        numbered = _listed_tokens(tokenizer.child("added_tokens_decoder"))
    else:
        special_map = document("special_tokens_map.json")
        roles |= _roles(special_map)
        extra_tokens = extra_tokens or _extra_tokens(special_map)
        special = [*filter(None, roles.values()), *extra_tokens]
        numbered = _legacy_tokens(document("added_tokens.json"), special)

    templates = {
        "default" if name == "chat_template.jinja" else path.stem: _template_file(path)
        for name, path in files.items()
        if name.endswith(".jinja")
    }
    return Configuration(
        fields=tokenizer,
        model_type=model.optional("model_type", str) or tokenizer.optional("model_type", str),
        tokenizer_class=tokenizer.optional("tokenizer_class", str)
        or model.optional("tokenizer_class", str),
        roles=roles,
        numbered_tokens=tuple(sorted(numbered, key=lambda token: token.id)),
        extra_tokens=tuple(extra_tokens),
        model_max_length=_limit(document("sentence_bert_config.json"), "max_seq_length")
        or _limit(tokenizer, "model_max_length" if "model_max_length" in tokenizer else "max_len"),
        chat_templates=templates
        or _chat_templates(tokenizer)
        or _chat_templates(document("chat_template.json")),
    )


def special_token(content: str) -> AddedToken:
    return AddedToken(id=0, content=content, special=True, normalized=False)


def length_limit(stated: float) -> int | None:
    return int(stated) if 1 <= stated < _NO_LIMIT else None


def _token(document: Fields, key: str, value: object) -> AddedToken:
    """A special token, given as its text or as an object with flags."""
    if isinstance(value, str):
        return special_token(value)
    if not isinstance(value, dict):
        raise document.error(key, f"must name a token, not {describe(value)}")
    entry = Fields(value, document.origin, key)
    return replace(read_added_token(entry, special=True), special=True)


def _roles(document: Fields) -> dict[str, AddedToken | None]:
    return {
        role: _token(document, key, document.values[key]) if document.values[key] else None
        for role in ROLES
        if (key := f"{role}_token") in document.values
    }


def _own_roles(document: Fields) -> dict[str, object]:
    roles: dict[str, object] = {
        key: value
        for key, value in document.values.items()
        if key.endswith("_token")
        and key.removesuffix("_token") not in ROLES
        and isinstance(value, str | dict)
    }
    for key in _EXTRA_KEYS:
        if isinstance(named := document.values.get(key), dict):
            roles |= named
    return roles


def _extra_tokens(document: Fields) -> list[AddedToken]:
    """A model's own roles, such as `image_token`, and then the tokens that have no role."""
    entries = list(_own_roles(document).items())
    for key in _EXTRA_KEYS:
        if not isinstance(document.values.get(key), dict):
            entries += [(key, each) for each in document.get(key, list, [])]
    return [_token(document, key, value) for key, value in entries]


def _listed_tokens(listing: Fields) -> list[AddedToken]:
    tokens = []
    for key in listing.values:
        if not (key.isdecimal() and len(key) <= 8):
            raise listing.error("", f"must have ids as its keys, not {describe(key)}")
        tokens.append(replace(read_added_token(listing.child(key)), id=int(key)))
    return tokens


def _legacy_tokens(ids: Fields, special_tokens: Iterable[AddedToken]) -> list[AddedToken]:
    special = {token.content for token in special_tokens}
    return [
        AddedToken(
            id=ids.id(text), content=text, special=text in special, normalized=text not in special
        )
        for text in ids.values
    ]


def _limit(document: Fields, key: str) -> int | None:
    value = document.values.get(key)
    if value is None:
        return None
    if type(value) not in (int, float):
        raise document.error(key, f"must be a number, not {describe(value)}")
    return length_limit(value)


def _template_file(path: Path) -> str:
    return decode_text(read_whole(path), str(path)).replace("\r\n", "\n")


def _chat_templates(document: Fields) -> dict[str, str]:
    match document.values.get("chat_template"):
        case list():
            listed = document.children("chat_template")
            return {each.get("name", str): each.get("template", str) for each in listed}
        case dict():
            named = document.child("chat_template")
            return {name: named.get(name, str) for name in named.values if name in named}
    template = document.optional("chat_template", str)
    return {"default": template} if template else {}
