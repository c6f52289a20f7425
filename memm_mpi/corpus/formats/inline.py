"""Lines of characters, each with a slash and its place in the word."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.character_tags import (
    CHARACTER_TAG,
    Fields,
    follow_tags,
    is_two_tag_scheme,
    unknown_tag,
    without_spaces,
)
from memm_mpi.corpus.formats import pos
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.segmented import Segmented

# O belongs to entities, which must not pass for one-character words with parts of speech.
_TOKEN = re.compile(f".[{pos.SEPARATORS}](?:{CHARACTER_TAG.pattern}|O)")


def _fits(opening: Opening) -> bool:
    return most(all(map(_TOKEN.fullmatch, tokens)) for tokens in opening.sentences)


def _settle(opening: Opening, block: Block) -> Block:
    tokens = block.text.split()
    seconds = Counter(token[1:2] for token in tokens)
    return replace(
        block,
        separator=max(pos.SEPARATORS, key=seconds.__getitem__),
        two_tags=is_two_tag_scheme([token[2:] for token in tokens]),
    )


def _parse(block: Block) -> Segmented:
    fields = Fields(block)
    opens = np.diff(fields.line, prepend=-1) > 0
    malformed = (fields.length < 3) | (fields.codes[fields.start + 1] != ord(block.separator))
    roles = fields.roles(fields.start + 2, fields.length - 2)
    unknown = np.zeros_like(opens)
    starts, at, cause = follow_tags(roles, opens, malformed, block.two_tags, unknown)
    if at is not None:
        if malformed[at]:
            cause = f"{fields.quote(at)} is not one character, {block.separator} and a tag"
        cause = cause or unknown_tag(fields.field(at)[2:], block)
        raise block.error(int(fields.line[at]), f"{cause}; for word/POS give --format pos")
    return without_spaces(fields.codes[fields.start], starts, opens, unknown)


FORMAT = Format("inline", _fits, LINE_END, _settle, _parse, pos.FORMAT.parse_tagged)
