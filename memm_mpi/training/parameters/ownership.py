"""How sharded ranks agree on which rows are kept, which rank owns each, and which hold copies."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U64, Array, bounds_of
from memm_mpi.features.hashing import distinct, keys_of
from memm_mpi.features.rows import Rows, frequency_class, is_sparse, join_rows, merge_rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routes import Hop, hops, is_common

_HIGH_HALF = np.uint64(0xFFFFFFFF_00000000)
_TALLY = np.dtype([("key", np.uint64), ("count", np.int64), ("pinned", np.bool_)])
_VERDICT = np.dtype(
    [("count", np.int64), ("users", np.int32), ("owner", np.int32), ("pinned", np.bool_)]
)


class Crossing(NamedTuple):
    """The rows of one table whose gradients leave this rank, or reach it, in one hop."""

    leaving: list[Rows]  # For each of the hop's steps.
    arriving: U64  # Their keys, by sender.
    arrivals: I64  # How many come from each rank.


class Holdings(NamedTuple):
    """The rows of one table that a rank holds, with corpus-wide counts."""

    common: Rows  # The same on every rank. Their owners are yet to be chosen.
    owned: Rows
    crossings: list[Crossing]  # By hop.


def agree_on_rows(used: Rows, min_count: int, comm: Communicator) -> Holdings:
    rows, verdicts = _count_across_ranks(used, min_count, comm)
    if is_sparse(rows):
        _pool_observed(rows, np.flatnonzero(verdicts["users"] > 1), comm)
    owners = verdicts["owner"].astype(np.int64)
    goes_to_all = is_common(verdicts["users"].astype(np.int64), comm.size)
    common = _from_every_rank(rows.take(np.flatnonzero(goes_to_all & (owners == comm.rank))), comm)
    routed = np.flatnonzero(~goes_to_all)
    rows, owners = rows.take(routed), owners[routed]
    crossings = []
    for hop in hops(comm.size):
        rows, owners, crossing = _cross(hop, rows, owners, comm)
        crossings.append(crossing)
    return Holdings(by_frequency(common), rows, crossings)


def by_frequency(rows: Rows) -> Rows:
    return rows.take(np.argsort(frequency_class(rows), kind="stable"))


class _Rendezvous:
    """A key's hash names the rank at which all who use it meet."""

    def __init__(self, keys: U64, comm: Communicator) -> None:
        self._comm = comm
        ranks = ((keys >> 24) % comm.size).astype(np.min_scalar_type(comm.size))
        self._order = np.argsort(ranks, kind="stable")
        self._sent = np.bincount(ranks, minlength=comm.size)
        self.received = comm.alltoall_counts(self._sent)

    def ask(self, questions: Array) -> Array:
        """Send one for each key. Returns those that meet here, by sender."""
        return self._comm.alltoall_array(questions.take(self._order), self._sent, self.received)

    def answer(self, answers: Array) -> Array:
        """Send one for each question that met here. Returns one for each key."""
        places = np.empty_like(self._order)
        places[self._order] = np.arange(len(places))
        return self._comm.alltoall_array(answers, self.received, self._sent).take(places, axis=0)


def _count_across_ranks(used: Rows, min_count: int, comm: Communicator) -> tuple[Rows, Array]:
    """The rows that are kept, and the verdict on each. Their values do not travel."""
    tallies = np.empty(len(used), _TALLY)
    for name in "key", "count", "pinned":
        tallies[name] = used[name]
    rendezvous = _Rendezvous(used["key"], comm)
    verdicts = rendezvous.answer(_judge(rendezvous.ask(tallies), rendezvous.received))
    kept = np.flatnonzero((verdicts["count"] >= min_count) | verdicts["pinned"])
    rows, verdicts = used.take(kept), verdicts.take(kept)
    rows["count"], rows["pinned"] = verdicts["count"], verdicts["pinned"]
    return rows, verdicts


def _judge(tallies: Array, by_sender: I64) -> Array:
    """The verdict on each tally's row."""
    found = distinct(tallies["key"])
    numbers = found.numbers - np.uint32(1)
    verdicts = np.zeros(len(found.firsts), _VERDICT)
    verdicts["users"] = found.counts
    verdicts["count"] = np.bincount(numbers, tallies["count"])
    verdicts["pinned"][numbers[tallies["pinned"]]] = True
    # The owner is the sender with the least hash of (row, sender), which spreads rows evenly.
    # The sender rides in the hash's low half, so that one minimum finds both.
    senders = np.repeat(np.arange(len(by_sender), dtype=np.uint32), by_sender)
    priorities = (keys_of(np.column_stack([numbers, senders])) & _HIGH_HALF) | senders
    least = np.full(len(verdicts), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, numbers, priorities)
    verdicts["owner"] = least.astype(np.uint32)
    return verdicts.take(numbers)


def _pool_observed(rows: Rows, shared: I64, comm: Communicator) -> None:
    """Give each shared row a weight for every pair that any rank has observed."""
    rendezvous = _Rendezvous(rows["key"][shared], comm)
    merged, where = merge_rows(rendezvous.ask(rows.take(shared)))
    rows["observed"][shared] = rendezvous.answer(merged["observed"][where])


def _from_every_rank(rows: Rows, comm: Communicator) -> Rows:
    sent = np.full(comm.size, len(rows))
    copies = rows.take(np.tile(np.arange(len(rows)), comm.size))
    return comm.alltoall_array(copies, sent, comm.alltoall_counts(sent))


def _cross(hop: Hop, rows: Rows, owners: I64, comm: Communicator) -> tuple[Rows, I64, Crossing]:
    """Pass rows one hop towards their owners. Returns those that are now here, and their owners."""
    steps = hop.stride * hop.digit((owners - comm.rank) % comm.size)
    next_ranks = ((comm.rank + steps) % comm.size).astype(np.min_scalar_type(comm.size))
    # Within a class, rows keep the order of first use, in which rare ones are read from memory.
    order = np.lexsort((frequency_class(rows), next_ranks))
    going, staying = order[steps[order] != 0], np.flatnonzero(steps == 0)
    sent = np.bincount(next_ranks[going], minlength=comm.size)
    received = comm.alltoall_counts(sent)
    leaving = rows.take(going)
    arriving = comm.alltoall_array(leaving, sent, received)
    their_owners = comm.alltoall_array(owners[going], sent, received)

    bounds = bounds_of(sent)
    neighbours = [(comm.rank + step) % comm.size for step in hop.steps]
    by_step = [leaving[bounds[rank] : bounds[rank + 1]] for rank in neighbours]
    crossing = Crossing(by_step, arriving["key"].copy(), received)

    passing = np.flatnonzero(their_owners != comm.rank)  # An owner has its rows already.
    rows = join_rows([rows.take(staying), arriving.take(passing)])
    owners = np.concatenate([owners[staying], their_owners[passing]])
    firsts = distinct(rows["key"]).firsts if len(passing) else np.arange(len(rows))
    return rows.take(firsts), owners[firsts], crossing
