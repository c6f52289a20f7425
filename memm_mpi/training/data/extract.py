"""From a shard of sentences to examples, under a schema that all ranks agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from memm_mpi import limits
from memm_mpi.corpus.shard import Piece, Shard
from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.examples import Derived, Examples, ExamplesBuilder
from memm_mpi.features.padding import NO_TAG, token_mask
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import require_memory
from memm_mpi.schema import Schema
from memm_mpi.spool import Scratch
from memm_mpi.threads import Threads


@dataclass
class Extractor:
    """A shard is used up by its extraction."""

    comm: Communicator
    threads: Threads
    scratch: Scratch

    def learn_and_extract(
        self, schema: Schema, shard: Shard, sentence_folds: bool
    ) -> tuple[Schema, Examples]:
        """Let the columns learn the corpus's words or symbols, and then extract."""
        self._require_room(schema, shard)
        text = TrainingText(shard, self.comm, self.threads, sentence_folds)
        columns, jackknifed = schema.columns.learn(text, schema.templates.columns)
        examples = self.comm.each(lambda: self._extract(replace(schema, columns=jackknifed), shard))
        return replace(schema, columns=columns), examples

    def with_held_out(self, dataset: Dataset, shard: Shard) -> Dataset:
        tags = set().union(*self.comm.allgather(shard.tags))
        unseen = sorted(tags.difference(dataset.schema.tags))
        if len(unseen) > limits.TAGS:
            raise InputError(f"the held-out text has {len(unseen):,} tags that training lacks")
        dev = self.comm.each(lambda: self._extract(dataset.schema, shard, unseen))
        return replace(dataset, dev=dev, unseen_tags=unseen)

    def _extract(self, schema: Schema, shard: Shard, unseen_tags: Sequence[str] = ()) -> Examples:
        tables, radius = schema.templates.tables, schema.plan.radius
        derive_columns = schema.columns.deriver(schema.templates.columns, radius)

        def derive(piece: Piece) -> Derived:
            lengths = piece.sentences.lengths
            is_token = token_mask(lengths, radius)
            tags = np.full(len(is_token), NO_TAG, np.uint16)
            tags[is_token] = piece.sentences.tag_numbers([*schema.tags, *unseen_tags])
            bags = schema.columns.bags(piece, radius)
            return Derived(derive_columns(piece), tags, lengths, piece.sentence_ids, bags)

        builder, pieces = ExamplesBuilder(tables, schema.plan, self.scratch), shard.drain()
        while batch := self.threads.map(derive, islice(pieces, self.threads.count)):
            builder.add(batch, self.threads)
        return builder.finish()

    def _require_room(self, schema: Schema, shard: Shard) -> None:
        if self.scratch.folder is None:
            templates = schema.templates
            positions = shard.token_count + 2 * templates.radius * shard.sentence_count
            needed = positions * (4 * len(templates.tables) + 2)
            advice = "Give --scratch DIR, spread the ranks over more hosts, or use fewer templates."
            require_memory(self.comm, needed, "extracting features", advice)
