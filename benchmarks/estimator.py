"""`memm_mpi.sklearn.CRF` beside sklearn-crfsuite's, on CoNLL-2000 as feature dicts."""

import json
import sys
from functools import cache, partial
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from seqeval.metrics import f1_score

from benchmarks.corpora import CONLL_TEST, CONLL_TRAIN
from benchmarks.feature_dicts import OURS, PEER, read_dicts
from benchmarks.processes import median_runs, run
from benchmarks.report import Options, Rows, duration, main, size, times
from memm_mpi.sklearn import CRF

_PENALTIES = {"c1": 0, "c2": 1}, {"c1": 0.1, "c2": 0.1}
_PEER_ITERATIONS = 100


class Fit(NamedTuple):
    seconds: dict[str, float]
    objectives: list[float]
    tags: list[list[str]]
    peak: int

    @property
    def f1(self) -> float:
        return float(f1_score(_test_set()[1], self.tags))


def sooner(options: Options) -> Rows:
    """The peer runs 100 iterations. We run as many, and then the fewest that reach its F1. Times
    are of the calls, with the reading of the dicts. Memory is the whole process's, with them."""
    for penalties in _PENALTIES:
        capped = penalties | {"max_iterations": _PEER_ITERATIONS}
        needed = _iterations_to(_fit(PEER, capped).f1, penalties)
        trials = {
            "sklearn-crfsuite": partial(_fit, PEER, capped),
            "Ours": partial(_fit, OURS, capped),
        }
        trials["Ours, to its F1"] = partial(_fit, OURS, penalties | {"max_iterations": needed})
        fits = median_runs(trials, options.repeats, lambda fit: fit.seconds["fit"])
        for name, fit in fits.items():
            yield {
                **{penalty: str(value) for penalty, value in penalties.items()},
                "Estimator": name,
                "Iterations": len(fit.objectives),
                "F1": fit.f1,
                "`fit`": duration(fit.seconds["fit"]),
                "Against the peer": times(
                    fits["sklearn-crfsuite"].seconds["fit"] / fit.seconds["fit"]
                ),
                "`predict`": duration(fit.seconds["predict"]),
                "`predict_single`": duration(fit.seconds["predict_single"]),
                "Peak memory": size(fit.peak),
            }


def converged(options: Options) -> Rows:
    """Each runs once, to its default stop."""
    for penalties in _PENALTIES:
        peer, ours = _fit(PEER, penalties), _fit(OURS, penalties)
        for name, fit in ("sklearn-crfsuite", peer), ("Ours", ours):
            pairs = zip(chain(*fit.tags), chain(*peer.tags), strict=True)
            yield {
                **{penalty: str(value) for penalty, value in penalties.items()},
                "Estimator": name,
                "Iterations": len(fit.objectives),
                "`fit`": duration(fit.seconds["fit"]),
                "Objective": f"{fit.objectives[-1]:,.2f}",
                "Tags as the peer's": f"{fmean(mine == theirs for mine, theirs in pairs):.2%}",
                "F1": fit.f1,
            }


def _fit(module: str, parameters: dict[str, Any]) -> Fit:
    program = sys.executable, "-m", "benchmarks.feature_dicts"
    done = run(*program, module, json.dumps(parameters), CONLL_TRAIN, CONLL_TEST)
    return Fit(**json.loads(done.output.read_text()), peak=done.peaks[0])


@cache
def _test_set() -> tuple[list[list[dict[str, Any]]], list[list[str]]]:
    return read_dicts(CONLL_TEST)


def _iterations_to(f1: float, penalties: dict[str, Any]) -> int:
    """If 1,000 do not reach it, the row shows what they do reach."""
    crf = CRF(**penalties, max_iterations=1_000).fit(*read_dicts(CONLL_TRAIN), *_test_set())
    scores = crf.model_.summary()["history"]["dev_score"]
    return next((number for number, score in enumerate(scores, 1) if score >= f1), len(scores))


def _warm_up() -> None:
    for penalties in _PENALTIES:
        _fit(OURS, penalties | {"max_iterations": 5})


if __name__ == "__main__":
    main([sooner, converged], _warm_up)
