"""The program that a peer's user would write, from text to saved model. It runs as a process.

Each trainer returns the seconds that it spent building features, and its iterations.
"""

import json
import pickle
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.peers import bmes, features
from benchmarks.peers.features import Templates


def read_columns(corpus: Path) -> Iterator[list[list[str]]]:
    with corpus.open(encoding="utf-8") as lines:
        yield from (list(rows) for filled, rows in groupby(map(str.split, lines), bool) if filled)


def crfsuite(
    corpus: Path, path: Path, templates: Templates, task: str, algorithm: str, **parameters: Any
) -> tuple[float, int]:
    import pycrfsuite

    start = perf_counter()
    trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)
    if task == "segment":
        for text, tags in bmes.read(corpus):
            trainer.append(features.of_text(text, templates), list(tags))
    else:
        for rows in read_columns(corpus):
            trainer.append(features.of_rows(rows, templates), [row[-1] for row in rows])
    building = perf_counter() - start
    trainer.train(str(path))
    return building, len(trainer.logparser.iterations)


def scikit_learn(
    corpus: Path, path: Path, templates: Templates, **parameters: Any
) -> tuple[float, int]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    start = perf_counter()
    texts, taggings = zip(*bmes.read(corpus), strict=True)
    vectorizer = CountVectorizer(analyzer=list, dtype=float)
    matrix = vectorizer.fit_transform(
        each for text in texts for each in features.of_text(text, templates)
    )
    building = perf_counter() - start
    classifier = LogisticRegression(fit_intercept=False, **parameters)
    classifier.fit(matrix, list("".join(taggings)))
    path.write_bytes(pickle.dumps((vectorizer, classifier, bmes.count_transitions(taggings))))
    return building, int(classifier.n_iter_[0])


if __name__ == "__main__":
    name, corpus, path, options = sys.argv[1:]
    trainer = {"crfsuite": crfsuite, "scikit_learn": scikit_learn}[name]
    print(json.dumps(trainer(Path(corpus), Path(path), **json.loads(options))))
