"""The errors this library raises on purpose. Each message is complete enough to show a user."""


class MemmError(Exception):
    """Something the user can put right."""


class InputError(MemmError, ValueError):
    """A corpus, text, word list, template file or setting that cannot be used."""

    @classmethod
    def at(cls, source: str, line: int, cause: str) -> "InputError":
        return cls(f"{source}, line {line}: {cause}")


class FileFormatError(MemmError):
    """A model, feature store or checkpoint that is damaged, foreign or too new."""
