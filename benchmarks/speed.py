"""How fast we train and segment, beside the peers."""

import logging
import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import jieba
import rjieba

from benchmarks import ours
from benchmarks.corpora import (
    PD98,
    PD98_POS,
    PKU_TEXT,
    PKU_WORDS,
    bulk_text,
    lines_of,
    score,
    sentences,
    split,
    write_lines,
)
from benchmarks.ours import PRESETS, SAMPLE, Trained, model, train
from benchmarks.peers import trainers
from benchmarks.processes import (
    median_runs,
    medians,
    mpirun,
    run,
    scratch,
    seconds_of,
    seconds_to_first_line,
)
from benchmarks.report import Options, Row, Rows, duration, main, size, times
from memm_mpi import Segmenter
from memm_mpi.stock.sources import DICTIONARY

_LAYOUTS = {
    "threads": {},
    "2 ranks, sharded": {"launcher": mpirun(2), "partition": "sharded"},
}
_TARGET_F1 = 0.942
_USER_WORDS = 100
_CUT_ROUNDS = 3  # For each of --repeats, as one round is over in a moment.


def training(options: Options) -> Rows:
    """Whole processes, from pd98_train.utf8 to a saved model. CRFsuite has `classic`'s features and
    LTP its own. The time to F1 0.942 is that of a process capped at the fewest iterations that
    reach it (in brackets), and a dash means that the full run does not. CRFsuite is not tried with
    fewer."""
    cappable = {trainers.LTP: trainers.ltp} | {
        f"`{preset}`, {layout}": partial(_ours, templates=preset, **flags)
        for preset in PRESETS
        for layout, flags in _LAYOUTS.items()
    }
    trials = {trainers.PASSIVE_AGGRESSIVE: trainers.passive_aggressive} | cappable
    results = median_runs(trials, options.repeats, lambda result: result.run.seconds)
    peer = results[trainers.PASSIVE_AGGRESSIVE]
    for name, result in results.items():
        f1, to_target = _f1(result), None
        if f1 >= _TARGET_F1 and name in cappable:
            to_target = _time_to_target(cappable[name], result.iterations, options.repeats)
        elif f1 >= _TARGET_F1:
            to_target = f"at most {duration(result.run.seconds)}"
        yield {
            "Trainer": name,
            "Time": duration(result.run.seconds),
            "Against CRFsuite": times(peer.run.seconds / result.run.seconds),
            "Iterations": result.iterations,
            "PKU F1": f1,
            f"Time to F1 {_TARGET_F1}": to_target,
            "Peak memory by rank": " + ".join(map(size, result.run.peaks)),
        }
    stopped = results["`classic`, threads"].record["objective"]
    optimum = train(PD98, templates="classic", tol=1e-7).record["objective"]
    yield f"`classic` stops {stopped / optimum - 1:.2%} above the objective of `--tol 1e-7`."


def _ours(cap: int | None = None, **flags: object) -> Trained:
    return train(PD98, **flags, **({"max_iter": cap} if cap else {}))


def _f1(result: Trained | trainers.Peer) -> float:
    if isinstance(result, Trained):
        return result.f1()
    cutter = trainers.crfsuite_cutter if result.templates else trainers.ltp_cutter
    return score(cutter(result))["f1"]


def _time_to_target(capped: Callable[[int], Any], most: int, repeats: int) -> str | None:
    """F1 does not always rise with the iterations, so each cap is tried in turn."""
    for cap in range(1, most + 1):
        if _f1(first := capped(cap)) >= _TARGET_F1:
            runs = [first, *(capped(cap) for _ in range(repeats - 1))]
            return f"{duration(median(each.run.seconds for each in runs))} ({cap})"
    return None


def cut(options: Options) -> Rows:
    """The PKU test text, line by line, on one thread. The user dictionary is a random draw from
    PKU's word list."""
    jieba.setLogLevel(logging.WARNING)
    cutters = {"rjieba": rjieba.cut, "jieba": jieba.lcut}
    words = [word for word in lines_of(PKU_WORDS) if len(word) > 1 and word.isalpha()]
    dictionary = write_lines("dictionary.txt", random.Random(0).sample(words, _USER_WORDS))
    for preset in PRESETS:
        plain, customised = model(preset).segmenter(), model(preset).segmenter()
        customised.load_userdict(dictionary)
        cutters[f"`{preset}`"] = plain.cut
        cutters[f"`{preset}` with {_USER_WORDS} soft user words"] = customised.cut
    with_all = model("default").segmenter()
    with_all.load_userdict(DICTIONARY.locate())
    cutters["`default` with all of jieba's dictionary"] = with_all.cut
    cutters["The stock model"] = Segmenter.load().cut
    rates = medians(
        {name: _rate_trial(each) for name, each in cutters.items()}, _CUT_ROUNDS * options.repeats
    )
    for name, rate in rates.items():
        yield _rate_row(name, rate, rates["rjieba"])


def tag(options: Options) -> Rows:
    """Words with their parts of speech, line by line on one thread: `--task pos` on the first 90%
    of pd98_train_pos.utf8, and the text of the rest. A segmenter keeps the spellings of the words
    that it has met, so a new one is timed too."""
    first, rest = split(PD98_POS, 0.9)
    lines = ["".join(words) for words in sentences(rest)]
    trained = train(first, task="pos")

    def first_pass() -> float:
        segmenter = trained.segmenter()
        segmenter.tag(lines[0])  # Loads the tagger.
        return _rate(segmenter.tag, lines)

    trials = {
        "`rjieba.tag`": partial(_rate, rjieba.tag, lines),
        "`Segmenter.tag`, having met the words": partial(_rate, trained.segmenter().tag, lines),
        "`Segmenter.tag`, newly loaded": first_pass,
    }
    medians(trials, 1)
    rates = medians(trials, _CUT_ROUNDS * options.repeats)
    for name, rate in rates.items():
        yield _rate_row(name, rate, rates["`rjieba.tag`"])


def bulk(options: Options) -> Rows:
    """`segment` as a whole process, file to file, on copies of the PKU test text. rjieba's rate is
    that of its `cut` alone, line by line on one thread."""
    text, characters = bulk_text(options.megabytes)

    def rate(path: Path, threads: int) -> float:
        done = run("memm-mpi", "segment", "-m", path, "--threads", threads, text)
        done.output.unlink()
        return characters / done.seconds

    trials = {"rjieba": _rate_trial(rjieba.cut, copies=10)} | {
        f"`{preset}`, `--threads {threads}`": partial(rate, model(preset).path, threads)
        for preset in PRESETS
        for threads in (1, 2)
    }
    rates = medians(trials, options.repeats)
    yield f"The file has {size(text.stat().st_size)} and {characters:,} characters."
    for name, each in rates.items():
        yield _rate_row(name, each, rates["rjieba"]) | {
            "Time at that rate": duration(characters / each)
        }


def _rate_trial(cutter: Callable[[str], object], copies: int = 1) -> Callable[[], float]:
    """Gives characters a second. One pass is made now, to load whatever is loaded lazily."""
    lines = lines_of(PKU_TEXT) * copies
    _rate(cutter, lines)
    return partial(_rate, cutter, lines)


def _rate(cutter: Callable[[str], object], lines: list[str]) -> float:
    def cut_all() -> None:
        for line in lines:
            cutter(line)

    return sum(map(len, lines)) / seconds_of(cut_all)


def _rate_row(name: str, rate: float, peer: float) -> Row:
    shown = f"{rate / 1e6:.2f} million"
    return {"Segmenter": name, "Characters a second": shown, "Against rjieba": times(rate / peer)}


def startup(options: Options) -> Rows:
    """From process start to the first segmented line, with every cache warm; and single runs with
    an empty kernel cache."""
    commands = {"`python -m jieba`": (sys.executable, "-m", "jieba")} | {
        f"`segment`, `{preset}`": ("memm-mpi", "segment", "-m", model(preset).path)
        for preset in PRESETS
    }
    commands["`segment`, the stock model"] = "memm-mpi", "segment"
    trials = {
        name: partial(seconds_to_first_line, *command, text="今天天气很好")
        for name, command in commands.items()
    }
    medians(trials, 1)  # jieba writes its cache.
    for name, seconds in medians(trials, options.repeats).items():
        yield {"Command": name, "First line": duration(seconds)}

    def seconds_to_exit(*arguments: object, **variables: str) -> float:
        return run("memm-mpi", *arguments, **variables).seconds

    default = model("default").path
    for command, *arguments in ("train", "-o", scratch("model.h5")), ("segment", "-m", default):
        folder = str(scratch("kernels"))
        cold, warm = (
            seconds_to_exit(command, *arguments, SAMPLE, NUMBA_CACHE_DIR=folder) for _ in range(2)
        )
        yield {
            "Command": f"`{command}`, the sample",
            "Cold": duration(cold),
            "Warm": duration(warm),
            "Added": duration(cold - warm),
        }


if __name__ == "__main__":
    main(
        [training, cut, tag, bulk, startup],
        ours.warm_up,
        megabytes={"type": int, "default": 100, "help": "the size of bulk's file"},
    )
