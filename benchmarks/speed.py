"""How fast we train and segment, beside the peers."""

import logging
import random
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import jieba
import rjieba

from benchmarks import memory_traffic, ours
from benchmarks.corpora import PD98, PKU_GOLD, PKU_TEXT, PKU_WORDS, lines_of, score, write_lines
from benchmarks.memory_traffic import bytes_per_iteration, memory_bandwidth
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
from benchmarks.report import Options, Row, Rows, bandwidth, duration, main, size, times
from memm_mpi import Segmenter
from memm_mpi.stock.sources import DICTIONARY

_LAYOUTS = {
    "threads": {},
    "2 ranks, root": {"launcher": mpirun(2)},
    "2 ranks, sharded": {"launcher": mpirun(2), "partition": "sharded"},
}
_USER_WORDS = 100
_CUT_ROUNDS = 3  # For each of --repeats, as one round is over in a moment.


def training(options: Options) -> Rows:
    """Whole processes, from pd98_train.utf8 to a saved model. The peer has `classic`'s features
    and no rules. Peak memory is by rank."""
    trials = {trainers.PASSIVE_AGGRESSIVE: trainers.passive_aggressive} | {
        f"`{preset}`, {layout}": partial(train, PD98, templates=preset, **flags)
        for preset in PRESETS
        for layout, flags in _LAYOUTS.items()
    }
    results = median_runs(trials, options.repeats, lambda result: result.run.seconds)
    peer = results[trainers.PASSIVE_AGGRESSIVE]
    for name, result in results.items():
        ratio = peer.run.seconds / result.run.seconds
        yield _training_row(name, result) | {"Against the peer": times(ratio)}


def references(options: Options) -> Rows:
    """Single runs of slower trainers, with `classic`'s features and penalty. A capped run has not
    converged: its F1 is the one that it had reached."""
    crf_limit = {} if options.uncapped else {"max_iterations": 30}
    limit = 10_000 if options.uncapped else 40
    crf_stop, stop = (
        "to its own stop" if options.uncapped else f"capped at {n} iterations" for n in (30, limit)
    )
    yield _training_row("`classic`, threads, to its own stop", model("classic"))
    scipy = train(PD98, templates="classic", optimizer="scipy", max_iter=limit)
    yield _training_row(f"`classic --optimizer scipy`, {stop}", scipy)
    regression = trainers.scikit_learn(limit)
    yield _training_row(f"scikit-learn, {stop}", regression, trainers.scikit_learn_cutter)
    crf = trainers.crfsuite_lbfgs(**crf_limit)
    yield _training_row(f"python-crfsuite, L-BFGS, {crf_stop}", crf)


def _training_row(
    name: str, result: Trained | trainers.Peer, cutter: Callable = trainers.crfsuite_cutter
) -> Row:
    if isinstance(result, Trained):
        building, iterations = result.record["seconds"]["features"][0], result.record["iterations"]
        f1, without_rules = result.f1(), result.f1(rules=())
    else:
        building, iterations = result.building, result.iterations
        f1 = without_rules = score(cutter(result))["f1"]
    return {
        "Trainer": name,
        "Time": duration(result.run.seconds),
        "Features": duration(building),
        "Training and the rest": duration(result.run.seconds - building),
        "Iterations": iterations,
        "PKU F1": f1,
        "Without rules": without_rules,
        "Peak memory": " + ".join(map(size, result.run.peaks)),
    }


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


def bulk(options: Options) -> Rows:
    """`segment` as a whole process, file to file, on copies of the PKU test text. rjieba's rate is
    that of its `cut` alone, line by line on one thread."""
    lines = lines_of(PKU_TEXT)
    copies = -(-options.megabytes * 10**6 // len("\n".join(lines).encode()))
    text, characters = write_lines("bulk.txt", lines * copies), copies * sum(map(len, lines))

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

    def cut_all() -> None:
        for line in lines:
            cutter(line)

    cut_all()
    return lambda: sum(map(len, lines)) / seconds_of(cut_all)


def _rate_row(name: str, rate: float, peer: float) -> Row:
    shown = f"{rate / 1e6:.2f} million"
    return {"Segmenter": name, "Characters a second": shown, "Against rjieba": times(rate / peer)}


def startup(options: Options) -> Rows:
    """From process start to the first segmented line, with every cache warm; commands that need
    no kernel, to their exit; and single runs with an empty kernel cache."""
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
    trials = {
        "`--help`": partial(seconds_to_exit, "--help"),
        "`convert`, the sample": partial(seconds_to_exit, "convert", SAMPLE),
        "`convert`, the PKU test set": partial(seconds_to_exit, "convert", PKU_GOLD),
        "`inspect`, `default`": partial(seconds_to_exit, "inspect", default),
    }
    for name, seconds in medians(trials, options.repeats).items():
        yield {"Command": name, "Time": duration(seconds)}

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


def iteration(options: Options) -> Rows:
    """An iteration on pd98_train.utf8, with no MPI. The floor is the bytes that it must move, over
    the bandwidth that `a += b` reaches on as many cores."""
    trials = {
        (preset, threads): partial(train, PD98, templates=preset, threads=threads, max_iter=25)
        for preset in PRESETS
        for threads in (1, 2)
    }
    results = median_runs(trials, options.repeats, lambda result: result.iteration)
    yield (
        f"An iteration moves {memory_traffic.PER_WEIGHT} bytes a weight and, for each position,"
        f" {memory_traffic.GOLD_TAG} and {memory_traffic.ROW_NUMBER} more a table."
    )
    for (preset, threads), result in results.items():
        moved, peak = bytes_per_iteration(result.record), memory_bandwidth(threads)
        yield {
            "Preset": f"`{preset}`",
            "Weights": result.record["weights"],
            "Threads": threads,
            "Iteration": duration(result.iteration),
            "Objective": duration(result.phase("objective")),
            "Optimiser": duration(result.phase("optimiser")),
            "Against 1 thread": times(results[preset, 1].iteration / result.iteration),
            "Must move": size(moved),
            "Memory bandwidth": bandwidth(peak),
            "Floor": duration(moved / peak),
            "Against the floor": times(result.iteration * peak / moved),
        }


def long_line(options: Options) -> Rows:
    """One line of the PKU test text's letters, repeated, with no punctuation."""
    letters = [char for line in lines_of(PKU_TEXT) for char in line if char.isalpha()]
    lines = ["".join(islice(cycle(letters), length)) for length in (500_000, 10**6, 2 * 10**6)]
    for preset in PRESETS:
        path, segmenter = model(preset).path, model(preset).segmenter()
        segmenter.cut(lines[0])
        trials = {line: partial(seconds_of, segmenter.cut, line) for line in lines}
        for line, seconds in medians(trials, options.repeats).items():
            done = run("memm-mpi", "segment", "-m", path, write_lines("line.txt", [line]))
            yield {
                "Preset": f"`{preset}`",
                "Characters": len(line),
                "`cut`": duration(seconds),
                "`segment`, one whole process": duration(done.seconds),
                "Its peak memory": size(done.peaks[0]),
            }


if __name__ == "__main__":
    main(
        [training, references, cut, bulk, startup, iteration, long_line],
        ours.warm_up,
        uncapped={"action": "store_true", "help": "run the references to their own stops"},
        megabytes={"type": int, "default": 100, "help": "the size of bulk's file"},
    )
