"""The `listed.` columns, from the outside lists that `--lexicon` names."""

from memm_mpi.features.text.word_columns import WordColumns


class ListedWords(WordColumns):
    list_name = "listed"


PROVIDER = ListedWords
