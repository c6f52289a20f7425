"""What `train` says when it ends."""

from collections.abc import Iterator
from typing import Any


def closing_summary(training: dict[str, Any]) -> Iterator[str]:
    yield f"Stopped after {training['iterations']} iterations: {training['stopped']}."
    if scores := training["history"]["dev_score"]:
        kept = training["kept_iteration"]
        yield f"Kept the weights of iteration {kept}, with held-out score {scores[kept - 1]:.4f}."
    seconds, ranks = training["seconds"], training["ranks"]
    phases = ", ".join(f"{phase} {sum(each) / ranks:.2f} s" for phase, each in seconds.items())
    yield f"Time{', averaged over ranks' if ranks > 1 else ''}: {phases}."

    settings, at_root = training["settings"], {phase: each[0] for phase, each in seconds.items()}
    iterating = sum(at_root.values()) - at_root["features"]
    serial = at_root["optimiser"] + at_root["communication"]
    could_shard = ranks > 1 and (settings["partition"], settings["optimizer"]) == ("root", "lbfgs")
    if could_shard and iterating > 1 and serial > iterating / 5:
        yield (
            f"Rank 0's step and the exchange took {serial / iterating:.0%} of each iteration."
            " --partition sharded would share them out."
        )
