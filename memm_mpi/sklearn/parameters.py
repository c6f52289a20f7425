"""The estimator's parameters as the trainer's settings, and back."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from memm_mpi import limits
from memm_mpi.errors import InputError
from memm_mpi.model import Model
from memm_mpi.settings import OPTIONS, Settings
from memm_mpi.threads import default_threads

_UNLIMITED = 2**31 - 1  # Iterations.
_L2_BY_C2 = 2  # CRFsuite's penalty is c2 · Σw², and ours (l2/2) · Σw².

_REFUSED = {
    "num_memories linesearch max_linesearch": "our L-BFGS has its own history and line search",
    "epsilon period delta": "training stops by its own test of convergence, or at max_iterations",
    "calibration_eta calibration_rate calibration_samples calibration_candidates"
    " calibration_max_trials pa_type c error_sensitive averaging variance gamma": (
        "it belongs to another algorithm than 'lbfgs'"
    ),
    "model_filename": "CRFsuite's files are neither read nor written. Use save and CRF.load",
    "trainer_cls": "python-crfsuite does not do the training",
}


def refuse_unsupported(parameters: Mapping[str, Any]) -> None:
    def refusal(name: str, reason: str) -> InputError:
        return InputError(f"{name}={parameters[name]!r} is not supported: {reason}")

    if (algorithm := parameters["algorithm"]) is not None and str(algorithm).lower() != "lbfgs":
        raise refusal("algorithm", "the only one is 'lbfgs'")
    if parameters["keep_tempfiles"]:
        raise refusal("keep_tempfiles", "training writes no files. Use save")
    for names, reason in _REFUSED.items():
        for name in names.split():
            if parameters[name] is not None:
                raise refusal(name, reason)


def settings_of(parameters: Mapping[str, Any]) -> Settings:
    """None stands for CRFsuite's default."""
    refuse_unsupported(parameters)

    def number(name: str, default: float, lowest: float, highest: float) -> float:
        value = default if parameters[name] is None else parameters[name]
        if not (isinstance(value, Real) and lowest <= float(value) <= highest):
            span = f"from {lowest:g} to {highest:g}"
            raise InputError(f"{name} must be a number {span}, not {value!r}")
        return float(value)

    def is_on(name: str) -> bool:
        if (value := parameters[name]) not in (None, False, True):
            raise InputError(f"{name} must be True or False, not {value!r}")
        return bool(value)

    return Settings(
        task="attributes",
        l1=number("c1", 0, 0, OPTIONS["l1"].highest),
        l2=number("c2", 1, 0, OPTIONS["l2"].highest / _L2_BY_C2) * _L2_BY_C2,
        min_freq=number("min_freq", 0, OPTIONS["min_freq"].lowest, OPTIONS["min_freq"].highest),
        pairs="all" if is_on("all_possible_states") else "observed",
        all_transitions=is_on("all_possible_transitions"),
        max_iter=_max_iter(parameters["max_iterations"]),
        threads=_threads(parameters["n_jobs"]),
    )


def parameters_of(model: Model) -> dict[str, Any]:
    """Those that its training log tells."""
    settings = model.training.get("settings", {})
    l2, max_iter = settings.get("l2"), settings.get("max_iter")
    return {
        "c1": settings.get("l1"),
        "c2": l2 and l2 / _L2_BY_C2,
        "min_freq": settings.get("min_freq", -limits.AMOUNT),  # Unset, it drops nothing.
        "all_possible_states": settings.get("pairs") == "all",
        "all_possible_transitions": settings.get("all_transitions", False),
        "max_iterations": None if max_iter == _UNLIMITED else max_iter,
    }


def _max_iter(max_iterations: Any) -> int:
    """To CRFsuite, 0 means no limit, and 100.0 is 100."""
    count: Any = 0 if max_iterations is None else max_iterations
    if not (isinstance(count, Real) and float(count) >= 0 and float(count).is_integer()):
        raise InputError(f"max_iterations must be a whole number from 0 up, not {count!r}")
    return int(float(count)) or _UNLIMITED


def _threads(n_jobs: Any) -> int | None:
    """-1 is every core, -2 all but one, and so on."""
    if n_jobs is None:
        return None
    if not (isinstance(n_jobs, Integral) and 0 != int(n_jobs) <= limits.THREADS):
        raise InputError(
            f"n_jobs must be a whole number other than 0, up to {limits.THREADS}, not {n_jobs!r}"
        )
    count = int(n_jobs)
    return count if count > 0 else max(default_threads() + 1 + count, 1)
