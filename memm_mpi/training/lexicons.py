"""The outside word lists of `--lexicon`, and the templates that read them."""

import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memm_mpi import limits
from memm_mpi.corpus import Source, name_of, read_word_list
from memm_mpi.corpus.entries import Entry
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.errors import InputError
from memm_mpi.features.columns import Columns
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.templates import Template, TemplateSet
from memm_mpi.features.text.listed_words import ListedWords
from memm_mpi.tasks import Task

_WORD_AND_TYPE = re.compile(r"(.+?)[\s,;|，/]+([^\s,;|，/]+)")
_SEPARATOR = re.compile(r"[\s,;|，/]")
_log = logging.getLogger(__name__)


def read_lexicons(
    sources: Sequence[Source], earlier: WordList, task: Task, labels: LabelSet
) -> WordList:
    """Pool word lists. A word with no frequency counts once; frequency 0 leaves it out."""
    counts = dict(zip(earlier.words, earlier.counts.tolist(), strict=True))
    types = defaultdict(set, zip(earlier.words, map(_as_set, earlier.types), strict=False))
    for source in sources:
        entries = _read_entries(source)
        for entry in (
            _for_gazetteer(entries, name_of(source), labels) if task.needs_tags else entries
        ):
            counts[entry.word] = max(counts.get(entry.word, 0), entry.frequency or 1)
            if task.needs_tags and entry.tag:
                types[entry.word].add(entry.tag)
    words = sorted(counts)
    typed = [" ".join(sorted(types.get(word, ()))) for word in words] if task.needs_tags else []
    return WordList(words, np.array([counts[word] for word in words], np.int64), typed)


def _as_set(types: str) -> set[str]:
    return set(types.split())


def _read_entries(source: Source) -> list[Entry]:
    every_entry = list(read_word_list(source))
    entries = [entry for entry in every_entry if entry.frequency != 0]
    if left_out := len(every_entry) - len(entries):
        _log.info("%s: words left out for a frequency of 0: %d.", name_of(source), left_out)
    if not entries:
        raise InputError(f"{name_of(source)}: no words in it")
    return entries


def _for_gazetteer(entries: list[Entry], name: str, labels: LabelSet) -> list[Entry]:
    """A word list knows only the usual tags, so `董事长 TITLE` is parted here, by the corpus's."""
    own_types = {*labels.names, *labels.types}

    def typed(entry: Entry) -> Entry:
        parts = _WORD_AND_TYPE.fullmatch(entry.word[: 2 * limits.GAZETTEER_ENTRY_LENGTH])
        if entry.tag or not parts or parts[2] not in own_types:
            return entry
        return entry._replace(word=parts[1], tag=parts[2])

    def opens_with_type(entry: Entry) -> bool:
        first, *rest = _SEPARATOR.split(entry.word, maxsplit=1)
        return first in own_types and bool(rest or entry.tag) and entry.tag not in own_types

    entries = [typed(entry) for entry in entries]
    if all(map(opens_with_type, entries)):
        cause = "every line starts with a type. Put the entry first, and its type after it"
        raise InputError.at(name, entries[0].line, cause)
    if len(tags := {entry.tag for entry in entries if entry.tag}) > limits.TAGS:
        cause = f"{len(tags):,} types and the limit is {limits.TAGS}"
        raise InputError(f"{name} has {cause}. Is the field after each entry its type?")
    longest = limits.GAZETTEER_ENTRY_LENGTH
    if long := [entry for entry in entries if len(entry.word) > longest]:
        cause = f"entries of over {longest} characters are skipped ({len(long):,} in all)"
        warnings.warn(f"{name}, line {long[0].line}: {cause}", stacklevel=2)
    return [entry for entry in entries if len(entry.word) <= longest]


def fit_to_lexicon(templates: TemplateSet, task: Task, columns: Columns) -> TemplateSet:
    """Drop the templates for outside lists if there is none. Add the default's if they lack any."""
    plain = tuple(each for each in templates.templates if not _reads_lexicon(each))
    if not columns.listed.words:
        if not plain:
            raise InputError("every template reads an outside word list: give --lexicon")
        return replace(templates, templates=plain)
    if plain != templates.templates:
        return templates
    added = filter(_reads_lexicon, task.default_templates(columns).templates)
    return replace(templates, templates=(*plain, *added))


def _reads_lexicon(template: Template) -> bool:
    return any(atom.column in ListedWords.names for atom in template.atoms)
