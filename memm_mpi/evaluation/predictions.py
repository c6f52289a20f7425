"""Scoring a file of predictions against a gold file."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple
from unicodedata import normalize

from memm_mpi.corpus import CorpusReader, Source, name_of, parse_segmented, parse_tagged
from memm_mpi.corpus.tagged_words import TaggedWords, parse_tagged_words
from memm_mpi.errors import InputError
from memm_mpi.evaluation.alignment import align, recut
from memm_mpi.evaluation.tags import NO_TAG, TagScorer
from memm_mpi.evaluation.words import WordScorer

# Twin files may differ in this many sentences, or this fraction of them if that is more.
_FEW_SENTENCES, _SMALL_SHARE = 3, 0.2


class _Sentence(NamedTuple):
    line: int
    text: Sequence[str]  # characters, or tokens
    answer: list[str]  # words, or tags


_Pair = tuple[_Sentence, _Sentence]


def score_prediction(
    gold: Source,
    predicted: Source,
    scorer: WordScorer,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    predicted_encoding: str | None = None,
) -> list[str]:
    """Feed `scorer` from two segmented files, and return a note on each line whose text differs.

    `format` is the gold file's. Where the texts differ, the predicted cuts are laid on its text.
    """
    pairs, notes = _read_pairs(gold, predicted, False, format, encoding, predicted_encoding)
    for differs, run in groupby(pairs, _differs):
        # Neighbours that differ are scored as one, since a character may have moved between them.
        for group in [list(run)] if differs else ([pair] for pair in run):
            gold_words, words = map(_joined, zip(*group, strict=True))
            scorer.add(gold_words, _laid_on("".join(gold_words), words) if differs else words)
    return notes


def _joined(sentences: Sequence[_Sentence]) -> list[str]:
    answers = [sentence.answer for sentence in sentences]
    tagged = [answer for answer in answers if isinstance(answer, TaggedWords)]
    if len(tagged) < len(answers):
        return [word for answer in answers for word in answer]
    return TaggedWords(pair for each in tagged for pair in zip(each, each.tags, strict=True))


def _laid_on(text: str, words: list[str]) -> list[str]:
    """Each piece of `text` has the tag, if any, that `words` give to its first character."""
    pieces = recut(text, words)
    if not isinstance(words, TaggedWords):
        return pieces
    tags = [tag for word, tag in zip(words, words.tags, strict=True) for _ in word]
    tag_at = {at: tags[own] for own, at in align(text, "".join(words)).items()}
    starts = accumulate(map(len, pieces), initial=0)
    return TaggedWords(zip(pieces, (tag_at.get(at, NO_TAG) for at in starts), strict=False))


def score_tag_prediction(
    gold: Source,
    predicted: Source,
    scorer: TagScorer,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    predicted_encoding: str | None = None,
) -> list[str]:
    """The same for tagged files. A gold token that the prediction lacks is a miss."""
    pairs, notes = _read_pairs(gold, predicted, True, format, encoding, predicted_encoding)
    for truth, guess in pairs:
        tags = [NO_TAG] * len(truth.answer)
        for position, gold_position in align(truth.text, guess.text).items():
            tags[gold_position] = guess.answer[position]
        scorer.add(truth.answer, tags, truth.text)
    return notes


def refuse_sharing_standard_input(gold: Source, predicted: Source) -> None:
    if gold == predicted == "-":
        raise InputError("the gold text and the prediction cannot both come from standard input")


def _read_pairs(
    gold: Source,
    predicted: Source,
    needs_tags: bool,
    format: str | None,
    encoding: str,
    predicted_encoding: str | None,
) -> tuple[list[_Pair], list[str]]:
    gold_name, name = name_of(gold), name_of(predicted)
    refuse_sharing_standard_input(gold, predicted)
    # A prediction is rarely in the gold file's format unless that is the one taggers write.
    own_format = format if format == ("columns" if needs_tags else "words") else None
    truths = list(
        _sentences(CorpusReader([gold], needs_tags=needs_tags, format=format, encoding=encoding))
    )
    own_encoding = predicted_encoding or encoding
    reader = CorpusReader(
        [predicted],
        needs_tags=needs_tags,
        format=own_format,
        encoding=own_encoding,
        allow_raw_text=True,
    )
    guesses = list(_sentences(reader))
    pairs = list(zip(truths, guesses, strict=False))
    notes = [
        f"{name}, line {guess.line}: text differs from {gold_name}, line {truth.line}"
        for truth, guess in filter(_differs, pairs)
    ]
    first = f" (first at {notes[0]})" if notes else ""
    if len(truths) != len(guesses):
        raise InputError(
            f"{name} has {len(guesses):,} sentences but {gold_name} has {len(truths):,}{first}"
        )
    if len(notes) > max(_FEW_SENTENCES, _SMALL_SHARE * len(pairs)) or (
        len(notes) == len(pairs) and _folded_text(truths) != _folded_text(guesses)
    ):
        raise InputError(
            f"{name} is not a prediction for {gold_name}: "
            f"{len(notes):,} of {len(pairs):,} sentences differ{first}"
        )
    return pairs, notes


def _sentences(reader: CorpusReader) -> Iterator[_Sentence]:
    # The smallest blocks hold one sentence each, which gives every sentence its line number.
    for block in reader.blocks(lambda: 1):
        if not reader.needs_tags:
            for words in parse_tagged_words(block) or parse_segmented(block).sentences():
                yield _Sentence(block.first_line, "".join(words), words)
        elif (part := parse_tagged(block)).tags:
            yield _Sentence(block.first_line, part.columns[0], part.tags)


def _differs(pair: _Pair) -> bool:
    return pair[0].text != pair[1].text


def _folded_text(sentences: list[_Sentence]) -> str:
    return normalize("NFKC", "".join("".join(sentence.text) for sentence in sentences))
