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


class Interrupted(MemmError):
    """Training stopped at a signal, with its checkpoint saved."""


class Diverged(MemmError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "training diverged: the objective or its gradient is no longer a finite number."
            " Lower the templates' margin, or raise --l2"
        )


def describe_failure(error: BaseException) -> str:
    """One line for any exception, even one that nobody planned for."""
    if isinstance(error, MemmError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    return f"{type(error).__name__}: {error}"
