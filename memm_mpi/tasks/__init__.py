"""The kinds of job. Each is a module with a `TASK`, and is named in the registry."""

from importlib import import_module

from memm_mpi import registry
from memm_mpi.tasks.task import Task

TASKS: dict[str, Task] = {name: import_module(f"{__name__}.{name}").TASK for name in registry.TASKS}

__all__ = ["TASKS", "Task"]
