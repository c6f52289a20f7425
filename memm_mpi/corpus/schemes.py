"""Tag sets that mark chunks, and which of their tags may follow which."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from memm_mpi.arrays import Array

_CHUNK_TAG = re.compile(r"([BIMESLU])(?:[-_](.+))?")
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}


def split_tag(tag: str) -> tuple[str, str]:
    """A tag's role, one of B, I, E, S and O, and its chunk type. Other tags count as O."""
    match = _CHUNK_TAG.fullmatch(tag)
    return (_SYNONYMS.get(match[1], match[1]), match[2] or "") if match else ("O", "")


def is_chunk_tags(tags: Collection[str]) -> bool:
    parts = [split_tag(tag) for tag in tags if tag != "O"]
    roles = {role for role, _ in parts}
    # Bare letters could be parts of speech, unless they can open a chunk and continue it.
    marks_chunks = any(kind for _, kind in parts) or ("B" in roles and bool(roles & {"I", "E"}))
    return marks_chunks and "O" not in roles


def legal_transitions(tags: Sequence[str], seen: Array) -> Array:
    """Which tag may follow which in the scheme of a corpus whose transition counts are `seen`.

    Both arrays are (T+1, T+1) and indexed [previous, next]; T is the sentence's start or end.
    """
    anything = np.ones((len(tags) + 1,) * 2, bool)
    upper_case = [tag.upper() for tag in tags]
    if not is_chunk_tags(upper_case):
        return anything
    legal = min(_candidates(upper_case), key=lambda legal: int(seen[~legal].sum()))
    # b, m, e and s are also parts of speech, so lower case must keep to the scheme throughout.
    if not is_chunk_tags(tags) and (seen[~legal].any() or not seen.any()):
        return anything
    if not fits_every_length(legal):
        # As with B and E alone: let the sentence's end cut a chunk short.
        legal[:, -1] = True
    return legal if fits_every_length(legal) else anything


def _candidates(tags: Sequence[str]) -> list[Array]:
    """The schemes that use these tags, the more usual one first."""
    roles, kinds = np.array([*map(split_tag, tags), ("O", "")]).T
    begins, ends, inside = roles == "B", roles == "E", roles != "O"
    goes_on, goes_back = begins | (roles == "I"), ends | (roles == "I")
    same_kind = (kinds[:, None] == kinds) & inside[:, None] & inside
    continues = same_kind & goes_on[:, None] & goes_back
    opened, closed = continues | ~goes_back, continues | ~goes_on[:, None]
    if begins.any() and ends.any():
        return [opened & closed]  # BMES, BIOES, BILOU
    if ends.any():
        return [closed, same_kind | ~ends[:, None]]  # IOE2, IOE1
    return [opened, same_kind | ~begins] if begins.any() else [same_kind | True]  # IOB2, IOB1, IO


def fits_every_length(legal: Array) -> bool:
    reachable = legal[-1, :-1]
    visited: set[bytes] = set()
    while reachable.tobytes() not in visited:
        # A real scheme repeats within a few steps. A crafted one could take an age to.
        if not legal[:-1, -1][reachable].any() or len(visited) > len(legal):
            return False
        visited.add(reachable.tobytes())
        reachable = np.asarray(legal[:-1, :-1][reachable].any(axis=0))
    return True
