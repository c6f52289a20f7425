"""From a shard of sentences to examples, under a schema that all ranks agree on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import Array
from memm_mpi.corpus import Segmented, Tagged
from memm_mpi.errors import InputError
from memm_mpi.features import text_columns, token_columns
from memm_mpi.features.examples import Examples, extract
from memm_mpi.features.schema import Schema
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import require_memory
from memm_mpi.threads import Threads
from memm_mpi.training.data import folds
from memm_mpi.training.data.scatter import Shard
from memm_mpi.training.data.vocabulary import count_words


def learn_and_extract(
    schema: Schema, shard: Shard, comm: Communicator, threads: Threads, sentence_folds: bool
) -> tuple[Schema, Examples]:
    """Add the corpus's words, or its symbols and tags, to the schema, and then extract."""
    _require_room(schema, shard, comm, threads)
    if isinstance(shard.sentences, Tagged):
        schema = _with_symbols(schema, shard.sentences, comm)
        return schema, extract_examples(schema, shard, threads)
    if sentence_folds:
        passages = folds.by_sentences(shard.sentences, shard.sentence_ids, shard.total)
    else:
        passages = folds.by_characters(shard.sentences, shard.sentence_ids, comm)
    divided = replace(shard.sentences, lengths=passages.lengths)
    known, by_fold = count_words(divided, passages.folds, schema.known, comm, threads)
    schema = replace(schema, known=known)
    return schema, extract_examples(schema, shard, threads, jackknife=(passages, by_fold))


def unseen_tags(schema: Schema, shard: Shard, comm: Communicator) -> list[str]:
    mine = set(shard.sentences.tags) if isinstance(shard.sentences, Tagged) else set()
    unseen = sorted(set().union(*comm.allgather(mine)).difference(schema.tags))
    if len(unseen) > limits.TAGS:
        raise InputError(f"the held-out text has {len(unseen):,} tags that training lacks")
    return unseen


def extract_examples(
    schema: Schema,
    shard: Shard,
    threads: Threads,
    unseen: Sequence[str] = (),
    jackknife: tuple[folds.Passages, Array] | None = None,
) -> Examples:
    sentences, radius = shard.sentences, schema.plan.radius
    lengths = sentences.lengths
    if isinstance(sentences, Segmented):
        whole = folds.Passages(lengths, np.zeros_like(lengths), np.zeros(len(lengths), bool))
        passages, by_fold = jackknife or (whole, None)
        shown = np.where(passages.is_dropped, text_columns.NO_WORDS, passages.folds)
        knowledge, tags = schema.knowledge(by_fold), sentences.tags
        columns = text_columns.derive_columns(
            knowledge, sentences.codes, lengths, shown, radius, threads, passages.lengths
        )
    else:
        numbers = {tag: number for number, tag in enumerate([*schema.tags, *unseen])}
        tags = np.array([numbers[tag] for tag in sentences.tags])
        columns = schema.token_columns(sentences.columns or [[]] * schema.width, lengths)
    return extract(schema, columns, tags, lengths, shard.sentence_ids, threads)


def _with_symbols(schema: Schema, sentences: Tagged, comm: Communicator) -> Schema:
    """New symbols go after the old, whose numbers a model that is being fine-tuned relies on."""
    columns = sentences.columns or [[]] * schema.width
    spellings = set(token_columns.spellings_in(columns, schema.templates.columns))
    found = comm.gather((spellings, set(sentences.tags)))

    def merge() -> Schema:
        symbols, tags = (set().union(*sets) for sets in zip(*found, strict=True))
        if any("\n" in text for text in symbols | tags):
            raise InputError("a token or tag may not hold a line break")
        if len(tags) > limits.TAGS:
            raise InputError(
                f"the corpus has {len(tags):,} tags and the limit is {limits.TAGS}."
                " Is the tag the last column?"
            )
        if schema.tags and (new := sorted(tags - set(schema.tags))):
            raise InputError(f"--init cannot add tags, and the model lacks {', '.join(new[:5])}")
        numbered = schema.symbols + sorted(symbols.difference(schema.symbols))
        return replace(schema, tags=schema.tags or tuple(sorted(tags)), symbols=numbered)

    return comm.from_root(merge)


def _require_room(schema: Schema, shard: Shard, comm: Communicator, threads: Threads) -> None:
    lengths, templates = shard.sentences.lengths, schema.templates
    positions = int(lengths.sum()) + 2 * templates.radius * len(lengths)
    kept = 4 * (len(templates.tables) + len(templates.columns))
    working = 16 * min(threads.count, len(templates.tables))
    advice = "Spread the ranks over more hosts, or use fewer templates."
    require_memory(comm, positions * (kept + working), "extracting features", advice)
