"""The n likeliest cuts of a text, one at a time."""

from collections.abc import Iterator

from memm_mpi.decoding.word_lattice import WordLattice


def ranked_cuts(text: str, words: WordLattice, n: int) -> Iterator[tuple[list[str], float]]:
    # The cuts differ in a few places, so they share their strings: a caller may keep them all.
    shared: dict[str, str] = {}
    for path in words.lattice.best_paths(n):
        tokens = words.tokens(text, path)
        yield list(map(shared.setdefault, tokens, tokens)), words.lattice.probability(path)
