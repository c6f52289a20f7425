"""From a model and raw text to a new model, with the chapters divided between ranks and threads."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memm_mpi import __version__
from memm_mpi.adaptation.chapters import chapters
from memm_mpi.adaptation.finding import Finder
from memm_mpi.adaptation.pooling import Tally, pool
from memm_mpi.adaptation.teaching import new_words, teach
from memm_mpi.corpus.digest import Digest
from memm_mpi.errors import InputError
from memm_mpi.features.lexicon import WordList
from memm_mpi.model import Model
from memm_mpi.parallel.pool import RankPool

_LEAST_KNOWN_WORDS = 500


class Learned(NamedTuple):
    model: Model
    words: WordList  # Best first.


def learn(
    model: Model,
    texts: Iterable[str],
    ranks: RankPool,
    *,
    threads: int | None = None,
    sources: Sequence[str] = (),
    progress: Callable[[int], object] = lambda characters: None,
) -> Learned:
    """On rank 0. `sources` name the texts, and `progress` is given each chapter's characters."""
    digest = Digest()
    tallies = ranks.stream(Finder(model), _digested(chapters(texts), digest), threads)
    tally = pool(_reported(tallies, progress))
    words, taught = new_words(model, tally), teach(model, tally)
    _warn_of_doubts(model, tally, words)
    record = {
        "version": __version__,
        "sources": list(sources),
        "digest": str(digest),
        "characters": int(tally.characters),
        "new_words": len(words.words),
    }
    adaptations = [*model.training.get("adaptations", []), record]
    return Learned(replace(taught, training=taught.training | {"adaptations": adaptations}), words)


def _warn_of_doubts(model: Model, tally: Tally, found: WordList) -> None:
    known = len(model.schema.columns.known.words)
    if not found.words:
        warnings.warn(
            f"no new words were found in {tally.characters:,} characters. To be found, a word must"
            " recur in different sentences of Chinese text",
            stacklevel=1,
        )
    elif known < _LEAST_KNOWN_WORDS:
        warnings.warn(
            f"the model knows only {known} words, too few to judge new ones by, so the adapted one"
            " may be worse. Compare them with `evaluate`, or adapt the stock model",
            stacklevel=1,
        )


def _digested(text: Iterable[str], digest: Digest) -> Iterator[str]:
    """The chapters as they pass. If all were blank, an error comes last."""
    is_blank = True
    for chapter in text:
        digest.update(chapter.encode("utf-8", "surrogatepass"))
        is_blank = is_blank and chapter.isspace()
        yield chapter
    if is_blank:
        raise InputError("there is no text to adapt to: the input is empty or blank")


def _reported(tallies: Iterable[Tally], progress: Callable[[int], object]) -> Iterator[Tally]:
    for tally in tallies:
        progress(tally.characters)
        yield tally
