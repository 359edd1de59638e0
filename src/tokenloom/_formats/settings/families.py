"""What transformers keeps in its tokenizer classes, and so no file says."""

from dataclasses import dataclass, field, replace
from typing import Literal

from tokenloom._spec.settings import Side


@dataclass(frozen=True)
class Family:
    """`layout` names the pipeline that goes around a bare vocabulary; `template`, its template."""

    layout: str
    vocabulary: Literal["vocab.txt", "vocab.json", "SentencePiece"]
    template: Literal["bert", "roberta", "t5", "xlnet", "bos", "none"]
    roles: dict[str, str] = field(default_factory=dict)
    has_type_ids: bool = False
    padding_side: Side | None = None


_END = "<|endoftext|>"
_BRACKETED = {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"}
_SENTENCE = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_FAIRSEQ = _SENTENCE | {"sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}
_ALBERT = _BRACKETED | {"bos": "[CLS]", "eos": "[SEP]", "unk": "<unk>", "pad": "<pad>"}
_DEBERTA = _BRACKETED | {"bos": "[CLS]", "eos": "[SEP]"}
_GEMMA = {"bos": "<bos>", "eos": "<eos>", "unk": "<unk>", "pad": "<pad>", "mask": "<mask>"}
_GPT2 = {"bos": _END, "eos": _END, "unk": _END}
_CLIP = _GPT2 | {"bos": "<|startoftext|>", "pad": _END}

BERT = Family("bert", "vocab.txt", "bert", _BRACKETED, has_type_ids=True)
GPT2 = Family("gpt2", "vocab.json", "none", _GPT2)
GENERIC = Family("generic", "SentencePiece", "none")

# Each family, with the model types that use it.
_MEMBERS = {
    "bert convbert distilbert electra ernie megatron-bert mobilebert nomic_bert squeezebert": BERT,
    "mpnet": Family("bert", "vocab.txt", "roberta", _FAIRSEQ | {"unk": "[UNK]"}),
    "gpt2 codegen gpt_neo gptj opt phi starcoder2": GPT2,
    "roberta bart data2vec-text longformer": Family("gpt2", "vocab.json", "roberta", _FAIRSEQ),
    "gpt_neox mamba mpt olmo": Family("neox", "vocab.json", "none", _GPT2 | {"pad": "<|padding|>"}),
    "qwen2 qwen2_moe qwen3 qwen3_moe": Family(
        "qwen2", "vocab.json", "none", {"eos": _END, "unk": _END, "pad": _END}
    ),
    "clip": Family("clip", "vocab.json", "roberta", _CLIP),
    "albert": Family("albert", "SentencePiece", "bert", _ALBERT),
    "deberta-v2": Family("deberta-v2", "SentencePiece", "bert", _DEBERTA, has_type_ids=True),
    "t5 mt5": Family("t5", "SentencePiece", "t5", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}),
    "xlm-roberta": Family("xlm-roberta", "SentencePiece", "roberta", _FAIRSEQ),
    "camembert": Family("camembert", "SentencePiece", "roberta", _FAIRSEQ),
    "xlnet": Family(
        "xlnet",
        "SentencePiece",
        "xlnet",
        _FAIRSEQ | {"sep": "<sep>", "cls": "<cls>"},
        has_type_ids=True,
        padding_side="left",
    ),
    "llama": Family("llama", "SentencePiece", "bos", _SENTENCE, padding_side="left"),
    "gemma gemma2 gemma3 gemma3_text": Family(
        "gemma", "SentencePiece", "bos", _GEMMA, padding_side="left"
    ),
    "mistral mixtral": replace(GENERIC, template="bos"),
    "modernbert olmo2 phi3": GENERIC,
}
FAMILIES = {name: family for names, family in _MEMBERS.items() for name in names.split()}

# Lowercase class names without "Tokenizer": XLMRobertaTokenizer is the class of xlm-roberta.
_CLASSES = {name.replace("-", "").replace("_", ""): family for name, family in FAMILIES.items()}
_CLASSES |= {"pretrained": GENERIC, "tokenizersbackend": GENERIC}
# AutoTokenizer gives DistilBERT type ids, which the model ignores, unless a file names this class.
_CLASSES["distilbert"] = replace(BERT, has_type_ids=False)

# Files of these types often name the wrong class, so transformers goes by the type.
_OVERRULES_CLASS = {"mistral", "mixtral", "modernbert", "olmo2", "phi3", "qwen2"}


def find_family(model_type: str | None, tokenizer_class: str | None) -> Family | None:
    """The family that transformers would use, if it is one of ours."""
    if tokenizer_class and model_type not in _OVERRULES_CLASS:
        return _CLASSES.get(tokenizer_class.removesuffix("Fast").removesuffix("Tokenizer").lower())
    return FAMILIES.get(model_type or "")
