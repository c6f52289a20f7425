"""One picture of a training run."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from memm_mpi.atomic import replacing
from memm_mpi.corpus import is_chunk_tags
from memm_mpi.errors import InputError
from memm_mpi.model import Model
from memm_mpi.settings import File

_MOST_NUMBERED_TAGS = 8
_FORMATS = ("png", "svg", "pdf")


def plot_model(model: Model, path: File) -> None:
    form = Path(path).suffix[1:].lower()
    if form not in _FORMATS:
        raise InputError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    figure = Figure(figsize=(15, 5), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06)  # type: ignore[union-attr, call-arg]
    progress, transitions, times = figure.subplots(1, 3, width_ratios=(5, 5, 4))
    _plot_progress(progress, model)
    _plot_transitions(transitions, model)
    _plot_times(times, model.training["seconds"])
    with replacing(path) as temporary:
        figure.savefig(temporary, format=form, dpi=110)


def _plot_progress(axes: Any, model: Model) -> None:
    history, kept = model.training["history"], model.training["kept_iteration"]
    iterations = np.arange(1, len(history["objective"]) + 1)
    axes.plot(iterations, history["objective"], color="C0")
    axes.set(title="Training", xlabel="iteration")
    if max(history["objective"], default=0) > 10 * min(history["objective"], default=0) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel("objective", color="C0")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=(1, 2, 5, 10), min_n_ticks=1))
    if scores := history["dev_score"]:
        right = axes.twinx()
        right.plot(iterations, scores, color="C1")
        right.plot(kept, scores[kept - 1], "o", color="C1")
        has_spans = is_chunk_tags(model.schema.tags)
        right.set_ylabel(f"held-out {'F1' if has_spans else 'accuracy'}", color="C1")
        right.set_ylim(bottom=max(min(scores), max(scores) - 0.1) - 0.002, top=max(scores) + 0.005)
        axes.set_title(f"Training (kept: iteration {kept}, at {scores[kept - 1]:.4f})")


def _plot_transitions(axes: Any, model: Model) -> None:
    tags, (scores, counts, legal) = model.schema.tags, model.transitions
    if model.model_type == "factored":
        title = "p(next | previous) in the corpus"
        values = counts[:, :-1] / counts[:, :-1].sum(axis=1, keepdims=True).clip(1)
        colours = {"cmap": "Blues", "vmin": 0, "vmax": 1.3}
    else:
        title, values, extent = "Transition weights", scores, 1.3 * np.abs(scores).max()
        colours = {"cmap": "RdBu", "vmin": -extent, "vmax": extent}
    shown = np.ma.masked_array(values, ~legal[:, :-1])
    image = axes.imshow(shown, aspect="auto", **colours)
    axes.set(title=title, xlabel="next tag (grey: illegal)", ylabel="previous tag", facecolor="0.8")
    few = len(tags) <= _MOST_NUMBERED_TAGS
    names, font = _drawable([*tags, "start"])
    labels = {"parse_math": False, "font": font, "fontsize": min(10, 280 / len(tags))}
    axes.set_xticks(range(len(tags)), names[:-1], rotation=0 if few else 90, **labels)
    axes.set_yticks(range(len(tags) + 1), names, **labels)
    if not few:
        axes.figure.colorbar(image, ax=axes)
        return
    for row, column in np.argwhere(legal[:, :-1]):
        axes.text(column, row, f"{values[row, column]:.2f}", ha="center", va="center")


def _drawable(names: list[str]) -> tuple[list[str], Path]:
    """The names and a font that has their letters. Matplotlib's own has no Chinese, say."""
    usual, codes = findfont(FontProperties()), set(map(ord, "".join(names)))
    others = (font.fname for font in fontManager.ttflist if "Last Resort" not in font.name)
    for path in usual, *others:
        if all(map(get_font(path).get_char_index, codes)):
            return names, Path(path)
    return [ascii(name)[1:-1] for name in names], Path(usual)


def _plot_times(axes: Any, seconds: dict[str, list[float]]) -> None:
    left = np.zeros(len(seconds["objective"]))
    for phase, by_rank in seconds.items():
        axes.barh(range(len(left)), by_rank, min(0.8, len(left) / 4), left, label=phase)
        left += by_rank
    axes.set(title="Time per rank", xlabel="seconds", ylabel="rank", ylim=(len(left) - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, frameon=False)
