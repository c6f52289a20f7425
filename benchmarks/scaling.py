"""How training scales with the corpus, the ranks and the network.

Every run is 12 iterations of `classic`, with one thread in each rank.
"""

import json
import os
from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import cost_model
from benchmarks.corpora import PD98
from benchmarks.cost_model import Link, dense_exchange, predict, sharded_exchange
from benchmarks.large_corpus import large_corpus, rows_held
from benchmarks.memory_traffic import bytes_per_iteration, memory_bandwidth
from benchmarks.ours import Trained, train, warm_up
from benchmarks.processes import TIME_OUT, median_runs, mpirun, run
from benchmarks.report import Options, Row, Rows, bandwidth, duration, main, size, times
from tests.cluster.namespaces import cluster

_SIZES = ("usual", "tenfold")
_PARTITIONS = ("root", "sharded")
# Latencies are assumed, as is the whole of the fast network.
_MEMORY_LATENCY, _ETHERNET_LATENCY = 2e-6, 50e-6
_FAST_NETWORK = Link("100 Gbit/s", 100e9 / 8, 2e-6)


class Layout(NamedTuple):
    corpus: str
    ranks: int = 1
    partition: str = "root"

    @property
    def path(self) -> Path:
        return PD98 if self.corpus == "usual" else large_corpus()

    def train(self, launcher: Sequence[str] = ()) -> Trained:
        flags = {"templates": "classic", "partition": self.partition, "threads": 1, "max_iter": 12}
        return train(self.path, launcher=launcher or mpirun(self.ranks), tol=0, **flags)

    def row(self) -> Row:
        partition = f"`{self.partition}`" if self.ranks > 1 else None
        return {"Corpus": self.corpus, "Ranks": self.ranks, "Partition": partition}


@cache
def _on_one_host(repeats: int) -> dict[Layout, Trained]:
    shapes = (1, "root"), (2, "root"), (2, "sharded")
    layouts = [Layout(corpus, *shape) for corpus, shape in product(_SIZES, shapes)]
    trials = {layout: layout.train for layout in layouts}
    return median_runs(trials, repeats, lambda result: result.iteration)


@cache
def _on_two_hosts() -> tuple[Link, dict[Layout, tuple[Trained, list[int]]]]:
    """The link, and each run with the bytes that each host put on the wire."""
    results = {}
    with cluster(2, rate="1gbit") as hosts:
        settings = (f"{name}={value}" for name, value in hosts.environment.items())
        launcher = ("env", *settings, *TIME_OUT, *hosts.mpirun())
        link = Link("1 Gbit/s", _allreduce_bandwidth(launcher), _ETHERNET_LATENCY)
        for corpus, partition in product(_SIZES, _PARTITIONS):
            layout, before = Layout(corpus, 2, partition), hosts.bytes_sent()
            result = layout.train(launcher)
            sent = [now - then for now, then in zip(hosts.bytes_sent(), before, strict=True)]
            results[layout] = result, sent
    return link, results


def _allreduce_bandwidth(launcher: Sequence[str]) -> float:
    report = run("memm-mpi", "doctor", "--json", launcher=launcher).output.read_text()
    return json.loads(report)["allreduce_bytes_per_second"]


def corpus(_: Options) -> Rows:
    """pd98_train.utf8, and ten copies of it with characters of similar frequency swapped."""
    usual = rows_held(PD98)[1]
    for name in _SIZES:
        path = Layout(name).path
        bigrams = rows_held(path)[1]
        row = {"Corpus": name, "File": size(path.stat().st_size), "Distinct bigrams": bigrams}
        yield row | {"Against usual": times(bigrams / usual)}
    if bigrams < 4 * usual:
        raise RuntimeError("the tenfold corpus should have four times the distinct bigrams")


def ranks(options: Options) -> Rows:
    """One and two ranks on one host. The achieved bandwidth counts only the bytes that an iteration
    must move; the measured one is that of `a += b` on as many cores."""
    results = _on_one_host(options.repeats)
    for layout, result in results.items():
        usual = results[layout._replace(corpus="usual")]
        yield layout.row() | {
            "Weights": result.record["weights"],
            "Iteration": duration(result.iteration),
            "Against 1 rank": times(results[Layout(layout.corpus)].iteration / result.iteration),
            "Time against usual": times(result.iteration / usual.iteration),
            "Peak memory by rank": " + ".join(map(size, result.run.peaks)),
            "Memory against usual": times(max(result.run.peaks) / max(usual.run.peaks)),
            "Achieved bandwidth": bandwidth(bytes_per_iteration(result.record) / result.iteration),
            "Measured bandwidth": bandwidth(memory_bandwidth(layout.ranks)),
        }


def sharding(options: Options) -> Rows:
    """The largest of four sharded ranks, against one process's memory and against a dense exchange
    of 2(N-1)/N times the vector."""
    for name in _SIZES:
        alone, layout = _on_one_host(options.repeats)[Layout(name)], Layout(name, 4, "sharded")
        result = layout.train()
        peak, sent = max(result.run.peaks), max(result.record["bytes_sent"])
        dense = dense_exchange(result.record["weights"], layout.ranks)
        yield layout.row() | {
            "Peak memory": size(peak),
            "One process": size(alone.run.peaks[0]),
            "Share of it": f"{peak / alone.run.peaks[0]:.0%}",
            "Sent an iteration": size(sent),
            "By the cost model": size(sharded_exchange(layout.path, layout.ranks)),
            "Dense exchange": size(dense),
            "Share of that": f"{sent / dense:.0%}",
        }


def network(options: Options) -> Rows:
    """Single runs on two hosts, which are network namespaces joined at 1 Gbit/s. The interfaces'
    counters cover the whole run, from dealing out the corpus to gathering the model."""
    if os.geteuid():
        yield "Skipped: making namespaces needs root."
        return
    link, results = _on_two_hosts()
    yield f"An allreduce runs at {bandwidth(link.bandwidth)}."
    for layout, (result, on_the_wire) in results.items():
        alone = _on_one_host(options.repeats)[Layout(layout.corpus)]
        yield layout.row() | {
            "Iteration": duration(result.iteration),
            "Against 1 rank": times(alone.iteration / result.iteration),
            "Sent an iteration, by rank": " + ".join(map(size, result.record["bytes_sent"])),
            "tx counters, by host": " + ".join(map(size, on_the_wire)),
        }


def model(options: Options) -> Rows:
    """A cost model, with its constants from the one-rank runs and from `memm-mpi doctor`."""
    local = _on_one_host(options.repeats)
    memory = Link("shared memory", _allreduce_bandwidth(mpirun(2)), _MEMORY_LATENCY)
    measured = [(layout, memory, result) for layout, result in local.items() if layout.ranks > 1]
    ethernet = Link("1 Gbit/s", 1e9 / 8, _ETHERNET_LATENCY)
    if not os.geteuid():
        ethernet, remote = _on_two_hosts()
        measured += [(layout, ethernet, result) for layout, (result, _) in remote.items()]

    def costed(layout: Layout, link: Link) -> tuple[Row, float]:
        alone = local[Layout(layout.corpus)]
        cost = predict(alone, layout.path, layout.ranks, layout.partition, link)
        terms = {name.capitalize(): duration(term) for name, term in cost._asdict().items()}
        return layout.row() | {"Link": link.name} | terms, sum(cost)

    yield cost_model.FORMULA
    for name in _SIZES:
        phase = local[Layout(name)].phase
        terms = {each.capitalize(): duration(phase(each)) for each in ("objective", "optimiser")}
        yield {"Corpus, on one rank": name} | terms
    for link in memory, ethernet, _FAST_NETWORK:
        nominal = link is _FAST_NETWORK or (link is ethernet and os.geteuid())
        yield {
            "Link": link.name,
            "Bandwidth": f"{bandwidth(link.bandwidth)}, {'assumed' if nominal else 'measured'}",
            "Latency": f"{link.latency * 1e6:.0f} µs, assumed",
        }
    for layout, link, result in measured:
        row, seconds = costed(layout, link)
        yield row | {
            "Predicted": duration(seconds),
            "Measured": duration(result.iteration),
            "Measured over predicted": times(result.iteration / seconds),
        }
    yield "These are projections, not measurements."
    for link, count, partition in product((ethernet, _FAST_NETWORK), (64, 1024), _PARTITIONS):
        row, seconds = costed(Layout("tenfold", count, partition), link)
        gain = local[Layout("tenfold")].iteration / seconds
        yield row | {"Projected": duration(seconds), "Projected against 1 rank": times(gain)}


if __name__ == "__main__":
    main([corpus, ranks, sharding, network, model], warm_up)
