"""Reading corpora, texts and word lists as users have them: see docs/input-formats.md."""

from memm_mpi.corpus.attributed import Attributed
from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats import FORMATS, parse_attributed, parse_segmented, parse_tagged
from memm_mpi.corpus.reader import CorpusReader, read_segmented, read_tagged
from memm_mpi.corpus.rows import read_token_rows
from memm_mpi.corpus.schemes import is_chunk_tags, legal_transitions, split_tag
from memm_mpi.corpus.segmented import BMES, B, E, M, S, Segmented
from memm_mpi.corpus.tagged import Tagged
from memm_mpi.corpus.text import Source, name_of, read_lines, read_text
from memm_mpi.corpus.word_lists import Entry, read_word_list
from memm_mpi.corpus.writing import join_words, render

__all__ = [
    "BMES",
    "FORMATS",
    "Attributed",
    "B",
    "Block",
    "CorpusReader",
    "E",
    "Entry",
    "M",
    "S",
    "Segmented",
    "Source",
    "Tagged",
    "is_chunk_tags",
    "join_words",
    "legal_transitions",
    "name_of",
    "parse_attributed",
    "parse_segmented",
    "parse_tagged",
    "read_lines",
    "read_segmented",
    "read_tagged",
    "read_text",
    "read_token_rows",
    "read_word_list",
    "render",
    "split_tag",
]
