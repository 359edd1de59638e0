"""A folder whose tokenizer_config.json, or a file beside it, is damaged is refused, or loads."""

import json
import shutil
import warnings

from fuzz.mutation import damage_bytes, damage_json
from fuzz.use import load_and_use
from support.random_encoders import encoders_of_each_kind

_CLASSES = ["Bert", "GPT2", "Llama", "Roberta", "T5", "XLMRoberta", "CLIP", "Whisper", "Nllb"]
_CLASSES += ["MBart50", "ByT5", "Wav2Vec2CTC", "PreTrained"]
_TOKEN = {"content": "<pad>", "special": True, "lstrip": False, "normalized": False}
_OPTIONAL = {
    **dict.fromkeys(["add_bos_token", "add_eos_token", "add_prefix_space", "legacy"], True),
    **dict.fromkeys(["do_lower_case", "strip_accents", "clean_up_tokenization_spaces"], False),
    **dict.fromkeys(["padding_side", "truncation_side"], "left"),
    **{"bos_token": "<s>", "eos_token": "</s>", "pad_token": _TOKEN, "image_token": "<image>"},
    **{"src_lang": "eng_Latn", "tgt_lang": "deu_Latn", "language": "de", "task": "translate"},
    "added_tokens_decoder": {"900": _TOKEN, "901": {"content": "<new>"}},
    "additional_special_tokens": ["eng_Latn", "deu_Latn", "<|de|>", _TOKEN],
    "chat_template": [{"name": "default", "template": "{{ messages }}"}],
    "extra_ids": 3,
    "extra_special_tokens": {"audio_token": "<audio>"},
    "model_input_names": ["input_ids", "token_type_ids"],
    "model_max_length": 512,
    "pad_token_type_id": 1,
    "word_delimiter_token": "|",
}
_BESIDE = {
    "added_tokens.json": {"<new>": 901},
    "chat_template.json": {"chat_template": "{{ messages }}"},
    "config.json": {"model_type": "llama"},
    "sentence_bert_config.json": {"max_seq_length": 128},
    "special_tokens_map.json": {"unk_token": "<unk>", "pad_token": _TOKEN},
}


def prepare(folder):
    warnings.simplefilter("ignore")
    pairs = encoders_of_each_kind().values()
    vocabularies = [{"tokenizer.json": reference.to_str()} for reference, _ in pairs]
    vocabularies.append({"vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##b\n"})
    characters = json.dumps({"<pad>": 0, "<unk>": 1, "|": 2, "a": 3, "b": 4, "ab": 5})
    vocabularies += [{"vocab.json": characters}, {"vocab.json": characters, "merges.txt": "a b\n"}]
    return folder / "model", vocabularies


def run(rng, prepared):
    folder, vocabularies = prepared
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    settings = dict(rng.sample(sorted(_OPTIONAL.items()), rng.randrange(8)))
    settings["tokenizer_class"] = rng.choice(_CLASSES) + "Tokenizer"
    documents = dict(rng.sample(sorted(_BESIDE.items()), rng.randrange(3)))
    documents["tokenizer_config.json"] = settings
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    name = rng.choice([*documents, "tokenizer_config.json"])
    if rng.random() < 0.9:
        files[name] = json.dumps(damage_json(rng, documents[name])).encode()
    else:
        files[name] = damage_bytes(rng, files[name])
    files |= {name: text.encode() for name, text in rng.choice(vocabularies).items()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    try:
        return load_and_use(rng, folder)
    except FileNotFoundError:  # This class needs another kind of vocabulary file.
        return "no vocabulary"
