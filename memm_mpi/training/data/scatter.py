"""Dealing a corpus out to the ranks.

Rank 0 reads blocks of text and the others parse them, so pipes, gzip and clusters without a
shared disk all take one path.
"""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from memm_mpi.arrays import I64, Array, bounds_of, expand_runs
from memm_mpi.corpus import (
    Block,
    CorpusReader,
    Segmented,
    Source,
    Tagged,
    parse_segmented,
    parse_tagged,
)
from memm_mpi.errors import InputError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import Threads, split_evenly

Sentences = Segmented | Tagged

_LARGEST_BLOCK = 1 << 17
_BLOCKS_PER_RANK = 32  # At least, so that no shard is over 3% too large.


@dataclass
class Shard:
    sentences: Sentences
    sentence_ids: I64  # Each sentence's number in the whole corpus.
    total: int  # Sentences in the whole corpus.

    def select(self, keep: Array) -> "Shard":
        return Shard(_select(self.sentences, keep), self.sentence_ids[keep], self.total)


def scatter_files(
    reader: CorpusReader, comm: Communicator, threads: Threads
) -> tuple[Shard, list[dict[str, str]]]:
    """This rank's shard, and each file's name, form and checksum."""
    parse = parse_tagged if reader.needs_tags else parse_segmented

    def try_parse(block: Block | InputError) -> Sentences | InputError:
        try:
            return parse(block) if isinstance(block, Block) else block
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
    return _join(parts, "tag" if reader.needs_tags else "segment", comm), comm.broadcast(
        reader.files
    )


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
    corpus: Iterable[Any], task: str, comm: Communicator
) -> tuple[Shard, list[dict[str, str]]]:
    """The same for rank 0's sentences in memory."""
    shares: list[Any] = []

    def split() -> list[dict[str, str]]:
        whole = Segmented.from_words(corpus) if task == "segment" else Tagged.from_rows(corpus)
        if not len(whole.lengths):
            raise InputError("the corpus has no sentences in it")
        for part in split_evenly(whole.lengths, comm.size):
            keep = np.zeros(len(whole.lengths), bool)
            keep[part] = True
            shares.append(_select(whole, keep))
        checksum = hashlib.sha256()
        for sentence in whole.sentences():
            checksum.update(ascii(sentence).encode())
        return [{"name": "<memory>", "form": "sentences", "sha256": checksum.hexdigest()}]

    files = comm.from_root(split)
    mine = comm.alltoall(shares or [None] * comm.size)[0]
    return _join({comm.rank: mine}, task, comm), files


def _join(parts: dict[int, Any], task: str, comm: Communicator) -> Shard:
    """`parts` are this rank's, by their number in the corpus."""
    sizes = {number: len(part.lengths) for number, part in parts.items()}
    everyone = dict(itertools.chain(*map(dict.items, comm.allgather(sizes))))
    firsts = bounds_of(np.array([everyone[number] for number in range(len(everyone))]))
    if not firsts[-1]:
        raise InputError("the corpus has no sentences in it")
    mine = np.array(list(parts), np.int64)
    join = Segmented.join if task == "segment" else Tagged.join
    sentence_ids = expand_runs(firsts[mine], np.diff(firsts)[mine])
    return Shard(join(parts.values()), sentence_ids, int(firsts[-1]))


def _select(sentences: Sentences, keep: Array) -> Sentences:
    tokens, lengths = np.repeat(keep, sentences.lengths), sentences.lengths[keep]
    if isinstance(sentences, Segmented):
        return Segmented(sentences.codes[tokens], sentences.tags[tokens], lengths)
    wanted = tokens.tolist()
    *columns, tags = (
        list(itertools.compress(column, wanted)) for column in (*sentences.columns, sentences.tags)
    )
    return Tagged(columns, tags, lengths)


def paths_in(corpus: Any) -> Sequence[Source] | None:
    """The corpus's files, or None if it is sentences."""
    if isinstance(corpus, str | os.PathLike):
        return [corpus]
    return (
        corpus if corpus and all(isinstance(item, str | os.PathLike) for item in corpus) else None
    )
