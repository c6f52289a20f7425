"""Sizes past which input is refused. Each is far above real use; docs/limits.md lists them."""

LINE_LENGTH = 10_000_000
TAGS = 256
TEMPLATES = 256
TEMPLATE_OFFSET = 15
TEMPLATE_WIDTH = 16
NBEST = 1_000
NBEST_CHARACTERS = 100_000_000
SOFT_WORD_LENGTH = 32
FORCED_WORD_LENGTH = 1_000
GAZETTEER_ENTRY_LENGTH = 64
DELIMITER_LENGTH = 32
SPOTS = 10_000
THREADS = 1_024
CELLS_ON_A_RANK = 2**32 - 1
WEIGHT = 10**12
AMOUNT = 10**12
FILE_EXPANSION = 32  # How many times its file's size an array may claim to be.
