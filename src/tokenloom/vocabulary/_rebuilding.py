"""Puts another vocabulary into a tokenizer, and keeps all the rest."""

from collections.abc import Mapping
from dataclasses import replace

from tokenloom._encoder.stages import moved_to
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec import post_processors as post
from tokenloom._spec.models import Model
from tokenloom._spec.spec import Spec, unknown_id

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def reserved_tokens(spec: Spec) -> dict[int, str]:
    """By id, the tokens that the pipeline, the template or the settings name."""
    tokens = {token.id: token.content for token in spec.added_tokens}
    named = [(role.token, role.id) for role in spec.settings.roles.values()]
    for step in spec.post_processors:
        if isinstance(step, post.BertProcessing | post.RobertaProcessing):
            named += [step.cls, step.sep]
        elif isinstance(step, post.TemplateProcessing):
            fixed = [p for p in (*step.single, *step.pair) if isinstance(p, post.SpecialToken)]
            named += [pair for part in fixed for pair in zip(part.tokens, part.ids, strict=True)]
    named += [("", unknown)] if (unknown := unknown_id(spec)) is not None else []
    for token, token_id in named:
        tokens.setdefault(token_id, spec.model.pieces.text_of(token_id) or token)
    return dict(sorted(tokens.items()))


def renumbered(spec: Spec, model: Model, new_ids: Mapping[int, int]) -> Spec:
    """`new_ids` gives each of the reserved tokens its id in `model`."""
    roles = {name: replace(role, id=new_ids[role.id]) for name, role in spec.settings.roles.items()}
    return replace(
        spec,
        model=model,
        added_tokens=tuple(replace(token, id=new_ids[token.id]) for token in spec.added_tokens),
        post_processors=tuple(_renumbered_step(step, new_ids) for step in spec.post_processors),
        settings=replace(spec.settings, roles=roles),
    )


def _renumbered_step(step: post.PostProcessor, new_ids: Mapping[int, int]) -> post.PostProcessor:
    if isinstance(step, post.BertProcessing | post.RobertaProcessing):
        sep, cls = ((token, new_ids[old]) for token, old in (step.sep, step.cls))
        return replace(step, sep=sep, cls=cls)
    if isinstance(step, post.TemplateProcessing):
        single, pair = (
            tuple(
                replace(part, ids=tuple(new_ids[old] for old in part.ids))
                if isinstance(part, post.SpecialToken)
                else part
                for part in parts
            )
            for parts in (step.single, step.pair)
        )
        return post.TemplateProcessing(single, pair)
    return step


def encoder_like(enc: TextEncoder, compiled: Compiled, threads: int | None = None) -> TextEncoder:
    """With the same device and stages, and by default the same threads."""
    old = runtime_of(enc)
    new = Runtime(compiled, threads or old.threads, old.device, old.split)
    return TextEncoder(new, moved_to(enc.stages, old, new))
