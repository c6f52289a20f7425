"""One fit of an estimator to CoNLL-2000 as feature dicts, in a process of its own.

The arguments are the module that has `CRF`, and its parameters as JSON. It prints JSON.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

OURS, PEER = "memm_mpi.sklearn", "sklearn_crfsuite"


def features_of(rows: list[list[str]], at: int) -> dict[str, Any]:
    word = rows[at][0]
    features = {"bias": 1.0, "length": len(word) / 10, "digits": word.isdigit()}
    features |= {"prefix2": word[:2], "suffix2": word[-2:], "suffix3": word[-3:]}
    for offset in -1, 0, 1:
        if not 0 <= at + offset < len(rows):
            features[f"{offset}:edge"] = True
            continue
        word, pos, _ = rows[at + offset]
        near = {"word": word.lower(), "title": word.istitle(), "upper": word.isupper()}
        near |= {"pos": pos, "pos2": pos[:2]}
        # Interned, as the literal keys of most programs are.
        features |= {sys.intern(f"{offset}:{name}"): value for name, value in near.items()}
    return features


def read_dicts(path: Path) -> tuple[list[list[dict[str, Any]]], list[list[str]]]:
    """Not with our own reader, which the peer's process must not load."""
    blocks = path.read_text("utf-8").strip().split("\n\n")
    sentences = [[line.split() for line in block.splitlines()] for block in blocks]
    dicts = [[features_of(rows, at) for at in range(len(rows))] for rows in sentences]
    return dicts, [[row[-1] for row in rows] for rows in sentences]


def main(module: str, parameters: str, train: str, test: str) -> None:
    (dicts, tags), (test_dicts, _) = read_dicts(Path(train)), read_dicts(Path(test))
    crf = import_module(module).CRF(**json.loads(parameters))
    start = perf_counter()
    crf.fit(dicts, tags)
    fitted = perf_counter()
    predicted = crf.predict(test_dicts)
    batched = perf_counter()
    for sentence in test_dicts:
        crf.predict_single(sentence)
    seconds = {"fit": fitted - start, "predict": batched - fitted}
    seconds["predict_single"] = perf_counter() - batched
    if module == OURS:
        objectives = crf.model_.summary()["history"]["objective"]
    else:
        objectives = [iteration["loss"] for iteration in crf.training_log_.iterations]
    print(
        json.dumps({"seconds": seconds, "objectives": objectives, "tags": [*map(list, predicted)]})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
