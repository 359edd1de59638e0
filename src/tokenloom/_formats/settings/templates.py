"""The template that a family puts around text, for vocabularies that come without one."""

from dataclasses import replace

from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.families import Family
from tokenloom._spec.post_processors import (
    PostProcessor,
    RobertaProcessing,
    Segment,
    SpecialToken,
    TemplateProcessing,
)
from tokenloom._spec.spec import Spec

# Single and pair. A part is a role or a segment, and after a colon its type id.
_TEMPLATES = {
    "bert": ("cls A sep", "cls A sep B:1 sep:1"),
    "roberta": ("cls A sep", "cls A sep sep B sep"),
    "t5": ("A eos", "A eos B eos"),
    "xlnet": ("A sep cls:2", "A sep B:1 sep:1 cls:2"),
}


def add_template(spec: Spec, conventions: Conventions, family: Family) -> Spec:
    """A vocabulary that lacks one of the template's tokens gets no template."""
    ids = {token.content: token.id for token in spec.added_tokens}
    roles = {role: (text, ids[text]) for role, text in conventions.roles().items() if text in ids}
    if family.layout == "clip" and {"bos", "eos"} <= roles.keys():
        roles |= {"cls": roles["bos"], "sep": roles["eos"]}
    single, pair = _TEMPLATES.get(family.template) or _sentence_marks(conventions, family)
    needed = {part.partition(":")[0] for part in pair.split()} - {"A", "B"}
    if not needed or not needed <= roles.keys():
        return spec

    processor: PostProcessor
    if family.template == "roberta" and family.vocabulary != "SentencePiece":
        processor = RobertaProcessing(
            roles["sep"],
            roles["cls"],
            trim_offsets=conventions.flag("trim_offsets", family.layout != "clip"),
            add_prefix_space=conventions.flag("add_prefix_space", False),
        )
    else:
        processor = TemplateProcessing(_parts(single, roles), _parts(pair, roles))
    return replace(spec, post_processors=(processor,))


def _sentence_marks(conventions: Conventions, family: Family) -> tuple[str, str]:
    before = ["bos"] if conventions.flag("add_bos_token", family.template == "bos") else []
    after = ["eos"] if conventions.flag("add_eos_token", False) else []
    single = [*before, "A", *after]
    second = [f"{part}:1" for part in (*before, "B", *after)]
    return " ".join(single), " ".join(single + second)


def _parts(template: str, roles: dict[str, tuple[str, int]]) -> tuple[Segment | SpecialToken, ...]:
    parts: list[Segment | SpecialToken] = []
    for part in template.split():
        name, _, type_id = part.partition(":")
        if name in roles:
            text, token_id = roles[name]
            parts.append(SpecialToken(text, (token_id,), (text,), int(type_id or 0)))
        else:
            parts.append(Segment("AB".index(name), int(type_id or 0)))
    return tuple(parts)
