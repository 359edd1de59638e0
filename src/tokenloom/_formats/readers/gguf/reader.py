"""Reads the tokenizer in a GGUF file: its pipeline, added tokens, roles and templates."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenloom._errors import PLACE, FormatError
from tokenloom._formats.readers.gguf.keys import CONTROL, NORMAL, UNKNOWN, USER_DEFINED, Keys
from tokenloom._formats.readers.gguf.metadata import read_metadata
from tokenloom._formats.readers.gguf.pipelines import PIPELINES, splitting_of
from tokenloom._formats.readers.start_and_end import with_start_and_end
from tokenloom._formats.settings.configuration import length_limit
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.post_processors import BertProcessing
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec

_CHAT_KEY = "tokenizer.chat_template"  # A named template adds a dot and its name.
_ROLE_KEYS = {
    "bos": "bos_token_id",
    "eos": "eos_token_id",
    "unk": "unknown_token_id",
    "sep": "seperator_token_id",  # So spelled in the format.
    "pad": "padding_token_id",
    "cls": "cls_token_id",
    "mask": "mask_token_id",
}
_DEFAULT_IDS = {
    "bert": {"bos": 101, "unk": 100, "sep": 102, "pad": 0, "mask": 103},
    "llama": {"bos": 1, "eos": 2, "unk": 0},
    "t5": {"eos": 1, "unk": 2, "pad": 0},
}
# llama.cpp takes these for control tokens, whatever their type, because they end a reply.
_END_TOKENS = (
    "<|eot_id|> <|eom_id|> <|eot|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> "
    "<end_of_turn> <|endoftext|> <|end_of_text|> </s> <EOT> _<EOT> [EOT] [EOS] <end_of_utterance> "
    "<eos> <turn|> <|tool_response> <｜end▁of▁sentence｜> [e~[ <|ifm|im_end|>"
)
# Likewise these, unless a key gives the id of the token with that job.
_FILL_IN_TOKENS = {
    "pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> "
    "<|prefix|>",
    "suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> "
    "<|suffix|>",
    "mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> "
    "<|middle|>",
    "pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "sep": "<|file_sep|>",
}
_OLDER_FILL_IN_KEYS = {"pre": "prefix_token_id", "suf": "suffix_token_id", "mid": "middle_token_id"}
_MASK_TAKES_SPACE = ("jina-v2-de", "jina-v2-es", "jina-v2-code", "nomic-bert-moe", "jina-bert-v3")


def read(path: Path, conventions: Conventions) -> Spec:
    refuse_inapplicable(conventions.keywords, str(path))
    values = read_metadata(path).values
    keys, general = Keys(values, str(path)), Keys(values, str(path), prefix="")
    kind = keys.get("model", str, "none")
    if kind in ("none", "no_vocab"):
        raise FormatError(
            PLACE,
            " holds no tokenizer. Load the language model's own file; if that is in parts, "
            "load the first.",
            file=path,
        )
    if kind not in PIPELINES:
        raise keys.unsupported(
            "model", f"is {kind!a:.80}; tokenloom runs only {', '.join(PIPELINES)}"
        )
    spec = PIPELINES[kind](keys)
    roles = _roles(keys, spec, kind)
    spec = replace(spec, added_tokens=_added_tokens(keys, general), settings=Settings(roles=roles))

    architecture = general.get("general.architecture", str, "")
    templates = {
        key[len(_CHAT_KEY) + 1 :] or "default": general.get(key, str, "")
        for key in values
        if key.isascii() and f"{key}.".startswith(f"{_CHAT_KEY}.")
    }
    configuration = replace(
        conventions.configuration,
        model_max_length=length_limit(general.get(f"{architecture}.context_length", int, 0)),
        chat_templates={name: text for name, text in templates.items() if text},
    )
    spec = _with_template(spec, keys, kind)
    return with_settings(spec, replace(conventions, configuration=configuration))


def _roles(keys: Keys, spec: Spec, kind: str) -> dict[str, Role]:
    roles = {}
    for role, key in _ROLE_KEYS.items():
        found = keys.id_at(key, _DEFAULT_IDS.get(kind, {}).get(role, -1))
        if found is not None:
            source = "llama.cpp's defaults" if keys.id_at(key) is None else None
            roles[role] = Role(spec.model.pieces.texts[found], found, source)
    if kind == "bert" and "bos" in roles:
        roles.setdefault("cls", roles["bos"])
    return roles


def _with_template(spec: Spec, keys: Keys, kind: str) -> Spec:
    def required(role: str) -> Role:
        if role not in spec.settings.roles:
            raise keys.error(_ROLE_KEYS[role], "is missing, though each text gets that token")
        return spec.settings.roles[role]

    if kind == "bert":
        sep, cls = ((role.token, role.id) for role in map(required, ("sep", "bos")))
        return replace(spec, post_processors=(BertProcessing(sep, cls),))
    usually_starts = kind == "llama" or (kind == "gpt2" and splitting_of(keys).add_bos)
    starts = kind == "gemma4" or keys.get("add_bos_token", bool, usually_starts)
    ends = keys.get("add_eos_token", bool, kind == "t5")
    return with_start_and_end(
        spec, required("bos") if starts else None, required("eos") if ends else None
    )


def _added_tokens(keys: Keys, general: Keys) -> tuple[AddedToken, ...]:
    types = keys.types.copy()
    types[list(keys.pieces.ids_of(_control_spellings(keys)).values())] = CONTROL
    if keys.pieces.ids_of(["<|tool_response>", '<rfl:parameter name="']):
        types[list(keys.pieces.ids_of(["</s>"]).values())] = NORMAL  # It is an HTML tag here.

    name = general.get("general.name", str, "").lower()
    family = keys.get("pre", str, ""), general.get("general.architecture", str, "")
    takes_space_before = "[MASK]" if "modern-bert" in name else None
    if not set(family).isdisjoint(_MASK_TAKES_SPACE):
        takes_space_before = "<mask>"
    is_phi3 = "phi-3" in name or "phi3" in name

    ids = np.flatnonzero(np.isin(types, (UNKNOWN, CONTROL, USER_DEFINED)))
    texts = keys.pieces.texts.ranges.at(ids).packed().tolist()
    return tuple(
        AddedToken(
            id=token_id,
            content=text,
            special=types.item(token_id) != USER_DEFINED,
            normalized=False,
            lstrip=text == takes_space_before,
            rstrip=is_phi3 and text not in ("<unk>", "<s>", "<|endoftext|>"),
        )
        for text, token_id in dict(zip(texts, ids.tolist(), strict=True)).items()
        if text
    )


def _control_spellings(keys: Keys) -> list[str]:
    spellings = _END_TOKENS.split()
    for job, tokens in _FILL_IN_TOKENS.items():
        named = filter(None, [f"fim_{job}_token_id", _OLDER_FILL_IN_KEYS.get(job)])
        if all(keys.id_at(key) is None for key in named):
            spellings += tokens.split()
    return spellings
