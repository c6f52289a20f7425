"""The cost model's tables: its constants, its check, and what it says of a job too large to run."""

from collections.abc import Sequence

from benchmarks import cost_model
from benchmarks.cost_model import CostModel, Sample, Trend
from benchmarks.meter import ITERATION, PHASES
from benchmarks.report import Rows, bandwidth, duration, size, times

CHARACTERS, RANKS = 10**10, 256
_NOT_WORK = ("disk", "network")


def constants(model: CostModel) -> Rows:
    for phase, work in model.work.items():
        terms = [
            f"{_brief(seconds)} {name if name == 'once' else f'for each {name}'}"
            for name, seconds in work.constants.items()
        ]
        yield {"Phase": phase, "Work": ", ".join(terms)}


def check(samples: Sequence[Sample]) -> Rows:
    yield (
        "Each run against a model fitted to the others. Work is that of the whole job, with one"
        " iteration after the first. Bytes and messages are the busiest rank's, in an exchange."
    )
    for sample in samples:
        model, job = CostModel([each for each in samples if each is not sample]), sample.job
        work, peak = sum(map(sample.work, PHASES)), max(sample.run.trained.run.peaks)
        sent, messages = sample.bytes("exchange"), sample.messages("exchange")
        predicted = sum(model.work[phase](job) for phase in PHASES)
        yield {
            "Characters": _millions(job.characters),
            "Ranks": job.ranks,
            "Work (predicted)": f"{duration(work)} ({times(predicted / work)})",
            "Peak memory (predicted)": f"{size(peak)} ({times(model.memory(job) / peak)})",
            "Bytes (predicted)": (
                f"{size(sent)} ({times(model.bytes['exchange'](job) / sent)})" if sent else None
            ),
            "Messages": round(messages) or None,
        }


def project(model: CostModel, trends: dict[str, Trend], iterations: int, width: float) -> Rows:
    """`width` is the bytes of text for each character."""
    yield (
        f"**A projection, not a measurement**, for {CHARACTERS:,} characters on {RANKS} ranks. It"
        f" assumes {iterations} iterations, as on pd98; a core like this machine's and a"
        f" {cost_model.LINK * 8e-9:.0f} Gbit/s link for each rank; {cost_model.LATENCY * 1e6:.0f}"
        f" µs a message; two copies of each byte at {bandwidth(cost_model.COPYING)}; a file system"
        f" that gives all ranks together {bandwidth(cost_model.READING)} and takes"
        f" {bandwidth(cost_model.WRITING)} from rank 0; examples in memory; and no overlap."
        " Vocabulary and weights grow as a power of the text, and those that a rank holds as"
        " the same power of its shard. Efficiency is against one rank with memory enough."
    )
    columns = {
        f"Text that grows as {name}": _column(model, trend, iterations, width)
        for name, trend in trends.items()
    }
    for line in next(iter(columns.values())):
        yield {"Projected": line} | {name: column[line] for name, column in columns.items()}


def _column(model: CostModel, trend: Trend, iterations: int, width: float) -> dict[str, str]:
    job = trend.job(CHARACTERS, RANKS)
    alone, spread = (
        model.terms(each, iterations, width * CHARACTERS)
        for each in (trend.job(CHARACTERS, 1), job)
    )

    def grown(count: str) -> str:
        return f"{_millions(getattr(job, count))} ({trend.exponent(count):.2f})"

    def seconds(terms: dict[tuple[str, str], float], *phases: str) -> float:
        return sum(value for (phase, _), value in terms.items() if phase in phases)

    def efficiency(*phases: str) -> str:
        return f"{seconds(alone, *phases) / (RANKS * seconds(spread, *phases)):.0%}"

    usual = [phase for phase in PHASES if phase != "checkpoint"]
    lost = {key: spread[key] - alone.get(key, 0) / RANKS for key in spread if key[0] in usual}
    worst = sorted(lost, key=lost.get, reverse=True)
    return {
        "Vocabulary (exponent)": grown("vocabulary"),
        "Weights (exponent)": grown("weights"),
        "Memory of a rank": size(model.memory(job)),
        "Reading, words and features": duration(
            seconds(spread, "starting", "reading", "words", "features")
        ),
        "Set-up": duration(seconds(spread, "set-up")),
        "Iterations": duration(seconds(spread, "first iteration", *ITERATION)),
        "Saving": duration(seconds(spread, "saving")),
        "The whole job": duration(seconds(spread, *usual)),
        "Efficiency, end to end": efficiency(*usual),
        "The same with one checkpoint": efficiency(*PHASES),
        "What binds, and the time it loses": _blame(*worst[0], lost[worst[0]]),
        "Next": _blame(*worst[1], lost[worst[1]]),
    }


def _blame(phase: str, cause: str, seconds: float) -> str:
    what = cause if cause in (*_NOT_WORK, "once") else f"for each {cause}"
    return f"{phase}, {what}: {duration(seconds)}"


def _millions(count: float) -> str:
    return f"{count / 1e6:,.1f} million"


def _brief(seconds: float) -> str:
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    name, unit = next((each for each in units.items() if seconds >= each[1]), ("ns", 1e-9))
    return f"{seconds / unit:.3g} {name}"
