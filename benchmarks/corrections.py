"""What a few corrections gain: suggested gaps, beside random sentences labelled in full.

The labels come from one half of a domain's gold, and the other half is scored.
"""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks.corpora import CITYU, DOMAINS, GSD_DEV, PKU_GOLD, score, sentences, write_lines
from benchmarks.report import Options, Rows, main
from memm_mpi import Model, Segmenter, train
from memm_mpi.adaptation.suggesting import suggest
from memm_mpi.corpus.formats.partial import partial_line
from memm_mpi.stock import stock_model_path

LABELS = 500

Gold = list[list[str]]


def domains(options: Options) -> Rows:
    """Each half in turn gives the labels. Random sentences are drawn `--repeats` times."""
    return _compare(DOMAINS, options)


def tuning(options: Options) -> Rows:
    """The same, on the corpora that the method was chosen on."""
    return _compare({"CityU": CITYU, "PKU": PKU_GOLD, "GSDSimp dev": GSD_DEV}, options)


def _compare(corpora: dict[str, Path], options: Options) -> Rows:
    table = []
    for name, path in corpora.items():
        gold = sentences(path)
        middle = len(gold) // 2
        halves = (gold[::2], gold[1::2]) if options.alternate else (gold[:middle], gold[middle:])
        table.append(_means([_trial(*pair, options.repeats) for pair in (halves, halves[::-1])]))
        yield {"Domain": name, **table[-1]}
    yield {"Domain": "Mean", **_means(table)}


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {heading: mean(row[heading] for row in rows) for heading in rows[0]}


def _trial(labelled: Gold, scored: Gold, draws: int) -> dict[str, float]:
    stock, test = Model.load(stock_model_path()), write_lines("test.txt", map(" ".join, scored))

    def f1(model: Model) -> float:
        return score(Segmenter(model).cut, test)["f1"]

    def tuned(lines: Iterator[str]) -> float:
        corpus = write_lines("labels.txt", lines)
        return f1(train(corpus, format="partial", init=stock_model_path()))

    at_random = mean(tuned(_random_sentences(labelled, seed)) for seed in range(draws))
    suggested = tuned(_answered_suggestions(labelled, stock))
    return {
        "Stock": f1(stock),
        f"{LABELS} characters of random sentences": at_random,
        f"{LABELS} suggested gaps": suggested,
        "Difference": suggested - at_random,
    }


def _marks(words: list[str]) -> str:
    return "|".join("-" * (len(word) - 1) for word in words)


def _random_sentences(gold: Gold, seed: int) -> Iterator[str]:
    """The last is cut short, at the end of a word."""
    left = LABELS
    for words in Random(seed).sample(gold, len(gold)):
        starts = accumulate(map(len, words), initial=0)
        kept = [word for word, start in zip(words, starts, strict=False) if start < left]
        yield partial_line("".join(kept), _marks(kept))
        left -= sum(map(len, kept))
        if left <= 0:
            return


def _answered_suggestions(gold: Gold, model: Model) -> Iterator[str]:
    lines = ["".join(words) for words in gold]
    text, answers = "\n".join(lines), "||".join(map(_marks, gold))
    for suggestion in suggest(model, lines, LABELS):
        start = text.index(suggestion.sentence)
        marks = (
            answers[at] if mark == "?" else mark
            for at, mark in enumerate(suggestion.marks(), start)
        )
        yield partial_line(suggestion.sentence, "".join(marks))


if __name__ == "__main__":
    main(
        [domains],
        on_request=[tuning],
        alternate={"action": "store_true", "help": "halve by alternate lines, not in the middle"},
    )
