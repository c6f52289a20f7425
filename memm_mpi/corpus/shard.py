"""One rank's part of a corpus."""

from dataclasses import dataclass
from typing import TypeAlias

from memm_mpi.arrays import I64, Array
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged

Sentences: TypeAlias = Segmented | Tagged


@dataclass
class Shard:
    sentences: Sentences
    sentence_ids: I64  # Each sentence's number in the whole corpus.
    total: int  # Sentences in the whole corpus.

    def select(self, keep: Array) -> "Shard":
        return Shard(self.sentences.select(keep), self.sentence_ids[keep], self.total)
