"""Compiling ahead of time every kernel that segmenting with a model can need."""

from memm_mpi import limits
from memm_mpi.decoding.decoders import TextDecoder
from memm_mpi.inspection.explanation import explain
from memm_mpi.model import Model

_SENTENCE = "市政府昨天宣布明年将新建两条地铁线路" * 4
_TEXTS = _SENTENCE, f"{_SENTENCE} 3.5% https://example.com/a 👨‍👩‍👧 e\u0301"


def compile_decoding(model: Model) -> None:
    """Kernels compile when first called, so this takes every route from text to tokens."""
    segmenter = TextDecoder(model)
    _decode_every_way(segmenter)
    for length in range(2, limits.SOFT_WORD_LENGTH + 1):
        segmenter.add_word(_SENTENCE[:length])
        _decode_every_way(segmenter)
    segmenter.add_word("地铁线路", force=True)
    segmenter.del_word("昨天")
    _decode_every_way(segmenter)
    list(explain(model, _SENTENCE))
    if model.tagger:
        for text in _TEXTS:
            segmenter.tag(text)
        segmenter.add_word("地铁线路", tag="n", force=True)
        segmenter.tag(_SENTENCE)


def _decode_every_way(segmenter: TextDecoder) -> None:
    for text in _TEXTS:
        segmenter.cut(text)
        segmenter.cut_lines(text + "\n", " ")
        segmenter.cut_for_search(text)
        segmenter.probabilities(text)
        segmenter.nbest(text, 3)
