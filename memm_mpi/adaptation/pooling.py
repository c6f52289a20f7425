"""What the chapters say of each possible word, added up in bounded memory."""

from collections.abc import Iterable
from typing import NamedTuple

_ROOM = 500_000
_FRAGMENT_SHARE = 0.9  # A run with this share of its uses inside one longer word is no word itself.


class Evidence(NamedTuple):
    spelling: str  # As the text first has it.
    uses: int
    uses_as_a_word: float  # As many as are to be expected.


class Tally(NamedTuple):
    characters: int
    studied: int  # The characters that are left without repeated sentences.
    runs: dict[str, Evidence]  # By the run as the model's features read it.

    def words(self) -> dict[str, Evidence]:
        """The runs that are words in most of their uses, and no mere parts. Commonest first."""
        ranked = sorted(self.runs.items(), key=lambda item: -item[1].uses_as_a_word)
        words = {run: found for run, found in ranked if 2 * found.uses_as_a_word > found.uses}
        fragments = {
            part
            for word, found in words.items()
            for part in _parts(word)
            if part in words and found.uses >= _FRAGMENT_SHARE * words[part].uses
        }
        return {word: found for word, found in words.items() if word not in fragments}


def _parts(word: str) -> list[str]:
    return [word[at : at + n] for n in range(2, len(word)) for at in range(len(word) - n + 1)]


def pool(tallies: Iterable[Tally], room: int = _ROOM) -> Tally:
    """Of more than `room` runs, the rarest are forgotten."""
    characters = studied = 0
    runs: dict[str, Evidence] = {}
    for tally in tallies:
        characters += tally.characters
        studied += tally.studied
        for run, found in tally.runs.items():
            if earlier := runs.get(run):
                as_a_word = earlier.uses_as_a_word + found.uses_as_a_word
                runs[run] = Evidence(earlier.spelling, earlier.uses + found.uses, as_a_word)
            else:
                runs[run] = found
        if len(runs) > 2 * room:
            runs = _commonest(runs, room)
    return Tally(characters, studied, _commonest(runs, room))


def _commonest(runs: dict[str, Evidence], count: int) -> dict[str, Evidence]:
    return dict(sorted(runs.items(), key=lambda item: -item[1].uses)[:count])
