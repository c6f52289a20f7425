"""Words and their parts of speech, from raw text."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate
from math import log

from benchmarks.corpora import PD98_POS, split, tagged_sentences
from benchmarks.ours import train, warm_up
from benchmarks.report import Options, Row, Rows, main
from memm_mpi import Model, Segmenter, Tagger
from memm_mpi.model import tagger_of

Pairs = list[tuple[str, str]]

_CUTS = 5
_TAGGER_WEIGHTS = 0, 0.25, 0.5, 1


def from_raw_text(options: Options) -> Rows:
    """`--task pos` on the first 90% of pd98_train_pos.utf8, scored on the text of the rest. A word
    and tag are right only if the word's span is."""
    segmenter = Segmenter(_model())
    found = [segmenter.tag(_text(gold)) for gold in _held_out()]
    yield {"Method": "Cut, then tag"} | _scores(_held_out(), found)


def rescoring(options: Options) -> Rows:
    """Every fifth line of the same, a sentence at a time, choosing among its five likeliest cuts by
    log p(cut) + w · log p(the cut's best tags). With w = 0 that is to cut and then tag."""
    segmenter, tagger = Segmenter(_model()), Tagger(tagger_of(_model()))
    sentences = [sentence for line in _held_out()[::5] for sentence in _sentences(line)]
    choices = [list(_readings(segmenter, tagger, _text(gold))) for gold in sentences]
    for weight in _TAGGER_WEIGHTS:
        found = [max(each, key=partial(_merit, weight))[0] for each in choices]
        yield {"Method": f"w = {weight}"} | _scores(sentences, found)


@cache
def _model() -> Model:
    return Model.load(train(split(PD98_POS, 0.9)[0], task="pos").path)


@cache
def _held_out() -> list[Pairs]:
    _, rest = split(PD98_POS, 0.9)
    return [[(word, tag) for word, tag in rows] for rows in tagged_sentences(rest)]


def _text(pairs: Pairs) -> str:
    return "".join(word for word, _ in pairs)


def _sentences(line: Pairs) -> Iterator[Pairs]:
    start = 0
    for stop, (word, _) in enumerate(line, 1):
        if word in ("。", "！", "？") or stop == len(line):
            yield line[start:stop]
            start = stop


def _readings(
    segmenter: Segmenter, tagger: Tagger, text: str
) -> Iterator[tuple[Pairs, float, float]]:
    """Each with the probability of its cut, and that of its tags."""
    for words, of_cut in segmenter.nbest(text, _CUTS):
        ((tags, of_tags),) = tagger.nbest(words, 1)
        yield list(zip(words, tags, strict=True)), of_cut, of_tags


def _merit(weight: float, reading: tuple[Pairs, float, float]) -> float:
    _, of_cut, of_tags = reading
    return log(of_cut) + weight * log(of_tags) if of_cut and of_tags else float("-inf")


def _scores(gold: list[Pairs], found: list[Pairs]) -> Row:
    def f1(key: Callable[[tuple[str, str]], object]) -> float:
        right, ours = (
            {
                (number, stop, key(pair))
                for number, pairs in enumerate(sentences)
                for stop, pair in zip(accumulate(len(w) for w, _ in pairs), pairs, strict=True)
            }
            for sentences in (gold, found)
        )
        return 2 * len(right & ours) / (len(right) + len(ours))

    return {"Word F1": f1(lambda pair: pair[0]), "Word and tag F1": f1(lambda pair: pair)}


if __name__ == "__main__":
    main([from_raw_text, rescoring], warm_up)
