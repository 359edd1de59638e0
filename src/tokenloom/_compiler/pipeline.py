"""Compiles a spec into the tables that encode."""

import numpy as np

from tokenloom import _core
from tokenloom._compiler.cuts.derive import derive_cuts
from tokenloom._compiler.growth import check_step_growth
from tokenloom._compiler.lookups import set_map
from tokenloom._compiler.lowering import lower_normalizer, lower_pre_tokenizer
from tokenloom._compiler.models import lower_model
from tokenloom._compiler.post_processing import template_of, trimmer_tables
from tokenloom._compiler.shortcuts import with_shortcuts
from tokenloom._compiler.steps.added_tokens import AddedTokens
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tables, Tree, flatten, scope
from tokenloom._errors import UnsupportedError
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.spec import Spec

# A search for added tokens may read this far from each character.
_LONGEST_ADDED_TOKEN = 4096


def compile_pipeline(spec: Spec, earlier: Tables | None = None) -> Tables:
    """`earlier` holds the tables of a spec that differs from this one only in its added tokens.

    Those under `model.` are reused, so they must not depend on added tokens.
    """
    return with_shortcuts(_compile_steps(spec, _model_tables(earlier or {})), spec.model)


def _model_tables(tables: Tables) -> Tables:
    """Without the unsafe ends, which follow from the steps before the model."""
    return {
        name: table
        for name, table in scope(tables, "model").items()
        if not name.startswith("unsafe_ends.")
    }


def _compile_steps(spec: Spec, model_tables: Tables) -> Tables:
    normalizers = [step for each in spec.normalizers for step in lower_normalizer(each)]
    splitters = [step for each in spec.pre_tokenizers for step in lower_pre_tokenizer(each)]
    check_step_growth([*normalizers, *splitters])
    pre_tokenizers, model = lower_model(spec.model, splitters)

    made: dict[Step, Tree] = {step: step.tables() for step in normalizers}
    forms = added_forms(spec, flatten({"normalizers": list(made.values())}))
    made[model] = model_tables
    raw_tokens = _token_finder(forms, normalized=False, follows_normalizer=False)
    normalized_tokens = _token_finder(forms, normalized=True, follows_normalizer=bool(normalizers))
    steps = [raw_tokens, *normalizers, normalized_tokens, *pre_tokenizers]
    cuts = derive_cuts([step for step in steps if step], model)

    def tables_of(step: Step) -> Tree:
        unsafe_ends = (
            {"unsafe_ends": set_map(cuts.unsafe_ends[step])} if step in cuts.unsafe_ends else {}
        )
        return {**(made.get(step) or step.tables()), **unsafe_ends}

    template = template_of(spec)
    added_ids = [token.id for token in spec.added_tokens]
    return flatten(
        {
            "raw_tokens": raw_tokens and tables_of(raw_tokens),
            "normalizers": [tables_of(step) for step in normalizers],
            "normalized_tokens": normalized_tokens and tables_of(normalized_tokens),
            "pre_tokenizers": [tables_of(step) for step in pre_tokenizers],
            "model": tables_of(model),
            "trimmer": trimmer_tables(spec),
            "cuts": cuts.tables,
            "positional": cuts.positional,
            "template.single": np.array(template.single, np.int32),
            "template.pair": np.array(template.pair, np.int32),
            "id_count": max([int(spec.model.pieces.ids.max(initial=-1)), *added_ids]) + 1,
            "special_ids": np.array([t.id for t in spec.added_tokens if t.special], np.int32),
        }
    )


def added_forms(spec: Spec, tables: Tables) -> dict[AddedToken, str]:
    """The text that each added token is found as, and decodes to."""
    normalized = [token for token in spec.added_tokens if token.normalized]
    forms = _core.normalize(tables, [token.content for token in normalized])
    raw = {token: token.content for token in spec.added_tokens}
    return raw | dict(zip(normalized, forms, strict=True))


def _token_finder(
    forms: dict[AddedToken, str], *, normalized: bool, follows_normalizer: bool
) -> AddedTokens | None:
    tokens: dict[str, AddedToken] = {}
    for token, form in forms.items():
        if not form:
            raise UnsupportedError(
                f"the normalizer deletes all of the added token {token.content!a}, so it can "
                "never be found; remove it, or add it with normalized=False"
            )
        if len(form) > _LONGEST_ADDED_TOKEN:
            raise UnsupportedError(
                f"the added token that starts {token.content[:20]!a} has {len(form):,} characters, "
                f"past the limit of {_LONGEST_ADDED_TOKEN:,}; remove or shorten it"
            )
        if token.normalized == normalized:
            tokens.setdefault(form, token)
    return AddedTokens(tokens, follows_normalizer) if tokens else None
