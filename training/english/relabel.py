"""relabel.py DATA OUT: labels some of the corpora again, all by the rules that the model follows.

Only half a million words are labelled by those rules. A BERT tagger learns them from there, and
then reads the other files with their capitals and punctuation. It takes 25 minutes on one core of
a CPU with bfloat16. Needs torch and transformers.
"""

import gzip
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification, AutoTokenizer

START_FROM = "dslim/bert-base-NER"
# Each file, with the share of its sentences that the tagger learns from.
LESSONS = [("gum", 1.0), ("uner-ewt", 1.0), ("slue", 0.4), ("gum", 0.6)]
RELABELLED = [
    "train/redocred",
    "train/fewnerd",
    "model-labelled/wikinews",
    "model-labelled/rev16-podcasts",
]
FROZEN_LAYERS = 4
IGNORED = -100

Rows = list[list[str]]


def sentences(path: Path) -> Iterator[Rows]:
    """The word and tag rows between empty lines. A document mark is a sentence too."""
    with gzip.open(path, "rt", encoding="utf8") as file:
        for block in file.read().split("\n\n"):
            if rows := [line.split("\t") for line in block.split("\n") if line]:
                yield rows


def may_hold_names(rows: Rows) -> bool:
    return any(tag != "O" for _, tag in rows) or any(
        w[0].isupper() and w != "I" for w, _ in rows[1:]
    )


def spans(tags: list[str]) -> dict[tuple[int, int], str]:
    found, start = {}, 0
    for end, (tag, following) in enumerate(zip(tags, [*tags[1:], "O"]), 1):
        if tag == "O" or following != f"I-{tag[2:]}":
            if tag != "O":
                found[start, end] = tag[2:]
            start = end
    return found


def batches(lengths: list[int], pieces: int) -> list[list[int]]:
    """Indexes in groups of like length, each of about so many word pieces."""
    groups: list[list[int]] = [[]]
    for index in sorted(range(len(lengths)), key=lambda at: lengths[at] + 3 * random.random()):
        if groups[-1] and (len(groups[-1]) + 1) * lengths[index] > pieces:
            groups.append([])
        groups[-1].append(index)
    return groups


def padded(rows: list[list[int]], padding: int) -> torch.Tensor:
    return pad_sequence(
        [torch.tensor(row) for row in rows], batch_first=True, padding_value=padding
    )


class Tagger:
    def __init__(self) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(START_FROM)
        self.model: Any = AutoModelForTokenClassification.from_pretrained(START_FROM).eval()

    def encode(self, rows: Rows) -> tuple[list[int], dict[int, int]]:
        """The word pieces, and the place of each word's first one."""
        encoded = self.tokenizer(
            [word for word, _ in rows], is_split_into_words=True, truncation=True
        )
        words = encoded.word_ids()
        firsts = {
            word: at for at, word in enumerate(words) if word is not None and word != words[at - 1]
        }
        return encoded["input_ids"], firsts

    def learn(self, lessons: list[Rows]) -> None:
        inputs, targets = [], []
        for rows in lessons:
            pieces, firsts = self.encode(rows)
            labels = [IGNORED] * len(pieces)
            for word, at in firsts.items():
                labels[at] = self.model.config.label2id[
                    rows[word][1].replace("GPE", "LOC").replace("PLACE", "LOC")
                ]
            inputs.append(pieces)
            targets.append(labels)
        steps = batches([len(pieces) for pieces in inputs], 640)
        random.shuffle(steps)

        self.model.bert.embeddings.requires_grad_(False)
        self.model.bert.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
        optimiser = torch.optim.AdamW(
            [p for p in self.model.parameters() if p.requires_grad], 6e-5, fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda n: min((n + 1) / 20, 1 - n / len(steps))
        )
        for step in steps:
            batch = padded([inputs[index] for index in step], 0)
            with torch.autocast("cpu", dtype=torch.bfloat16):
                output = self.model(
                    batch, batch != 0, labels=padded([targets[index] for index in step], IGNORED)
                )
            output.loss.backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self.model.to(torch.bfloat16)

    def relabel(self, passages: list[Rows]) -> None:
        encoded = [self.encode(rows) for rows in passages]
        for group in batches([len(pieces) for pieces, _ in encoded], 1536):
            batch = padded([encoded[index][0] for index in group], 0)
            with torch.inference_mode():
                best = self.model(batch, batch != 0).logits.argmax(-1).tolist()
            for index, labels in zip(group, best):
                rows, firsts = passages[index], encoded[index][1]
                tags = [
                    self.model.config.id2label[labels[firsts[w]]] if w in firsts else "O"
                    for w in range(len(rows))
                ]
                replace_tags(rows, tags)


def replace_tags(rows: Rows, tags: list[str]) -> None:
    """The tagger has one type for places, so a span that had a finer one keeps it."""
    before = spans([tag for _, tag in rows])
    for row in rows:
        row[1] = "O"
    for (start, end), kind in spans(tags).items():
        old = before.get((start, end))
        # A country stays a GPE when it acts as a government or a team.
        if (old, kind) in [("GPE", "LOC"), ("GPE", "ORG")]:
            kind = "GPE"
        elif kind == "LOC" and old != "LOC":
            kind = "PLACE"
        if kind != "MISC":
            for at in range(start, end):
                rows[at][1] = f"{'I' if at > start else 'B'}-{kind}"


def passages(rows: Rows) -> Iterator[Rows]:
    """Cuts a long paragraph at sentence ends, since attention is slow on it."""
    start = 0
    for end, (word, tag) in enumerate(rows, 1):
        if (
            end - start >= 25
            and word in ".?!"
            and tag == "O"
            or end - start > 120
            or end == len(rows)
        ):
            yield rows[start:end]
            start = end


def main(data: Path, out: Path) -> None:
    random.seed(1)
    tagger = Tagger()
    tagger.learn(
        [
            rows
            for name, share in LESSONS
            for rows in sentences(data / f"train/{name}.conll.gz")
            if rows[0][0] != "-DOCSTART-"
            and random.random() < share * (1 if may_hold_names(rows) else 0.12)
        ]
    )
    out.mkdir(parents=True, exist_ok=True)
    for name in RELABELLED:
        blocks = list(sentences(data / f"{name}.conll.gz"))
        tagger.relabel([part for rows in blocks for part in passages(rows) if may_hold_names(part)])
        text = "".join("".join(f"{word}\t{tag}\n" for word, tag in rows) + "\n" for rows in blocks)
        (out / f"{Path(name).name}.conll").write_text(text, encoding="utf8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
