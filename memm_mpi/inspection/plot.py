"""One picture of a training run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from memm_mpi.atomic import replacing
from memm_mpi.model import Model
from memm_mpi.settings import File

_MOST_NUMBERED_TAGS = 8


def plot_model(model: Model, path: File) -> None:
    figure = Figure(figsize=(15, 4.8), layout="constrained")
    progress, transitions, times = figure.subplots(1, 3)
    _plot_progress(progress, model.training)
    _plot_transitions(transitions, model)
    _plot_times(times, model.training["seconds"])
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=110)


def _plot_progress(axes: Any, training: dict[str, Any]) -> None:
    history = training["history"]
    iterations = np.arange(1, len(history["objective"]) + 1)
    axes.plot(iterations, history["objective"], color="C0")
    axes.set(title="Training", xlabel="iteration", yscale="log")
    axes.set_ylabel("objective", color="C0")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if scores := history["dev_score"]:
        right, kept = axes.twinx(), training["kept_iteration"]
        right.plot(iterations, scores, color="C1")
        right.plot(kept, scores[kept - 1], "o", color="C1", label=f"kept: {scores[kept - 1]:.4f}")
        right.set_ylabel("held-out score", color="C1")
        right.set_ylim(bottom=max(min(scores), max(scores) - 0.1) - 0.002, top=max(scores) + 0.005)
        right.legend(loc="center right")


def _plot_transitions(axes: Any, model: Model) -> None:
    tags, (scores, counts, legal) = model.schema.tags, model.transitions
    if model.model_type == "factored":
        title, values = (
            "p(next | previous) in the corpus",
            counts / counts.sum(1, keepdims=True).clip(1),
        )
        colours = {"cmap": "Blues", "vmin": 0, "vmax": 1.3}
    else:
        title, values, extent = "Transition weights", scores, 1.3 * np.abs(scores).max()
        colours = {"cmap": "RdBu", "vmin": -extent, "vmax": extent}
    shown = np.ma.masked_array(values[:, : len(tags)], ~legal[:, :-1])
    image = axes.imshow(shown, aspect="auto", **colours)
    axes.set(title=f"{title} (grey: illegal)", xlabel="next", ylabel="previous", facecolor="0.8")
    few = len(tags) <= _MOST_NUMBERED_TAGS
    labels = {"parse_math": False, "fontsize": min(10, 280 / len(tags))}
    axes.set_xticks(range(len(tags)), tags, rotation=0 if few else 90, **labels)
    axes.set_yticks(range(len(tags) + 1), [*tags, "start"], **labels)
    if not few:
        axes.figure.colorbar(image, ax=axes)
        return
    for (row, column), value in np.ma.ndenumerate(shown):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center")


def _plot_times(axes: Any, seconds: dict[str, list[float]]) -> None:
    left = np.zeros(len(seconds["objective"]))
    for phase, by_rank in seconds.items():
        axes.barh(range(len(left)), by_rank, left=left, label=phase)
        left += by_rank
    axes.set(title="Time per rank", xlabel="seconds", ylabel="rank", ylim=(len(left) - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
