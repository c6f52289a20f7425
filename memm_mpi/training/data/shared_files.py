"""Corpus files that all ranks can see, of which each reads its own byte ranges.

The files, end to end, are cut into equal stripes that go to the ranks in turn. Each cut then moves
on to the start of a sentence.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from memm_mpi.corpus import Block, CorpusReader
from memm_mpi.corpus.byte_ranges import ByteRange, fingerprint, is_divisible
from memm_mpi.corpus.digest import Digest
from memm_mpi.corpus.formats import FORMATS
from memm_mpi.corpus.opening import warn
from memm_mpi.corpus.reader import CorpusFile, checksummed, describe_file
from memm_mpi.errors import InputError
from memm_mpi.parallel.communicator import Communicator

T = TypeVar("T")

# With many stripes each, the shards are even although the files differ in bytes to a token.
_MOST_STRIPES_PER_RANK = 32
_FEWEST_STRIPES_PER_RANK = 16
_SMALLEST_STRIPE = 1 << 12  # Bytes. More than a sentence, so that moving a cut matters little.


class Place(NamedTuple):
    """Places sort in the corpus's order."""

    file: int
    offset: int


class _Opened(NamedTuple):
    opening: Block
    warnings: list[Warning | str]


@dataclass
class SharedFiles:
    reader: CorpusReader
    comm: Communicator
    opened: list[_Opened]  # For each file.
    ranges: dict[Place, ByteRange]  # This rank's, each of whole sentences.
    first_lines: dict[Place, int]
    _digests: dict[Place, Digest] = field(default_factory=dict)
    _doubts: dict[Place, tuple[int, str]] = field(default_factory=dict)
    _unreadable: Place | None = None

    def blocks(self, size: int) -> Iterator[tuple[Place, Block | InputError]]:
        """This rank's blocks, each with the start of its range. An error ends them."""
        for place, span in self.ranges.items():
            opening = replace(self.opened[place.file].opening, first_line=self.first_lines[place])
            digest = self._digests[place] = Digest()
            pieces = span.read_text(self.reader.encoding, opening.first_line)
            texts, on_doubt = checksummed(pieces, digest.update), partial(self._doubt, place)
            try:
                for block in self.reader.cut(opening, texts, lambda: size, on_doubt):
                    yield place, block
            except InputError as error:
                self._unreadable = place
                yield place, error
                return

    def warn(self) -> None:
        """On rank 0, give the warnings of one reader, which would stop at what it cannot read."""
        doubts = _pool(self.comm, self._doubts)
        failed_at = min(filter(None, self.comm.allgather(self._unreadable)), default=None)
        self.reader.tags = set().union(*self.comm.allgather(self.reader.tags))
        if not self.comm.is_root:
            return
        last = failed_at or Place(len(self.opened), 0)
        firsts = {place.file: doubts[place] for place in reversed(doubts) if place <= last}
        for file, (opening, messages) in enumerate(self.opened[: last.file + 1]):
            for message in messages:
                warnings.warn(message, stacklevel=2)
            if file in firsts:
                warn(opening.source, *firsts[file])
        if not failed_at:
            self.reader.warn_of_one_tag()

    def files(self) -> list[CorpusFile]:
        """Each file's name, format and digest, once every rank has read all its blocks."""
        parts = self.comm.gather(self._digests)

        def add_up() -> list[CorpusFile]:
            sums = [Digest() for _ in self.opened]
            for place, digest in _in_order(parts).items():
                sums[place.file] += digest
            return list(map(describe_file, (each.opening for each in self.opened), sums))

        return self.comm.from_root(add_up)

    def _doubt(self, place: Place, line: int, cause: str) -> None:
        self._doubts[place] = line, cause


def share_files(reader: CorpusReader, comm: Communicator) -> SharedFiles | None:
    """None, on every rank, if rank 0 must read the files for all."""
    sources = reader.sources
    if comm.size == 1 or not is_divisible(reader.encoding):
        return None
    originals = comm.from_root(lambda: list(map(fingerprint, sources)))
    sizes = [original.size for original in originals if original]
    rounds = min(sum(sizes) // (comm.size * _SMALLEST_STRIPE), _MOST_STRIPES_PER_RANK)
    if None in originals or rounds < _FEWEST_STRIPES_PER_RANK:
        return None
    stripes = _deal(sizes, rounds * comm.size, comm)
    mine = {place.file for place in stripes}
    if not all(comm.allgather(all(fingerprint(sources[n]) == originals[n] for n in mine))):
        return None
    try:
        opened = _open(reader, [place.file for place in stripes if not place.offset], comm)
        ranges = _move_to_sentences(stripes, sizes, opened, reader, comm)
        return SharedFiles(reader, comm, opened, ranges, _number_lines(ranges, comm))
    except InputError:
        return None  # An earlier line may be at fault too. Rank 0 will meet them in their order.


def _deal(sizes: Sequence[int], count: int, comm: Communicator) -> dict[Place, int]:
    """Where this rank's part of `count` stripes starts and stops in each file."""
    bounds = [0, *accumulate(sizes)]
    cuts = [bounds[-1] * number // count for number in range(count + 1)]
    return {
        Place(file, max(start, first) - first): min(stop, end) - first
        for start, stop in list(pairwise(cuts))[comm.rank :: comm.size]
        for file, (first, end) in enumerate(pairwise(bounds))
        if first < stop and start < end
    }


def _open(reader: CorpusReader, files: list[int], comm: Communicator) -> list[_Opened]:
    """What every file's opening lines decide. This rank looks at those of `files`."""

    def open_one(file: int) -> _Opened:
        with warnings.catch_warnings(record=True, action="always") as caught:
            opening = reader.read_opening(reader.sources[file])
        return _Opened(replace(opening, text=""), [warning.message for warning in caught or []])

    mine = comm.each(lambda: {Place(file, 0): open_one(file) for file in files})
    opened = list(_pool(comm, mine).values())
    for other in opened:
        reader.require_same_width(opened[0].opening, other.opening)
    return opened


def _move_to_sentences(
    stripes: dict[Place, int],
    sizes: Sequence[int],
    opened: list[_Opened],
    reader: CorpusReader,
    comm: Communicator,
) -> dict[Place, ByteRange]:
    """A stripe in which no sentence starts is left to the range before it."""

    def find_starts() -> Iterator[Place]:
        for (file, offset), stop in stripes.items():
            stripe = ByteRange(reader.sources[file], offset, stop)
            sentence_end = FORMATS[opened[file].opening.format].sentence_end
            if (start := stripe.find_sentence_start(sentence_end, reader.encoding)) is not None:
                yield Place(file, start)

    mine = comm.each(lambda: dict.fromkeys(find_starts()))
    # A start of 0 is that of the next file.
    stops = {
        place: following.offset or sizes[place.file]
        for place, following in pairwise([*_pool(comm, mine), Place(len(sizes), 0)])
    }
    return {at: ByteRange(reader.sources[at.file], at.offset, stops[at]) for at in mine}


def _number_lines(ranges: dict[Place, ByteRange], comm: Communicator) -> dict[Place, int]:
    """The number of each range's first line."""
    counts = comm.each(lambda: {place: span.count_line_ends() for place, span in ranges.items()})
    first_lines, lines_before = {}, defaultdict[int, int](int)
    for place, count in _pool(comm, counts).items():
        first_lines[place] = lines_before[place.file] + 1
        lines_before[place.file] += count
    return first_lines


def _pool(comm: Communicator, mine: dict[Place, T]) -> dict[Place, T]:
    return _in_order(comm.allgather(mine))


def _in_order(parts: list[dict[Place, T]]) -> dict[Place, T]:
    merged = {place: value for part in parts for place, value in part.items()}
    return {place: merged[place] for place in sorted(merged)}
