"""Cutting text into words."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import U64x2, to_codes
from memm_mpi.corpus.word_lists import WordSource, name_of_word_list, read_word_list
from memm_mpi.decoding.dictionary import NO_WORDS, Dictionary, Use
from memm_mpi.decoding.engine import Cutter, make_engine
from memm_mpi.decoding.gaps import CUT
from memm_mpi.decoding.parts_of_speech import PartsOfSpeech
from memm_mpi.decoding.ranked_cuts import ranked_cuts
from memm_mpi.decoding.rules import RULES, find_overrides
from memm_mpi.decoding.search import likely_words, listed_words
from memm_mpi.decoding.word_lattice import WordLattice, word_lattice
from memm_mpi.errors import InputError
from memm_mpi.model import Model, tagger_of
from memm_mpi.settings import File

_log = logging.getLogger("memm_mpi")


class Segmenter:
    """Cuts text into tokens that join back to it: words, and runs of whitespace.

    `rules` names what is kept whole (`numbers`, `ascii` runs of letters and digits, and `links`)
    or apart (`punctuation`). A segmenter may be shared between threads, and pickles with its
    added words and their tags.
    """

    def __init__(self, model: Model, *, rules: Iterable[str] = RULES) -> None:
        self._rules = frozenset([rules] if isinstance(rules, str) else rules)
        if unknown := self._rules.difference(RULES):
            raise InputError(f"unknown rule {min(unknown)!r}: choose from {', '.join(RULES)}")
        if not isinstance(model, Model):
            raise TypeError("Segmenter takes a Model. For a file, use Segmenter.load(path)")
        model.schema.require_task("segment")
        self._model, self._dictionary, self._local = model, Dictionary(), threading.local()
        self._engine = make_engine(model, self._rules)
        self._lexicon: frozenset[str] | None = None
        self._parts_of_speech: PartsOfSpeech | None = None

    @classmethod
    def load(cls, path: File | None = None, *, rules: Iterable[str] = RULES) -> "Segmenter":
        """With no `path`, the stock model, which is built on first use."""
        return cls(Model.load(path), rules=rules)

    def cut(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise _not_text(text)
        cutter = self._cutter()
        if tokens := cutter.cut(text) or cutter.cut_with(text, self._rules):
            return tokens
        words = self._lattice(text)
        return words.tokens(text, words.lattice.best_paths()[0])

    lcut = cut

    def cut_batch(self, texts: Iterable[str]) -> list[list[str]]:
        if isinstance(texts, str):
            raise TypeError("cut_batch takes several texts. For one, use cut")
        return [self.cut(text) for text in texts]

    def tag(self, text: str) -> list[tuple[str, str]]:
        """Each token of `cut(text)` with its part of speech. That of whitespace is `x`.

        The stock model's tagger is built on first use.
        """
        tokens = self.cut(text)
        parts_of_speech = self._parts_of_speech or self._load_tagger()
        tags = parts_of_speech.of_tokens(text, tokens, self._dictionary.tags)
        return list(zip(tokens, tags, strict=True))

    def cut_for_search(self, text: str) -> list[str]:
        """The tokens, the listed words inside them, and other likely words, by start and end."""
        return [word for word, _, _ in self.tokenize(text, "search")]

    def tokenize(self, text: str, mode: str = "default") -> list[tuple[str, int, int]]:
        """Each token as (word, start, end), with `text[start:end] == word`.

        With `mode="search"`, they are those of `cut_for_search`.
        """
        if mode not in ("default", "search"):
            raise InputError(f"unknown mode {mode!r}: choose default or search")
        spans = list(pairwise(accumulate(map(len, self.cut(text)), initial=0)))
        if mode == "search":
            listed = listed_words(text, spans, self._listing(text))
            spans = sorted({*spans, *listed, *likely_words(self._lattice(text))})
        return [(text[start:stop], start, stop) for start, stop in spans]

    def probabilities(self, text: str) -> list[float]:
        """For each token of `cut(text)`, the probability that it is a token."""
        return self._probabilities(text, self.tokenize(text))

    def nbest(self, text: str, n: int) -> list[tuple[list[str], float]]:
        """The `n` likeliest cuts, or all if there are fewer, each with its probability."""
        return list(ranked_cuts(text, self._lattice(text), n))

    def add_word(
        self, word: str, freq: int | None = None, tag: str | None = None, *, force: bool = False
    ) -> None:
        """Favour `word`, or with `force` always make it one token. `tag` is its part of speech.

        As in jieba, a `freq` of 0 means "never one word". Other frequencies are all alike.
        """
        if not isinstance(word, str):
            raise _not_text(word)
        if not word.strip():
            raise InputError("a word cannot be empty")
        # jieba's users pass frequencies straight from a split line, as strings.
        if problem := self._add(word.strip(), None if freq is None else float(freq), tag, force):
            warnings.warn(problem, stacklevel=2)

    def del_word(self, word: str) -> None:
        """Never give `word` as one token, whether it was added or the model knows it."""
        self.add_word(word, 0)

    def load_userdict(
        self, path: WordSource, *, force: bool = False, encoding: str | None = None
    ) -> None:
        """Add the words of a dictionary. Each that cannot work gives a warning.

        `path` may also be an open file, or an iterable of lines or of `add_word`'s arguments.
        """
        name, entries = name_of_word_list(path), list(read_word_list(path, encoding))
        for word, frequency, line, tag in entries:
            if problem := self._add(word, frequency, tag, force):
                warnings.warn(f"{name}, line {line}: {problem}", stacklevel=2)
        # In some published lists 0 is only a count.
        if forbidden := len({entry.word for entry in entries if entry.frequency == 0}):
            words = "1 word" if forbidden == 1 else f"{forbidden:,} words"
            _log.info('%s forbids %s: frequency 0 means "never one word".', name, words)

    def _add(self, word: str, frequency: float | None, tag: str | None, force: bool) -> str | None:
        """Returns what is wrong with the entry, if anything."""
        use = Use.NEVER if frequency == 0 else Use.FORCED if force else Use.SOFT
        if use is Use.NEVER:
            self._dictionary.remove(word)  # Even if it cannot be barred, it is no longer favoured.
            if len(word.split()) > 1:
                return None  # Whitespace cuts it anyway.
        if use is not Use.FORCED and (obstacle := self._obstacle(word, use)):
            return f"{word[:40]!r} has no effect: {obstacle}"
        if len(word) > limits.FORCED_WORD_LENGTH:
            return f"an entry is skipped: it has over {limits.FORCED_WORD_LENGTH} characters"
        self._dictionary.add(word, use, tag)
        return None

    def _obstacle(self, word: str, use: Use) -> str | None:
        if len(word) > limits.SOFT_WORD_LENGTH:
            return f"only a forced word may have over {limits.SOFT_WORD_LENGTH} characters"
        if len(word.split()) > 1:
            return "only a forced word may hold whitespace"
        if use is Use.SOFT:
            if "@" not in word and "." not in word and "/" not in word:  # Every link has one.
                return None
            overrides = find_overrides(word, to_codes(word), self._rules)
            return "part of it is a link. Force it" if CUT in overrides[1:-1] else None
        forbidden = np.isneginf(self._lattice(word, NO_WORDS).lattice.scores[1:])
        begins_word = self._model.schema.labels.has_role("BS")
        return "the rules allow no cut inside it" if forbidden[:, begins_word].all() else None

    def _listing(self, text: str) -> Callable[[int, int], bool]:
        """Whether a span of the text is in the user's dictionary or a word of the model's."""
        columns, entries = self._model.schema.columns, self._dictionary.entries
        if self._lexicon is None:
            words = "\n".join([*columns.known.words, *columns.listed.words])
            self._lexicon = frozenset(columns.fold(words).split("\n"))
        lexicon, folded = self._lexicon, columns.fold(text)

        def is_listed(start: int, stop: int) -> bool:
            use = entries.get(text[start:stop])
            return use is not Use.NEVER if use else folded[start:stop] in lexicon

        return is_listed

    def _probabilities(self, text: str, tokens: list[tuple[str, int, int]]) -> list[float]:
        starts, stops = np.array([token[1:] for token in tokens], np.int64).reshape(-1, 2).T
        return self._lattice(text).probabilities(starts, stops).tolist()

    def _lattice(self, text: str, prefixes: U64x2 | None = None) -> WordLattice:
        if not isinstance(text, str):
            raise _not_text(text)
        if len(text) > limits.LINE_LENGTH:
            raise InputError(f"a text may have at most {limits.LINE_LENGTH:,} characters")
        codes, cutter, engine = to_codes(text), self._cutter(), self._engine
        overrides = find_overrides(text, codes, self._rules)
        prefixes = cutter.prefixes if prefixes is None else prefixes
        scores, origins, matches = cutter.score(codes, overrides, prefixes)
        temperature = self._model.temperature
        return word_lattice(
            scores, origins, len(text), matches, engine.bonuses, engine.chain, temperature
        )

    def _load_tagger(self) -> PartsOfSpeech:
        tagger = tagger_of(self._model)
        # A pickle then carries it, so that no worker or rank need build the stock model's.
        self._model = replace(self._model, tagger=tagger)
        self._parts_of_speech = PartsOfSpeech(tagger)
        return self._parts_of_speech

    def _cutter(self) -> Cutter:
        prefixes, cutter = self._dictionary.prefixes(), getattr(self._local, "cutter", None)
        if cutter is None or cutter.prefixes is not prefixes:
            cutter = self._local.cutter = Cutter(self._engine, prefixes)
        return cutter

    def __getstate__(self) -> dict[str, Any]:
        words = {word: int(use) for word, use in self._dictionary.entries.copy().items()}
        tags = self._dictionary.tags.copy()
        return {"model": self._model, "rules": self._rules, "words": words, "tags": tags}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Segmenter.__init__(self, state["model"], rules=state["rules"])
        tags = state.get("tags", {})  # The first release kept none.
        for word, use in state["words"].items():
            self._dictionary.add(word, Use(use), tags.get(word))


def _not_text(value: object) -> TypeError:
    return TypeError(f"expected a str, not {type(value).__name__}")
