"""Traditional Chinese as Simplified, a character at a time. Only training needs OpenCC."""

from memm_mpi.errors import MemmError
from memm_mpi.features.characters import CLASSES, class_table
from memm_mpi.features.folding import Folding

# OpenCC converts these, but Simplified text has its own use for them, as in 乾隆 and 哪吒.
_ALSO_SIMPLIFIED = "乾吒薹袷"
# The quotation marks and small punctuation of Hong Kong and Taiwan.
_PUNCTUATION = dict(zip("「」『』﹐﹑﹔﹕﹖﹗﹙﹚", "“”‘’,、;:?!()", strict=True))


def traditional_folding() -> Folding:
    try:
        from opencc import OpenCC
    except ImportError:
        raise MemmError(
            "--fold-traditional needs OpenCC: pip install 'memm-mpi[chinese]'"
        ) from None
    (codes,) = (class_table() == CLASSES.index("han")).nonzero()
    han = [char for char in map(chr, codes.tolist()) if char not in _ALSO_SIMPLIFIED]
    # Each has a line to itself, so that no phrase matches. `hk2s` is `t2s` with more variants.
    converted = OpenCC("hk2s").convert("\n".join(han)).split("\n")
    pairs = {old: new for old, new in zip(han, converted, strict=True) if old != new}
    # A few lead on to a third character, and folding twice must change nothing.
    pairs = {old: pairs.get(new, new) for old, new in pairs.items()} | _PUNCTUATION
    return Folding("".join(pairs), "".join(pairs.values()))
