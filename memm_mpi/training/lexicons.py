"""The outside word lists of `--lexicon`, and the templates that read them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memm_mpi.corpus import Source, name_of, read_word_list
from memm_mpi.errors import InputError
from memm_mpi.features.columns import Columns
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.templates import Template, TemplateSet
from memm_mpi.features.text.listed_words import ListedWords
from memm_mpi.tasks import Task

_log = logging.getLogger(__name__)


def read_lexicons(sources: Sequence[Source], earlier: WordList) -> WordList:
    """Pool word lists. A word with no frequency counts once; frequency 0 leaves it out."""
    counts = dict(zip(earlier.words, earlier.counts.tolist(), strict=True))
    for source in sources:
        every_entry = list(read_word_list(source))
        entries = [entry for entry in every_entry if entry.frequency != 0]
        if left_out := len(every_entry) - len(entries):
            _log.info("%s: words left out for a frequency of 0: %d.", name_of(source), left_out)
        if not entries:
            raise InputError(f"{name_of(source)}: no words in it")
        for entry in entries:
            counts[entry.word] = max(counts.get(entry.word, 0), entry.frequency or 1)
    words = sorted(counts)
    return WordList(words, np.array([counts[word] for word in words], np.int64))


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
