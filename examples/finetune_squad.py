"""Fine-tune BERT or XLNet to find answers in passages, or score a model that already does.

    python examples/finetune_squad.py --model google-bert/bert-base-uncased \\
        --train train-v1.1.json --dev dev-v1.1.json --max_len 384 --round_to 8

Files are in SQuAD's format, 1.1 or 2.0. A long passage is read in overlapping windows. BERT takes
the question first. XLNet takes the passage first, its class token last and its padding on the left.

Needs torch and transformers.
"""

import argparse
from pathlib import Path

import finetuning
import torch
from squad_data import Question, read_questions, report
from tqdm import tqdm
from transformers import AutoModelForQuestionAnswering

import tokenloom
from tokenloom.training import answer_positions, best_answers


def shortened(enc, texts: list[str], max_tokens: int) -> list[str]:
    """Each text up to the end of its last token that fits."""
    tokens = enc.tokenize(texts, align=True)
    rows = zip(texts, tokens.row_splits, tokens.lengths, strict=False)
    return [
        text if length <= max_tokens else text[: tokens.offsets[first + max_tokens - 1, 1]]
        for text, first, length in rows
    ]


class Windows:
    """Every window of every question. `segment` says which text of the pair is the passage."""

    def __init__(self, enc, questions: list[Question], segment: int, options) -> None:
        self.enc, self.questions, self.segment, self.options = enc, questions, segment, options
        longest_question = options.max_question_len or max(min(64, options.max_len // 3), 1)
        asked = shortened(enc, [question.text for question in questions], longest_question)
        self.passages = [question.passage for question in questions]
        self.rows = enc.tokenize(
            *((asked, self.passages) if segment else (self.passages, asked)),
            add_special_tokens=True,
            max_length=options.max_len,
            truncation="only_second" if segment else "only_first",
            overlap=options.max_len // 3 if options.overlap is None else options.overlap,
            align=True,
        )
        self.pad = tokenloom.Pad(
            max_length=options.max_len, round_to=options.round_to, return_tensors="pt"
        )

    def training_batches(self):
        spans = [question.span for question in self.questions]

        def collate(chosen: list[int]) -> tokenloom.Batch:
            batch = self.pad(self.rows[chosen])
            batch.update(answer_positions(self.enc, batch, spans, segment=self.segment))
            return batch

        return finetuning.batches(self.rows, collate, self.options, shuffle=True)

    @torch.inference_mode()
    def predict(self, model) -> list[str]:
        model.eval()
        starts, ends = [None] * len(self.rows), [None] * len(self.rows)
        loader = finetuning.batches(self.rows, list, self.options, shuffle=False)
        for chosen in tqdm(loader, "scoring"):
            batch = self.pad(self.rows[chosen]).to(self.options.device)
            output = model(**batch)
            for place, (row, real) in enumerate(zip(chosen, batch["attention_mask"], strict=True)):
                starts[row] = output.start_logits[place, real.bool()].cpu()
                ends[row] = output.end_logits[place, real.bool()].cpu()
        answers = best_answers(
            self.enc, self.rows, starts, ends, self.passages, segment=self.segment
        )
        may_abstain = not all(question.answers for question in self.questions)
        return [
            "" if may_abstain and answer.no_answer_score > answer.score else answer.text
            for answer in answers.values()
        ]


def main(options: argparse.Namespace) -> None:
    train, dev = (path and read_questions(path) for path in (options.train, options.dev))
    enc, model = finetuning.load(options, AutoModelForQuestionAnswering)
    segment = 0 if model.config.model_type == "xlnet" else 1
    dev_windows = dev and Windows(enc, dev, segment, options)
    if train:
        loader = Windows(enc, train, segment, options).training_batches()
        finetuning.train(model, loader, loader.batch_sampler.set_epoch, options)
    if options.output_dir:
        finetuning.save(enc, model, options.output_dir)
    if dev:
        report(dev, dev_windows.predict(model), options.predictions)


def parser() -> argparse.ArgumentParser:
    options = finetuning.parser(__doc__, max_len=384, batch_size=12)
    options.add_argument(
        "--overlap",
        type=int,
        help="passage tokens that a window shares with the last (default: a third of max_len)",
    )
    options.add_argument(
        "--max_question_len",
        type=finetuning.positive,
        help="cut questions to this many tokens (default: 64, or a third of max_len if less)",
    )
    options.add_argument("--predictions", type=Path, help="write the answers here, by question id")
    return options


if __name__ == "__main__":
    finetuning.run(main, parser())
