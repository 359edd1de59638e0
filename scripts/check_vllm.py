"""Checks `--tokenizer-mode tokenloom` against the mode `hf`, in the real vLLM and without a GPU.

    python scripts/check_vllm.py [MODEL...]

It runs vLLM's plug-in loader, registries, renderer, tokenizer pool and detokenizer, but no model.
tokenloom must be installed, so that vLLM finds its entry point. docs/serving.md says how to install
vLLM without its GPU dependencies.
"""

import copy
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

os.environ["VLLM_NO_USAGE_STATS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"]
MODES = ("hf", "tokenloom")
PROPERTIES = """all_special_tokens all_special_ids bos_token_id eos_token_id pad_token_id is_fast
    vocab_size max_token_id max_chars_per_token truncation_side added_tokens_decoder name_or_path"""


def check_entry_point():
    """As in the lightest process in which vLLM loads plug-ins: the one that inspects a model."""
    import vllm.model_executor.models.registry  # noqa: F401
    from vllm.plugins import load_plugins_by_group

    register = load_plugins_by_group("vllm.general_plugins")["tokenloom"]
    before = set(sys.modules)
    register()
    assert set(sys.modules) == before, set(sys.modules) - before
    assert "tokenloom" not in sys.modules
    print("The entry point imports nothing.", flush=True)


def folder_of(model):
    """Only the files that a tokenizer needs are downloaded."""
    from support import hub_file

    if Path(model).is_dir():
        return model
    paths = [
        hub_file(model, f"{name}.json") for name in ("config", "tokenizer_config", "tokenizer")
    ]
    return str(paths[0].parent)


def renderer_for(model, mode):
    from vllm.config import DeviceConfig, ModelConfig, VllmConfig
    from vllm.renderers import renderer_from_config

    model_config = ModelConfig(model, tokenizer_mode=mode, dtype="float32", renderer_num_workers=2)
    return renderer_from_config(VllmConfig(model_config, device_config=DeviceConfig("cpu")))


def prompt_ids(renderer, texts):
    """From several threads at once, each call with its own limit."""
    from vllm.renderers import TokenizeParams

    def ids_of(number):
        limit = (None, 5, 30)[number % 3]
        params = TokenizeParams(max_total_tokens=100_000, truncate_prompt_tokens=limit)
        return renderer.tokenize_prompt({"prompt": texts[number]}, params)["prompt_token_ids"]

    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(ids_of, range(len(texts))))


def reply(tokenizer, prompt, ids, stop):
    from vllm import SamplingParams
    from vllm.v1.engine.detokenizer import FastIncrementalDetokenizer, IncrementalDetokenizer

    params = SamplingParams(stop=stop)
    request = SimpleNamespace(request_id="1", prompt_token_ids=prompt, sampling_params=params)
    detokenizer = IncrementalDetokenizer.from_new_request(tokenizer, request)
    assert type(detokenizer) is FastIncrementalDetokenizer
    stopped = detokenizer.update(ids, stop_terminated=False)
    return detokenizer.get_next_output_text(finished=True, delta=False), stopped


def check_replies(tokenizers, rows):
    """Both modes give the same replies, and so does tokenloom's own stream."""
    import tokenloom

    enc, stop = tokenloom.load(tokenizers[0].backend_tokenizer), [" the ", "e t", "\n\n"]
    compared = 0
    for row in rows:
        prompt, ids = row[: len(row) // 2], [*row[len(row) // 2 :], len(enc.vocab) + 7]
        expected, found = (reply(tokenizer, prompt, ids, stop) for tokenizer in tokenizers)
        assert found == expected
        # DecodeStream holds back all the text of a prompt's last tokens if it ends in U+FFFD.
        if "\ufffd" not in enc.decode_text(prompt)[-1:] + enc.decode_text(row):
            stream = enc.stream(
                prompt=prompt, stop=stop, skip_special_tokens=True, skip_unknown_ids=True
            )
            assert (stream.push(ids) + stream.flush(), stream.stopped) == expected, row
            compared += 1
    assert compared > len(rows) / 2


def check_model(model):
    from support import HARD_TEXTS, corpus_if_present
    from transformers import TokenizersBackend
    from vllm.tokenizers.hf import ThreadSafeHFTokenizerMixin

    texts = [*HARD_TEXTS, *corpus_if_present("en", 50), *corpus_if_present("multi", 50)]
    theirs, ours = renderers = [renderer_for(folder_of(model), mode) for mode in MODES]
    tokenizers = [renderer.get_tokenizer() for renderer in renderers]
    assert type(ours) is type(theirs)
    assert isinstance(tokenizers[1], ThreadSafeHFTokenizerMixin)
    for name in PROPERTIES.split():
        assert getattr(tokenizers[1], name) == getattr(tokenizers[0], name), name

    rows = prompt_ids(theirs, texts)
    expected = tokenizers[0](texts[-1], return_offsets_mapping=True).data
    with mock.patch.object(TokenizersBackend, "_encode_plus", side_effect=AssertionError("slow")):
        assert prompt_ids(ours, texts) == rows
        for again in copy.copy(tokenizers[1]), pickle.loads(pickle.dumps(tokenizers[1])):
            assert again(texts[-1], return_offsets_mapping=True).data == expected
    assert list(map(tokenizers[1].decode, rows)) == list(map(tokenizers[0].decode, rows))
    if tokenizers[0].chat_template:
        messages = [{"role": "user", "content": texts[-1]}]
        first, second = (each.apply_chat_template(messages) for each in tokenizers)
        assert first == second
    check_replies(tokenizers, rows)
    print(f"{model}: {len(texts)} prompts and replies are the same in both modes.", flush=True)


if __name__ == "__main__":
    check_entry_point()
    for name in sys.argv[1:] or MODELS:
        check_model(name)
