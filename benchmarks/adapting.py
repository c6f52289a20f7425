"""What adapting the stock model to raw text gains, and what it costs."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean

from benchmarks.corpora import (
    CITYU,
    DOMAINS,
    PKU_GOLD,
    PT_RAW,
    lines_of,
    score,
    sentences,
    write_lines,
)
from benchmarks.large_corpus import permuted_text
from benchmarks.ours import SAMPLE
from benchmarks.processes import median_runs, run, scratch
from benchmarks.report import Options, Rows, duration, main, size, times
from memm_mpi import Model, Segmenter, adapt
from memm_mpi.corpus import join_words

_SHORTEST_SOUGHT = 10  # A shorter test sentence may be part of any other by chance.


def gains(_: Options) -> Rows:
    """Word F1 of the stock model, before and after it is adapted. The raw text is the test text
    without its spaces, unless the row says otherwise."""
    stock, patents = Model.load(), DOMAINS["PT"]
    golds = DOMAINS | {"PKU": PKU_GOLD, "CityU": CITYU}
    trials = {name: (gold, _raw_text(gold)) for name, gold in golds.items()}
    trials["PT, `pt_raw`, which holds the test text"] = patents, lines_of(PT_RAW)
    trials["PT, `pt_raw` without the test text"] = patents, _without(lines_of(PT_RAW), patents)
    scores = {}
    for name, (gold, lines) in trials.items():
        adapted = adapt(stock, lines)
        scores[name] = [score(Segmenter(each).cut, gold)["f1"] for each in (stock, adapted)]
        record = adapted.summary()["adaptations"][-1]
        yield _gain_row(name, *scores[name], record["characters"], record["new_words"])
    before, after = zip(*(scores[name] for name in DOMAINS), strict=True)
    yield _gain_row("Mean of FR, ZX and PT", mean(before), mean(after))


def _gain_row(
    name: str, stock: float, adapted: float, characters: int | None = None, words: int | None = None
) -> dict[str, object]:
    row = {"Text": name, "Characters": characters, "New words": words}
    return row | {"Stock": stock, "Adapted": adapted, "Gain": f"{adapted - stock:+.4f}"}


def _raw_text(gold: Path) -> list[str]:
    return list(map(join_words, sentences(gold)))


def _without(lines: list[str], gold: Path) -> list[str]:
    """The lines that neither are a sentence of `gold` nor hold one."""
    tests = {"".join(words) for words in sentences(gold)}
    sought = [test for test in tests if len(test) >= _SHORTEST_SOUGHT]

    def is_fresh(line: str) -> bool:
        text = "".join(line.split())
        return text not in tests and not any(test in text for test in sought)

    return list(filter(is_fresh, lines))


def cost(options: Options) -> Rows:
    """Whole runs of `adapt` and `segment`, on threads. The text is copies of pd98 in each of which
    the rarer characters change places, so that no line is repeated and new words keep coming."""
    for megabytes in map(float, options.megabytes.split(",")):
        text, model = write_lines("raw.txt", _fresh_lines(megabytes)), scratch("adapted.h5")
        commands = {
            "adapt": ("adapt", text, "-o", model),
            "segment": ("segment", text, "-o", "/dev/null"),
            "adapted": ("segment", text, "-o", "/dev/null", "-m", model),
        }
        trials = {name: partial(run, "memm-mpi", *words) for name, words in commands.items()}
        runs = median_runs(trials, options.repeats, by=lambda each: each.seconds)
        yield {
            "Text": size(text.stat().st_size),
            "`adapt`": duration(runs["adapt"].seconds),
            "`segment`": duration(runs["segment"].seconds),
            "Ratio": times(runs["adapt"].seconds / runs["segment"].seconds),
            "Peak memory of `adapt`": size(runs["adapt"].peaks[0]),
            "New words": Model.load(model).summary()["adaptations"][-1]["new_words"],
            "`segment`, adapted": duration(runs["adapted"].seconds),
        }


def _fresh_lines(megabytes: float) -> Iterator[str]:
    seen: set[str] = set()
    room = megabytes * 10**6
    for permutation in count():
        for line in permuted_text(permutation).replace(" ", "").splitlines():
            if line not in seen:
                seen.add(line)
                yield line
                room -= len(line.encode()) + 1
            if room <= 0:
                return


def _warm_up() -> None:
    """Build the stock model, and fill the kernel cache."""
    run("memm-mpi", "adapt", SAMPLE, "-o", model := scratch("adapted.h5"))
    run("memm-mpi", "segment", SAMPLE, "-m", model)


if __name__ == "__main__":
    main(
        [gains, cost],
        _warm_up,
        megabytes={"default": "25,50,100", "metavar": "X,Y", "help": "the sizes of text for cost"},
    )
