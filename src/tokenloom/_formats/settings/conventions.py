"""All that is known of a tokenizer from outside its vocabulary file, and the tokens this adds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tokenloom._errors import Option, UnsupportedError
from tokenloom._formats.settings.configuration import Configuration, special_token
from tokenloom._formats.settings.keywords import Keywords
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.settings import ROLES
from tokenloom._spec.spec import Spec, with_added_tokens

if TYPE_CHECKING:
    from tokenloom._formats.settings.families import Family


@dataclass(frozen=True)
class Conventions:
    keywords: Keywords
    configuration: Configuration = field(default_factory=Configuration)
    chosen_family: Family | None = None  # Set by the reader of a bare vocabulary.

    @property
    def model_type(self) -> str | None:
        return self.keywords.get("model_type") or self.configuration.model_type

    @property
    def family(self) -> Family | None:
        """For an unknown class, the model type's family still has the likeliest settings."""
        return self.chosen_family or self.exact_family or _find_family(self.model_type, None)

    @property
    def exact_family(self) -> Family | None:
        stated = None if "model_type" in self.keywords else self.configuration.tokenizer_class
        return _find_family(self.model_type, stated)

    def family_for(self, origin: str, fallback: Family) -> Family:
        """The family whose pipeline goes around a bare vocabulary of `fallback`'s format."""
        stated = self.keywords.get("model_type") or self.configuration.tokenizer_class
        stated = stated or self.model_type
        if stated is None:
            return fallback
        if self.exact_family and self.exact_family.vocabulary == fallback.vocabulary:
            return self.exact_family

        from tokenloom._formats.settings.families import model_types_for

        raise UnsupportedError(
            f"tokenloom does not know how {stated} uses a {fallback.vocabulary} file. "
            "Load its tokenizer.json, or pass ",
            Option("model_type"),
            f" as one of {model_types_for(fallback.vocabulary)}.",
            file=origin,
        )

    def flag(self, key: str, default: bool) -> bool:
        return self.configuration.fields.get(key, bool, default)

    def lowercase(self, default: bool) -> bool:
        return bool(self.keywords.get("lowercase", self.flag("do_lower_case", default)))

    def role(self, role: str) -> str | None:
        """A role's token by the keywords, the configuration or the family; it may not exist."""
        if keyword := self.keywords.get(f"{role}_token"):
            return str(keyword)
        if role in self.configuration.roles:
            token = self.configuration.roles[role]
            return token.content if token else None
        return self.family.roles.get(role) if self.family else None

    def source_of(self, role: str) -> str:
        """Where `role` finds its answer."""
        if f"{role}_token" in self.keywords:
            return "a keyword"
        is_configured = role in self.configuration.roles
        return "the configuration files" if is_configured else "the model's family"

    def roles(self) -> dict[str, str]:
        return {role: token for role in ROLES if (token := self.role(role))}


def _find_family(model_type: str | None, tokenizer_class: str | None) -> Family | None:
    """The table is not read for a file that comes alone."""
    if not (model_type or tokenizer_class):
        return None

    from tokenloom._formats.settings.families import find_family

    return find_family(model_type, tokenizer_class)


def add_configured_tokens(spec: Spec, conventions: Conventions) -> Spec:
    """Add the tokens that the configuration files add or mark special, as AutoTokenizer does."""
    configuration = conventions.configuration
    tokens = {token.content: token for token in spec.added_tokens}
    for token in configuration.numbered_tokens:
        if configuration.lists_added_tokens or token.content not in tokens:
            tokens[token.content] = token
    for token in filter(None, map(configuration.roles.get, ROLES)):
        tokens[token.content] = replace(tokens.get(token.content, token), special=True)
    for token in configuration.extra_tokens:
        tokens.setdefault(token.content, token)
    return with_added_tokens(spec, tokens.values())


def add_special_tokens(
    spec: Spec, conventions: Conventions, defaults: Iterable[AddedToken] = ()
) -> Spec:
    """Give a bare vocabulary its added tokens: the configured ones, its own, and the roles'."""
    spec = add_configured_tokens(spec, conventions)
    tokens = {token.content: token for token in defaults}
    tokens |= {token.content: token for token in spec.added_tokens}
    roles = set(conventions.roles().values())
    for text in [*spec.model.pieces.ids_of(roles), *(roles & tokens.keys())]:
        tokens[text] = replace(tokens.get(text, special_token(text)), special=True)
    return with_added_tokens(spec, tokens.values())
