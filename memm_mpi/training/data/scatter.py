"""Scattering a corpus over the ranks.

Rank 0 reads blocks of text and the others parse them, so pipes, gzip and clusters without a
shared disk all take one path.
"""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from memm_mpi.arrays import bounds_of, expand_runs
from memm_mpi.corpus import Block, CorpusReader
from memm_mpi.corpus.reader import CorpusFile
from memm_mpi.corpus.shard import Sentences, Shard
from memm_mpi.errors import InputError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.tasks import Task
from memm_mpi.threads import Threads, split_evenly

_LARGEST_BLOCK = 1 << 17
_BLOCKS_PER_RANK = 32  # At least, so that no shard is over 3% too large.


def scatter_files(
    reader: CorpusReader, task: Task, comm: Communicator, threads: Threads
) -> tuple[Shard, list[CorpusFile]]:
    """This rank's shard, and each file's name, format and checksum."""

    def try_parse(block: Block | InputError) -> Sentences | InputError:
        try:
            return task.parse(block) if isinstance(block, Block) else block
        except InputError as error:
            return error

    blocks = dict(
        _scatter_blocks(reader, comm) if comm.is_root else iter(lambda: comm.receive(0), None)
    )
    parts = dict(zip(blocks, threads.map(try_parse, blocks.values()), strict=True))
    errors = {number: part for number, part in parts.items() if isinstance(part, InputError)}
    first_errors = [first for first in comm.allgather(min(errors.items(), default=None)) if first]
    if first_errors:
        raise min(first_errors)[1]
    return _join(parts, task, comm), comm.broadcast(reader.files)


def _scatter_blocks(
    reader: CorpusReader, comm: Communicator
) -> Iterator[tuple[int, Block | InputError]]:
    """Send each block to the rank with the least text so far, and yield rank 0's own."""
    loads = np.zeros(comm.size, np.int64)

    def block_size() -> int:
        return min(int(loads.mean()) // _BLOCKS_PER_RANK + 1, _LARGEST_BLOCK)

    number = 0
    try:
        for block in reader.blocks(block_size if comm.size > 1 else lambda: _LARGEST_BLOCK):
            rank = int(loads.argmin())
            loads[rank] += len(block.text)
            if rank:
                comm.send((number, block), rank)
            else:
                yield number, block
            number += 1
    except InputError as error:
        yield number, error  # It takes its turn behind any error in an earlier block.
    for rank in range(1, comm.size):
        comm.send(None, rank)


def scatter_sentences(
    corpus: Iterable[Any], task: Task, comm: Communicator
) -> tuple[Shard, list[CorpusFile]]:
    """The same for rank 0's sentences in memory."""
    shares: list[Any] = []

    def split() -> list[CorpusFile]:
        whole = task.from_memory(corpus)
        if not len(whole.lengths):
            raise InputError("the corpus has no sentences in it")
        for part in split_evenly(whole.lengths, comm.size):
            keep = np.zeros(len(whole.lengths), bool)
            keep[part] = True
            shares.append(whole.select(keep))
        checksum = hashlib.sha256()
        for sentence in whole.sentences():
            checksum.update(ascii(sentence).encode())
        return [{"name": "<memory>", "form": "sentences", "sha256": checksum.hexdigest()}]

    files = comm.from_root(split)
    mine = comm.alltoall(shares or [None] * comm.size)[0]
    return _join({comm.rank: mine}, task, comm), files


def _join(parts: dict[int, Any], task: Task, comm: Communicator) -> Shard:
    """`parts` are this rank's, by their number in the corpus."""
    sizes = {number: len(part.lengths) for number, part in parts.items()}
    everyone = dict(itertools.chain(*map(dict.items, comm.allgather(sizes))))
    firsts = bounds_of(np.array([everyone[number] for number in range(len(everyone))]))
    if not firsts[-1]:
        raise InputError("the corpus has no sentences in it")
    mine = np.array(list(parts), np.int64)
    sentence_ids = expand_runs(firsts[mine], np.diff(firsts)[mine])
    return Shard(task.join(parts.values()), sentence_ids, int(firsts[-1]))
