"""The objectives as their formulas state them: float64, strings, and every path written out."""

from itertools import product
from types import SimpleNamespace

import numpy as np

from memm_mpi import Segmenter
from memm_mpi.evaluation import WordScorer
from memm_mpi.features.padding import PAD
from memm_mpi.features.rows import observed_pairs
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.data.load import Loader
from memm_mpi.training.initial_model import load_initial_model
from memm_mpi.training.setup import set_up


def make_problem(corpus, comm=None, **options):
    """The objective, with its schema and the vectors that the optimiser would see."""
    settings, comm = Settings(**{"model_type": "factored"} | options), comm or Communicator()
    threads = Threads(settings.threads or 1)
    init = load_initial_model(settings.init, comm) if settings.init else None
    config, dataset = Loader(settings, init, comm, threads).load(corpus)
    objective, _ = set_up(config, dataset, init, comm, threads, Clock())
    parameters = objective.parameters
    return SimpleNamespace(
        schema=dataset.schema,
        evaluate=objective.evaluate,
        partition=parameters.partition,
        x=parameters.x,
        gradient=parameters.owned_gradient,
    )


def weight_names(problem):
    """(template, its symbols as text, tag) for each owned weight of a tagging problem."""
    schema, names = problem.schema, []
    tags, tables = len(schema.tags), schema.templates.tables
    for number, rows in enumerate(problem.partition.owned_rows):
        size = problem.partition.widths[number] * tags
        sparse = problem.partition.layout.is_sparse
        pairs = zip(*observed_pairs(rows), strict=True) if sparse else np.ndindex(len(rows), size)
        for row, pair in pairs:
            value, tag = rows["value"][row], schema.tags[pair % tags]
            if number == len(tables):
                names.append(("previous", (*schema.tags, None)[value[0]], tag))
            else:
                symbols = tuple(
                    None if each == PAD else schema.columns.symbols[each] for each in value
                )
                names.append((tables[number].templates[pair // tags], symbols, tag))
    return names


def objective(weights, sentences, templates, tags, model_type, l2, margin):
    def unary(rows, i, tag):
        def symbol(atom):
            at = i + atom.offset
            return rows[at][int(atom.column[1:])] if 0 <= at < len(rows) else None

        keys = ((each, tuple(map(symbol, each.atoms)), tag) for each in templates)
        return sum(weights.get(key, 0) for key in keys) - margin * (tag == rows[i][-1])

    def step(rows, i, previous, tag):
        return unary(rows, i, tag) + weights.get(("previous", previous, tag), 0)

    def path_score(rows, path):
        return sum(step(rows, i, (None, *path)[i], tag) for i, tag in enumerate(path))

    of_steps = 30 if model_type == "memm" else 1
    value = sum(l2 * getattr(key[0], "penalty", of_steps) * w**2 / 2 for key, w in weights.items())
    for rows in sentences:
        gold = [row[-1] for row in rows]
        value -= path_score(rows, gold)
        if model_type == "crf":
            paths = product(tags, repeat=len(rows))
            value += np.logaddexp.reduce([path_score(rows, path) for path in paths])
        else:
            for i, previous in enumerate([None, *gold[:-1]]):
                value += np.logaddexp.reduce([step(rows, i, previous, tag) for tag in tags])
    return value


def f1(model, sentences):
    segmenter, scorer = Segmenter(model, rules=[]), WordScorer(None)
    for words in sentences:
        scorer.add(words, segmenter.cut("".join(words)))
    return scorer.scores()["f1"]
