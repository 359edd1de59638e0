"""What transformers keeps in its tokenizer classes, and so no file says.

classes.json holds what each class was seen to do; scripts/generate_classes.py writes it. This
module adds how to build a pipeline around a bare vocabulary, for the classes where we know that.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tokenloom._spec.pre_tokenizers import PrependScheme
from tokenloom._spec.settings import DecodingRule, Side


@dataclass(frozen=True)
class Family:
    """`layout` names the pipeline that goes around a bare vocabulary; `template`, its template."""

    layout: str = ""
    vocabulary: Literal["vocab.txt", "vocab.json", "SentencePiece"] | None = None
    template: Literal["bert", "roberta", "t5", "xlnet", "bos", "none"] = "none"
    # The rest is from classes.json.
    roles: dict[str, str] = field(default_factory=dict)
    name: str | None = None  # The class's, without "Tokenizer".
    runs_in_python: bool = False  # So no tokenizer.json describes it.
    has_type_ids: bool = False
    omits_attention_mask: bool = False
    padding_side: Side | None = None
    pad_type_id: int = 0
    model_max_length: int | None = None
    clean_up_spaces: bool = False
    flags: Sequence[str] = ()  # The keys of tokenizer_config.json that change its pipeline.
    prefix_schemes: Sequence[PrependScheme] = ()  # With add_prefix_space false, and true.
    prefix_moves_offsets: bool = False  # Whether that flag reaches the post-processor too.
    decoding_rule: DecodingRule | None = None
    languages: dict[str, str] | None = None  # The default ones, and the template of each side.


_TABLE = json.loads(Path(__file__).with_name("classes.json").read_bytes())
WHISPER_LANGUAGES: dict[str, str] = _TABLE["whisper_languages"]  # From name to code.

_BERT = Family("bert", "vocab.txt", "bert")
_GPT2 = Family("gpt2", "vocab.json")
_BARE_VOCABULARIES = {
    "Albert": Family("albert", "SentencePiece", "bert"),
    "Bert": _BERT,
    "CLIP": Family("clip", "vocab.json", "roberta"),
    "Camembert": Family("camembert", "SentencePiece", "roberta"),
    "CodeGen": _GPT2,
    "ConvBert": _BERT,
    "DebertaV2": Family("deberta-v2", "SentencePiece", "bert"),
    "DistilBert": _BERT,
    "GPT2": _GPT2,
    "GPTNeoX": Family("neox", "vocab.json"),
    "Gemma": Family("gemma", "SentencePiece", "bos"),
    "Llama": Family("llama", "SentencePiece", "bos"),
    "MPNet": Family("bert", "vocab.txt", "roberta"),
    "Qwen2": Family("qwen2", "vocab.json"),
    "Roberta": Family("gpt2", "vocab.json", "roberta"),
    "T5": Family("t5", "SentencePiece", "t5"),
    "TokenizersBackend": Family("generic", "SentencePiece"),
    "XLMRoberta": Family("xlm-roberta", "SentencePiece", "roberta"),
    "XLNet": Family("xlnet", "SentencePiece", "xlnet"),
}

CLASSES = {
    name: replace(_BARE_VOCABULARIES.get(name, Family()), name=name, **observed)
    for name, observed in _TABLE["classes"].items()
}
# The model takes type ids, which its class gives only on request.
CLASSES["XLNet"] = replace(CLASSES["XLNet"], has_type_ids=True)
BERT, GPT2, GENERIC = CLASSES["Bert"], CLASSES["GPT2"], CLASSES["TokenizersBackend"]
CLASSES |= {alias: CLASSES[name] for alias, name in _TABLE["aliases"].items()}

# By `model_type`.
FAMILIES = {
    model_type: CLASSES[name]
    for name, model_types in _TABLE["model_types"].items()
    if name in CLASSES
    for model_type in model_types.split()
}
# transformers gives these the generic class, which builds their bare vocabularies wrongly.
FAMILIES |= dict.fromkeys(["mistral", "mixtral"], replace(GENERIC, template="bos"))
FAMILIES["llama"] = CLASSES["Llama"]


def find_family(model_type: str | None, tokenizer_class: str | None) -> Family | None:
    """The family that AutoTokenizer would use, if transformers has it."""
    by_type = FAMILIES.get(model_type or "")
    is_generic = by_type and by_type.name == GENERIC.name
    if not tokenizer_class or is_generic or model_type in _TABLE["types_that_overrule_the_class"]:
        return by_type
    # transformers 5 dropped some classes that files still name, such as ElectraTokenizer.
    name = tokenizer_class.removesuffix("Fast").removesuffix("Tokenizer").lower()
    namesakes = (family for each, family in FAMILIES.items() if _squeezed(each) == name)
    return class_named(tokenizer_class) or next(namesakes, None)


def _squeezed(model_type: str) -> str:
    return model_type.replace("-", "").replace("_", "")


def class_named(name: str) -> Family | None:
    return CLASSES.get(name.removesuffix("Fast").removesuffix("Tokenizer"))


def model_types_for(vocabulary: str | None) -> str:
    """For a message: the model types that are named after a class which takes such a file."""
    names = {name.lower() for name, each in CLASSES.items() if each.vocabulary == vocabulary}
    suited = (each for each in FAMILIES if _squeezed(each) in names)
    return ", ".join(sorted(each for each in suited if FAMILIES[each].vocabulary == vocabulary))
