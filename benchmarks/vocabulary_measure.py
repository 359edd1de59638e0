"""One measurement for vocabulary.py: one library trains from a file, or samples, once."""

import json
import re
import time
from pathlib import Path

from harness import processes

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
STRENGTH = 0.1


def tokenloom_trainer(job):
    import tokenloom
    import tokenloom.corpus  # With pyarrow, which reading a file would import.
    from tokenloom.vocabulary import train

    like = tokenloom.load(job["like"])

    def run():
        enc = train(files=job["file"], vocab_size=job["size"], like=like)
        return lambda lines: len(enc.tokenize(lines).ids)

    return run


def gigabpe_trainer(job):
    import gigabpe

    def run():
        options = {"pretokenizer": "bytelevel", "threads": job["threads"]}
        gigabpe.train_bpe([job["file"]], job["size"], **options)

    return run


def tokenizers_trainer(job):
    from tokenizers import Tokenizer, trainers

    tokenizer = Tokenizer.from_file(job["like"])
    options = {"special_tokens": SPECIAL_TOKENS, "show_progress": False}
    trainer = trainers.WordPieceTrainer(vocab_size=job["size"], **options)
    return lambda: tokenizer.train([job["file"]], trainer)


def sentencepiece_trainer(job):
    """With the settings that give it the most bytes per token: no splits but at spaces."""
    import io

    import sentencepiece

    def run():
        sentencepiece.SentencePieceTrainer.train(
            input=job["file"],
            model_writer=(model := io.BytesIO()),
            vocab_size=job["size"],
            num_threads=job["threads"],
            character_coverage=1.0,
            split_by_unicode_script=False,
            split_by_number=False,
            normalization_rule_name="identity",
            max_sentence_length=1 << 20,
            minloglevel=2,
        )
        processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        return lambda lines: sum(map(len, processor.encode(lines)))

    return run


def tokenloom_sampler(job, texts):
    import tokenloom

    enc, sampling = tokenloom.load(job["like"]), tokenloom.Sampling(**{job["option"]: STRENGTH})
    enc.tokenize("a", sampling=sampling)
    return lambda: enc.tokenize(texts, sampling=sampling)


def tokenizers_sampler(job, texts):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(job["like"])
    setattr(tokenizer.model, job["option"], STRENGTH)
    return lambda: tokenizer.encode_batch_fast(texts, add_special_tokens=False)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def main():
    job, launched = processes.job(), time.perf_counter()
    if "option" in job:
        texts = json.loads(Path(job["texts"]).read_bytes())
        run = globals()[f"{job['library']}_sampler"](job, texts)
        size = sum(len(text.encode()) for text in texts)
    else:
        run, size = globals()[f"{job['library']}_trainer"](job), 1
    before, start = megabytes("VmRSS"), time.perf_counter()
    count_tokens = run()
    end, peak = time.perf_counter(), megabytes("VmHWM")
    found = {"with_imports": end - launched, "peak": peak, "growth": peak - before}
    if "held_out" in job:
        lines = Path(job["held_out"]).read_text(encoding="utf-8").split("\n")
        found["bytes_per_token"] = sum(len(line.encode()) for line in lines) / count_tokens(lines)
    processes.report(cost=(end - start) / size, **found)


if __name__ == "__main__":
    main()
