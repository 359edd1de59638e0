"""Writes a folder that `load` and transformers' `AutoTokenizer` read back alike."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tokenloom._files import replacing
from tokenloom._formats.readers.tokenizer_json import serialize
from tokenloom._spec.normalizers import BertNormalizer
from tokenloom._spec.pre_tokenizers import ByteLevel
from tokenloom._spec.settings import ROLES
from tokenloom._spec.spec import Spec

# It runs tokenizer.json as it is, in transformers 4 and 5. A model's own class would rebuild it.
_GENERIC_CLASS = "PreTrainedTokenizerFast"
_NO_LIMIT = int(1e30)


def save_folder(spec: Spec, folder: Path) -> None:
    """Other files there, such as the model's, are left alone."""
    files = {
        "tokenizer.json": serialize(spec),
        "tokenizer_config.json": json.dumps(_configuration(spec), ensure_ascii=False, indent=2),
    }
    settings = spec.settings
    if settings.chat_template:
        files["chat_template.jinja"] = settings.chat_template
    for name, template in settings.named_chat_templates:
        if Path(name).name != name:
            raise ValueError(f"cannot save the chat template {name!r}: that is no name for a file")
        files[f"additional_chat_templates/{name}.jinja"] = template
    _refuse_other_templates(folder, files)
    with ExitStack() as renames:  # No file is replaced until all are written.
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            renames.enter_context(replacing(folder / name)).write_bytes(text.encode())


def _refuse_other_templates(folder: Path, files: dict[str, str]) -> None:
    patterns = ["chat_template.jinja", "additional_chat_templates/*.jinja"]
    if "chat_template.jinja" not in files:
        patterns.append("chat_template.json")
    for path in (path for pattern in patterns for path in folder.glob(pattern)):
        if path.relative_to(folder).as_posix() not in files:
            raise FileExistsError(
                f"{path} would be read as this tokenizer's chat template; delete it, or save to "
                "another folder"
            )


def _configuration(spec: Spec) -> dict[str, Any]:
    settings, roles = spec.settings, _roles(spec)
    named = {f"{role}_token": roles.get(role) for role in ROLES} | dict(settings.named_tokens)
    special = [token.content for token in spec.added_tokens if token.special]
    configuration = {
        "tokenizer_class": _GENERIC_CLASS,
        "model_type": settings.model_type,
        **named,
        "additional_special_tokens": [token for token in special if token not in named.values()],
        "padding_side": settings.padding_side,
        "truncation_side": settings.truncation_side,
        "pad_token_type_id": settings.pad_type_id,
        "model_input_names": settings.model_inputs,
        "model_max_length": settings.model_max_length or _NO_LIMIT,
        "split_special_tokens": settings.split_special_tokens,
        "clean_up_tokenization_spaces": settings.clean_up_spaces,
        "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output": (
            settings.clean_up_spaces
        ),
        **_flags(spec),
        **_class_behaviour(spec),
    }
    # With this list, readers pass over the older files that an earlier save may have left.
    configuration["added_tokens_decoder"] = {
        str(token.id): {name: value for name, value in vars(token).items() if name != "id"}
        for token in spec.added_tokens
    }
    return configuration


def _roles(spec: Spec) -> dict[str, str]:
    """Readers make each configured role's token special, which changes how text is split."""
    special = {token.content for token in spec.added_tokens if token.special}
    roles = {name: role.token for name, role in spec.settings.roles.items()}
    for name, token in roles.items():
        if token not in special and name != "unk":  # The model itself names its unknown token.
            raise ValueError(
                f"a folder cannot hold {token!r} as the {name} token, because it is not special; "
                f"call add_tokens({token!r}, special=True, role={name!r}) first, or save a .loom"
            )
    return {name: token for name, token in roles.items() if token in special}


def _flags(spec: Spec) -> dict[str, Any]:
    """For whoever opens the folder with a model's own class, which has its own defaults."""
    flags: dict[str, Any] = {}
    for step in (*spec.normalizers, *spec.pre_tokenizers):
        if isinstance(step, BertNormalizer):
            flags["do_lower_case"] = step.lowercase
            flags["strip_accents"] = step.strip_accents
            flags["tokenize_chinese_chars"] = step.handle_chinese_chars
        elif isinstance(step, ByteLevel):
            flags["add_prefix_space"] = step.add_prefix_space
    return flags


def _class_behaviour(spec: Spec) -> dict[str, Any]:
    """Names the model's own class, where the generic one could not do what it does."""
    settings = spec.settings
    if not (settings.target_template or settings.decoding_rule):
        return {}
    configuration: dict[str, Any] = {"tokenizer_class": f"{settings.tokenizer_class}Tokenizer"}
    if settings.target_template:
        configuration |= {
            "src_lang": settings.source_language,
            "tgt_lang": settings.target_language,
        }
    if settings.tokenizer_class == "Nllb":
        configuration["legacy_behaviour"] = str(settings.target_template).startswith("A")
    if settings.tokenizer_class == "Whisper":
        from tokenloom._formats.settings.languages import whisper_configuration

        configuration |= whisper_configuration(spec)
    return configuration
