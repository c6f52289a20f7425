"""Tag sets that mark chunks, and which of their tags may follow which."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import Array

_PREFIXED = re.compile(r"(?P<role>[BIMESLUWbimesluw])[-_](?P<kind>.+)")  # B-LOC
_SUFFIXED = re.compile(r"(?P<kind>.+)[-_](?P<role>[BIMESLUWbimesluw])")  # LOC-B
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S", "W": "S", "O": "O"}


class ChunkTag(NamedTuple):
    role: str  # B, I, E, S or O
    kind: str = ""  # The chunk's type.


OUTSIDE = ChunkTag("O")


def split_tag(tag: str) -> tuple[str, str]:
    """A tag's role, one of B, I, E, S and O, and its chunk type. Other tags count as O."""
    return _split(tag, _PREFIXED, _SUFFIXED) or OUTSIDE


def split_tags(tags: Collection[str]) -> dict[str, ChunkTag]:
    """The role and type of each tag that has them. The rest, the strays, are left out.

    One tag may not show its notation: L-B ends a chunk beside B-B, and begins one beside L-I.
    """

    def read(*notations: re.Pattern[str]) -> dict[str, ChunkTag]:
        return {tag: part for tag in tags if (part := _split(tag, *notations))}

    def fit(notation: re.Pattern[str]) -> tuple[int, bool]:
        parts = read(notation)
        return len(parts), _opens_and_continues(parts.values())

    parts = read(*sorted([_PREFIXED, _SUFFIXED], key=fit, reverse=True))
    typed = any(part.kind for part in parts.values())
    lower_case = "o" if typed else map(str.lower, _ROLES)
    return parts | {tag: ChunkTag(_ROLES[tag.upper()]) for tag in lower_case if tag in tags}


def _split(tag: str, *notations: re.Pattern[str]) -> ChunkTag | None:
    for notation in notations:
        if match := notation.fullmatch(tag):
            return ChunkTag(_ROLES[match["role"].upper()], match["kind"])
    return ChunkTag(_ROLES[tag]) if tag in _ROLES else None


def _opens_and_continues(parts: Collection[ChunkTag]) -> bool:
    opened = {kind for role, kind in parts if role == "B"}
    return any(role in "IE" and kind in opened for role, kind in parts)


def is_chunk_tags(tags: Collection[str]) -> bool:
    """Whether the names alone show that these tags mark chunks, even if a few are strays."""
    parts = split_tags(tags)
    strays = set(tags).difference(parts)
    paired, has_outside = _opens_and_continues(parts.values()), OUTSIDE in parts.values()
    typed = [tag for tag, part in parts.items() if part.kind]
    if len(strays) > len(parts):
        return False
    if not typed:
        # Bare letters are parts of speech too: b, m, e and s, or B and E among other letters.
        among_letters = any(letter.isalpha() for tag in strays for letter in tag)
        return paired and not among_letters and (has_outside or "B" in parts)
    # So are N-S and V-I. Only the usual notation, with no stray, needs no further sign.
    return paired or has_outside or (not strays and all(map(_PREFIXED.fullmatch, typed)))


def marks_chunks(tags: Collection[str], sentences: Iterable[Sequence[str]]) -> bool:
    """Like `is_chunk_tags`, but where the names leave doubt, the tags' order settles it."""
    if is_chunk_tags(tags):
        return True
    if not _could_be_chunk_tags(tags):
        return False
    numbers = {tag: number for number, tag in enumerate(tags)}
    seen = np.zeros((len(numbers) + 1,) * 2, np.int64)
    for sentence in sentences:
        path = [numbers[tag] for tag in sentence]
        seen[[-1, *path], [*path, -1]] = 1
    return not legal_transitions(list(numbers), seen).all()


def _could_be_chunk_tags(tags: Collection[str]) -> bool:
    return is_chunk_tags({tag.upper() for tag in tags})


def legal_transitions(tags: Sequence[str], seen: Array) -> Array:
    """Which tag may follow which in the scheme of a corpus whose transition counts are `seen`.

    Both arrays are (T+1, T+1) and indexed [previous, next]; T is the sentence's start or end.
    """
    anything = np.ones((len(tags) + 1,) * 2, bool)
    if not _could_be_chunk_tags(tags):
        return anything
    parts = split_tags(tags)
    # Nothing is known of a stray, so it may stand anywhere.
    is_stray = np.array([*(tag not in parts for tag in tags), False])
    schemes = _candidates([parts.get(tag, OUTSIDE) for tag in tags])
    candidates = (legal | is_stray | is_stray[:, None] for legal in schemes)
    legal = min(candidates, key=lambda legal: int(seen[~legal].sum()))
    # b, m, e and s are also parts of speech, so they must keep to the scheme throughout.
    if not is_chunk_tags(tags) and (seen[~legal].any() or not seen.any()):
        return anything
    if not fits_every_length(legal):
        # As with B and E alone: let the sentence's end cut a chunk short.
        legal[:, -1] = True
    return legal if fits_every_length(legal) else anything


def _candidates(parts: Sequence[ChunkTag]) -> list[Array]:
    """The schemes that use these tags, the more usual one first."""
    roles, kinds = np.array([(role, kind.upper()) for role, kind in [*parts, OUTSIDE]]).T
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
