"""Score a question answering model through tokenloom's windows and through transformers'.

    python scripts/compare_squad.py distilbert/distilbert-base-cased-distilled-squad xquad.en.json

The first path is examples/finetune_squad.py. The second uses nothing of tokenloom, and finds each
answer by trying every span. The model runs again only for a window that the first path never gave
it. The exit status is 1 if any answer differs.
"""

import argparse
import sys
from pathlib import Path

import torch
from tqdm import tqdm
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import finetune_squad
import finetuning
from squad_data import read_questions, report

MAX_LENGTH, OVERLAP, LONGEST_ANSWER = 384, 128, 30


class RememberedLogits:
    """The start and end logits of every window that the model sees, by its unpadded inputs."""

    def __init__(self, model):
        self.model, self.known, self.asked, self.new = model, {}, 0, 0
        model.register_forward_hook(self._remember, with_kwargs=True)

    def __getitem__(self, inputs):
        key = self._key(inputs)
        self.asked += 1
        if key not in self.known:
            self.new += 1
            self.model(**{name: torch.tensor([row]) for name, row in inputs.items()})
        return self.known[key]

    def _remember(self, model, args, batch, output):
        for row, real in enumerate(batch["attention_mask"].bool()):
            inputs = {name: values[row, real].tolist() for name, values in batch.items()}
            logits = output.start_logits[row, real], output.end_logits[row, real]
            self.known[self._key(inputs)] = [each.tolist() for each in logits]

    @staticmethod
    def _key(inputs):
        return frozenset((name, tuple(row)) for name, row in inputs.items())


def candidates(logits, tokenizer, question):
    """The score and text of the best span in each of transformers' windows."""
    windows = tokenizer(
        question.text,
        question.passage,
        max_length=MAX_LENGTH,
        stride=OVERLAP,
        truncation="only_second",
        return_overflowing_tokens=True,
    )
    for number, window in enumerate(windows.encodings):
        starts, ends = logits[{name: windows[name][number] for name in tokenizer.model_input_names}]
        inside = [column for column, side in enumerate(window.sequence_ids) if side == 1]
        score, first, last = max(
            (starts[first] + ends[last], first, last)
            for place, first in enumerate(inside)
            for last in inside[place : place + LONGEST_ANSWER]
        )
        yield score, question.passage[window.offsets[first][0] : window.offsets[last][1]]


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("data", type=Path, help="a file in SQuAD's format")
    parser.add_argument("--questions", type=finetuning.positive, help="use only the first so many")
    given = parser.parse_args()
    questions = read_questions(given.data)[: given.questions]
    options = finetune_squad.parser().parse_args(
        [f"--model={given.model}", f"--max_len={MAX_LENGTH}", f"--overlap={OVERLAP}"]
    )
    enc, model = finetuning.load(options, AutoModelForQuestionAnswering)
    logits, tokenizer = RememberedLogits(model), AutoTokenizer.from_pretrained(given.model)

    ours = finetune_squad.Windows(enc, questions, 1, options).predict(model)
    print("tokenloom:", end=" ")
    report(questions, ours, None)
    model.cpu()
    theirs = [max(candidates(logits, tokenizer, question))[1] for question in tqdm(questions)]
    print("transformers:", end=" ")
    report(questions, theirs, None)
    different = sum(one != other for one, other in zip(ours, theirs, strict=True))
    print(f"{logits.new} of transformers' {logits.asked} windows and {different} answers differ")
    sys.exit(different > 0)


if __name__ == "__main__":
    main()
