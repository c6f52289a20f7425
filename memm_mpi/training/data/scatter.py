"""Scattering a corpus over the ranks.

Ranks read their own parts of files that all can see. Otherwise rank 0 reads blocks of text and the
others parse them, which serves for pipes, gzip and clusters without a shared disk.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from memm_mpi.arrays import bounds_of
from memm_mpi.corpus import Block, CorpusReader
from memm_mpi.corpus.reader import CorpusFile
from memm_mpi.corpus.shard import Sentences, Shard, ShardBuilder
from memm_mpi.errors import InputError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.spool import Scratch
from memm_mpi.tasks import Task
from memm_mpi.threads import Threads, split_evenly
from memm_mpi.training.data.shared_files import share_files

# A corpus that is parsed on demand, so that no caller need hold the result during training.
Parse = Callable[[], Sentences]

_LARGEST_BLOCK = 1 << 17
_BLOCKS_PER_RANK = 32  # At least, so that no shard is over 3% too large.


def scatter_files(
    reader: CorpusReader,
    task: Task,
    comm: Communicator,
    threads: Threads,
    scratch: Scratch,
    needs_sha256: bool = False,
) -> tuple[Shard, list[CorpusFile]]:
    """This rank's shard, and each file's name, format and checksums."""
    builder = comm.each(lambda: ShardBuilder(task.join, scratch))
    shared = None if needs_sha256 else share_files(reader, comm)
    blocks: Iterator[tuple[Any, Block | InputError]]
    if shared:
        blocks = shared.blocks(_LARGEST_BLOCK)
    elif comm.is_root:
        blocks = _scatter_blocks(reader, comm)
    else:
        blocks = iter(lambda: comm.receive(0), None)
    failures = comm.allgather(_parse_into(builder, blocks, task, threads))
    if shared:
        shared.warn()
    if any(failures):
        raise min(filter(None, failures))[1]
    files = shared.files() if shared else comm.broadcast(reader.files)
    return builder.finish(comm.allgather), files


def _parse_into(
    builder: ShardBuilder,
    blocks: Iterator[tuple[Any, Block | InputError]],
    task: Task,
    threads: Threads,
) -> tuple[Any, InputError] | None:
    """Returns the first error, with its block's number."""

    def try_parse(numbered: tuple[Any, Block | InputError]) -> tuple[Any, Sentences | InputError]:
        number, block = numbered
        try:
            return number, task.parse(block) if isinstance(block, Block) else block
        except InputError as error:
            return number, error

    while batch := threads.map(try_parse, islice(blocks, 4 * threads.count)):
        for number, part in batch:
            if isinstance(part, InputError):
                for _ in blocks:  # Rank 0 may still be sending, and the others waiting for it.
                    pass
                return number, part
            builder.add(number, part)
    return None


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
    corpus: Iterable[Any] | Parse, task: Task, comm: Communicator, scratch: Scratch
) -> tuple[Shard, list[CorpusFile]]:
    """The same for rank 0's sentences in memory."""
    shares: list[Any] = []

    def split() -> list[CorpusFile]:
        whole = corpus() if callable(corpus) else task.from_memory(corpus)
        if not len(whole.lengths):
            raise InputError("the corpus has no sentences in it")
        bounds = bounds_of(whole.lengths)
        for part in split_evenly(whole.lengths, comm.size):
            shares.append(whole.part(part, slice(bounds[part.start], bounds[part.stop])))
        checksum = hashlib.sha256()
        for some in whole.content():
            checksum.update(some)
        return [{"name": "<memory>", "form": "sentences", "sha256": checksum.hexdigest()}]

    files = comm.from_root(split)
    builder = comm.each(lambda: ShardBuilder(task.join, scratch))
    builder.add(comm.rank, comm.alltoall(shares or [None] * comm.size)[0])
    return builder.finish(comm.allgather), files
