"""The program that a peer's user would write, from text to saved model. It runs as a process.

Each trainer returns its iterations.
"""

import json
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.peers import bmes, features
from benchmarks.peers.features import Templates


def read_columns(corpus: Path) -> Iterator[list[list[str]]]:
    with corpus.open(encoding="utf-8") as lines:
        yield from (list(rows) for filled, rows in groupby(map(str.split, lines), bool) if filled)


def crfsuite(
    corpus: Path, path: Path, templates: Templates, task: str, algorithm: str, **parameters: Any
) -> int:
    import pycrfsuite

    trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)
    if task == "segment":
        for text, tags in bmes.read(corpus):
            trainer.append(features.of_text(text, templates), list(tags))
    else:
        for rows in read_columns(corpus):
            trainer.append(features.of_rows(rows, templates), [row[-1] for row in rows])
    trainer.train(str(path))
    return len(trainer.logparser.iterations)


def ltp(corpus: Path, path: Path, epochs: int) -> int:
    """With its own features. It chooses its own threads."""
    from ltp_extension.perceptron import Algorithm, CWSTrainer

    trainer = CWSTrainer()
    trainer.algorithm, trainer.epoch, trainer.verbose = Algorithm("Pa"), epochs, False
    trainer.load_train_data(str(corpus))
    trainer.train().save(str(path))
    return epochs


if __name__ == "__main__":
    name, corpus, path, options = sys.argv[1:]
    trainer = {"crfsuite": crfsuite, "ltp": ltp}[name]
    print(json.dumps(trainer(Path(corpus), Path(path), **json.loads(options))))
