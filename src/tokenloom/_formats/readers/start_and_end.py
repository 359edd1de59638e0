"""The template of a format that says only whether a text has a start token and an end token."""

from dataclasses import replace

from tokenloom._spec.post_processors import Segment, SpecialToken, TemplateProcessing
from tokenloom._spec.settings import Role
from tokenloom._spec.spec import Spec


def with_start_and_end(spec: Spec, start: Role | None, end: Role | None = None) -> Spec:
    """Each segment of a pair gets both tokens, and every type id is 0."""
    if not (start or end):
        return spec
    before, after = (
        (SpecialToken(role.token, (role.id,), (role.token,)),) if role else ()
        for role in (start, end)
    )
    first, second = ((*before, Segment(index), *after) for index in (0, 1))
    return replace(spec, post_processors=(TemplateProcessing(first, first + second),))
