"""A corpus of tagged words as one of segmented text, so that it need be read only once."""

from itertools import islice, pairwise

from memm_mpi.arrays import bounds_of
from memm_mpi.corpus import Segmented, Tagged
from memm_mpi.corpus.shard import Shard, ShardBuilder
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.spool import Scratch


def without_tags(shard: Shard, comm: Communicator, scratch: Scratch) -> Shard:
    """Each rank keeps its own sentences. `shard` is not used up."""

    def convert() -> ShardBuilder:
        builder = ShardBuilder(Segmented.join, scratch)
        for tagged, runs in zip(shard.spool, shard.runs, strict=True):
            assert isinstance(tagged, Tagged)
            bounds = pairwise(bounds_of(tagged.lengths).tolist())
            sentences = (tagged.columns[0][start:stop] for start, stop in bounds)
            for first_id, count in runs.tolist():
                builder.add(first_id, Segmented.from_words(islice(sentences, count)))
        return builder

    return comm.each(convert).finish(comm.allgather)
