"""How `default` scales with the corpus, the ranks and the network."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from threading import Event, Thread

from benchmarks import projection
from benchmarks.corpora import PD98, bulk_text
from benchmarks.cost_model import CostModel, Job, Sample, Trend
from benchmarks.large_corpus import Copies, characters_in_a_copy, permuted
from benchmarks.meter import ITERATION, PHASES
from benchmarks.metered import ITERATIONS, Metered, train_metered
from benchmarks.ours import model, train, warm_up
from benchmarks.processes import TIME_OUT, median_runs, mpirun, run, scratch
from benchmarks.report import Options, Rows, duration, main, size, times
from tests.cluster.namespaces import cluster

_DATA_LIMIT = ("sh", "-c", f'ulimit -d {1_500_000_000 // 1024} && exec "$@"', "sh")


def _file(copies: Copies, options: Options) -> Path:
    options.folder.mkdir(parents=True, exist_ok=True)
    return copies.file(options.folder.resolve())


def _characters(result: Metered) -> int:
    return result.trained.record["corpus"]["tokens"]


def _seconds(result: Metered) -> float:
    return result.trained.run.seconds


def _iteration(result: Metered) -> float:
    return sum(result.spent("wall", phase)[0] for phase in ITERATION) / result.fact("iterations")


def _per_character(result: Metered) -> float:
    evaluated = result.fact("evaluations") * _characters(result)
    return result.spent("wall", "objective")[0] / evaluated


def growth(options: Options) -> Rows:
    """Permuted copies of pd98, in one process on every core."""
    yield f"Each run is {ITERATIONS} iterations."
    counts = 1, options.copies, options.many_copies
    trials = {count: partial(train_metered, _file(permuted(count), options)) for count in counts}
    results = median_runs(trials, options.repeats, _per_character)
    for count, result in results.items():
        loading = sum(result.spent("wall", each)[0] for each in ("reading", "words", "features"))
        yield {
            "Copies": count,
            "Characters": _characters(result),
            "Weights": result.trained.record["weights"],
            "Reading and features": duration(loading),
            "Objective, for each character": f"{_per_character(result) * 1e9:.1f} ns",
            "Against 1 copy": times(_per_character(result) / _per_character(results[1])),
            "Peak memory": size(result.trained.run.peaks[0]),
        }


def streaming(options: Options) -> Rows:
    """Plain copies of pd98, in one process on every core. The limit is on the process: the system
    may still cache the scratch files."""
    yield f"Each run is {ITERATIONS} iterations on {options.many_copies} copies."
    trial = partial(train_metered, _file(Copies(options.many_copies, 1), options))
    trials = {
        "In memory": trial,
        "`--scratch`, under `ulimit -d` of 1.5 GB": partial(
            trial, launcher=_DATA_LIMIT, scratch=options.folder.resolve()
        ),
    }
    results = median_runs(trials, options.repeats, _seconds)
    for name, result in results.items():
        yield {
            "Examples": name,
            "Time": duration(_seconds(result)),
            "Against memory": times(_seconds(result) / _seconds(results["In memory"])),
            "An iteration": duration(_iteration(result)),
            "Peak memory": size(result.trained.run.peaks[0]),
        }


def _sharded(copies: float, ranks: int, options: Options) -> Sample:
    """With one checkpoint, at the end."""
    corpus, checkpoint = permuted(copies), scratch("checkpoint.h5")
    flags = {"checkpoint": checkpoint, "checkpoint_every": 10**6, "partition": "sharded"}
    result = train_metered(_file(corpus, options), ranks, threads=1, **flags)
    written = {
        "checkpoint": checkpoint.stat().st_size,
        "saving": result.trained.path.stat().st_size,
    }
    checkpoint.unlink()
    whole = _characters(result), corpus.vocabulary(), result.trained.record["weights"]
    return Sample(Job(*whole, ranks, result.fact("held")), result, written)


def balance(options: Options) -> Rows:
    """Rank 0 against the median rank. Work is CPU time outside MPI's calls, which both wait and
    copy; pickling counts as work."""
    ranks = options.most_ranks // 2
    yield (
        f"{ranks} sharded ranks on {options.copies} permuted copies, for {ITERATIONS} iterations"
        " and one checkpoint."
    )

    def work(result: Metered, phases: tuple[str, ...] = PHASES) -> list[float]:
        return list(map(sum, zip(*(result.spent("work", each) for each in phases), strict=True)))

    trials = {ranks: lambda: _sharded(options.copies, ranks, options).run}
    result = median_runs(trials, options.repeats, lambda each: work(each)[0])[ranks]
    measures = {
        "Peak memory": (result.trained.run.peaks, size),
        "Work, the whole job": (work(result), duration),
        "Of that, the checkpoint": (work(result, ("checkpoint",)), duration),
        "Of that, saving": (work(result, ("saving",)), duration),
    }
    for name, (by_rank, show) in measures.items():
        yield {
            "Measure": name,
            "Rank 0": show(by_rank[0]),
            "The median rank": show(median(by_rank)),
            "Ratio": times(by_rank[0] / median(by_rank)),
        }


def segment(options: Options) -> Rows:
    """`segment` as a whole job, file to file, on copies of the PKU test text. Each rank has one
    thread."""
    text, path = bulk_text(options.megabytes)[0], model("default").path
    outputs = {ranks: scratch("words.txt") for ranks in (1, 2)}
    command = "memm-mpi", "segment", "-m", path, "--threads", 1, text
    trials = {
        ranks: partial(run, *command, "-o", output, launcher=mpirun(ranks))
        for ranks, output in outputs.items()
    }
    results = median_runs(trials, options.repeats, lambda result: result.seconds)
    for ranks, result in results.items():
        yield {
            "Ranks": ranks,
            "File": size(text.stat().st_size),
            "Time": duration(result.seconds),
            "Against 1 rank": times(results[1].seconds / result.seconds),
            "Same bytes": "yes" if filecmp.cmp(outputs[1], outputs[ranks], False) else "NO",
        }


def network(options: Options) -> Rows:
    """Single runs with one thread in each rank. The two hosts are network namespaces joined at
    1 Gbit/s."""
    if os.geteuid():
        yield "Skipped: making namespaces needs root."
        return
    with cluster(2, rate="1gbit") as hosts:
        settings = (f"{name}={value}" for name, value in hosts.environment.items())
        launcher = ("env", *settings, *TIME_OUT, *hosts.mpirun())
        for count in 1, options.copies:
            corpus = _file(permuted(count), options)
            trial = partial(train, corpus, threads=1, max_iter=ITERATIONS, tol=0)
            alone = trial()
            for partition in "root", "sharded":
                result = trial(launcher=launcher, partition=partition)
                yield {
                    "Copies": count,
                    "Partition": f"`{partition}`",
                    "Iteration": duration(result.iteration),
                    "Against 1 rank": times(alone.iteration / result.iteration),
                    "Sent an iteration": size(max(result.record["bytes_sent"])),
                }


def cost(options: Options) -> Rows:
    """A cost model of the whole job, fitted to single runs of sharded ranks with one thread each,
    which may outnumber the cores. A phase's work is the sum, over its stretches between
    collectives, of the most CPU time that any rank spent outside MPI."""
    copies, most = options.copies, options.most_ranks
    layouts = [(0.25, 1), (1, 1), (copies, 1), (1, 4), (1, most // 2)]
    layouts += [(copies, 2), (copies, most // 2), (copies, most)]
    samples = [_sharded(*layout, options) for layout in layouts]
    fitted = CostModel(samples)
    yield from projection.constants(fitted)
    yield from projection.check(samples)
    quarter, one, several = (sample.job for sample in samples[:3])
    trends = {
        "pd98 does": Trend(quarter, one, samples[4].job),
        "permuted copies do": Trend(one, several, samples[-1].job),
    }
    iterations, width = model("default").iterations, PD98.stat().st_size / one.characters
    yield from projection.project(fitted, trends, iterations, width)


def billion(options: Options) -> Rows:
    """A single run with `--scratch`, in one process on every core, to its own stop. The scratch
    disk is the greatest fall in the file system's free space, so nothing else should write."""
    count = -(-options.characters // characters_in_a_copy())
    copies = Copies(count, min(count, options.distinct))
    corpus = _file(copies, options)
    with _watching_free_space(options.folder) as free:
        result = train(corpus, scratch=options.folder.resolve())
    yield {
        "Characters": result.record["corpus"]["tokens"],
        "Copies": f"{copies.count}, of {copies.distinct} distinct permutations",
        "Weights": result.record["weights"],
        "Iterations": result.iterations,
        "Time": duration(result.run.seconds),
        "Peak memory": size(result.run.peaks[0]),
        "Scratch disk": size(free[0] - min(free)),
        "PKU F1": result.f1(),
    }


@contextmanager
def _watching_free_space(folder: Path) -> Iterator[list[int]]:
    """Scratch files have no names to look for."""
    free, done = [shutil.disk_usage(folder).free], Event()

    def watch() -> None:
        while not done.wait(0.2):
            free.append(shutil.disk_usage(folder).free)

    Thread(target=watch).start()
    try:
        yield free
    finally:
        done.set()


def _number(default: int, help: str) -> dict[str, object]:
    return {"type": int, "default": default, "metavar": "N", "help": f"{help} ({default:,})"}


if __name__ == "__main__":
    main(
        [growth, streaming, balance, segment, network, cost],
        warm_up,
        on_request=[billion],
        folder={
            "type": Path,
            "default": scratch("corpora"),
            "help": "where made corpora are kept between runs, and scratch files go",
        },
        copies=_number(10, "copies in the middling corpus"),
        many_copies=_number(100, "copies in the large corpus"),
        most_ranks=_number(32, "the most ranks in cost, and twice those in balance"),
        megabytes=_number(100, "the size of segment's file"),
        characters=_number(10**9, "the size of billion's corpus"),
        distinct=_number(10, "distinct permutations among billion's copies"),
    )
