"""The parts that can be added. Each name is that of a module, in the package named above it.

They are listed here, apart from their code, so that `--help` need not import any.
"""

# memm_mpi.corpus.formats. A file is in the first format that fits it.
FORMATS = ("partial", "conllu", "columns", "inline", "pos", "delimited", "words", "crfsuite")

# memm_mpi.features.text: the providers of columns for segmentation.
TEXT_COLUMNS = ("characters", "known_words", "listed_words")

# memm_mpi.training.objective.losses
MODEL_TYPES = ("factored", "memm", "crf")

# memm_mpi.tasks
TASKS = ("segment", "tag", "attributes")
