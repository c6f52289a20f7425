"""From a shard of sentences to examples, under a schema that all ranks agree on."""

from collections.abc import Sequence
from dataclasses import replace

from memm_mpi import limits
from memm_mpi.corpus.shard import Shard
from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.examples import Examples, extract
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import require_memory
from memm_mpi.schema import Schema
from memm_mpi.threads import Threads


def learn_and_extract(schema: Schema, text: TrainingText) -> tuple[Schema, Examples]:
    """Let the columns learn the corpus's words or symbols, and then extract."""
    _require_room(schema, text)
    columns, jackknifed = schema.columns.learn(text, schema.templates.columns)
    examples = _examples(replace(schema, columns=jackknifed), text.shard, text.threads)
    return replace(schema, columns=columns), examples


def with_held_out(dataset: Dataset, shard: Shard, comm: Communicator, threads: Threads) -> Dataset:
    tags = set().union(*comm.allgather(shard.sentences.tag_names()))
    unseen = sorted(tags.difference(dataset.schema.tags))
    if len(unseen) > limits.TAGS:
        raise InputError(f"the held-out text has {len(unseen):,} tags that training lacks")
    dev = _examples(dataset.schema, shard, threads, unseen)
    return replace(dataset, dev=dev, unseen_tags=unseen)


def _examples(
    schema: Schema, shard: Shard, threads: Threads, unseen_tags: Sequence[str] = ()
) -> Examples:
    columns = schema.derive(shard.sentences, threads)
    tags = shard.sentences.tag_numbers([*schema.tags, *unseen_tags])
    return extract(schema.templates.tables, schema.plan, columns, tags, shard, threads)


def _require_room(schema: Schema, text: TrainingText) -> None:
    lengths, templates = text.shard.sentences.lengths, schema.templates
    positions = int(lengths.sum()) + 2 * templates.radius * len(lengths)
    kept = 4 * (len(templates.tables) + len(templates.columns))
    working = 16 * min(text.threads.count, len(templates.tables))
    advice = "Spread the ranks over more hosts, or use fewer templates."
    require_memory(text.comm, positions * (kept + working), "extracting features", advice)
