"""After any signal a file is the old one or the whole new one, and the signal is not lost."""

import os
import random
import signal
import threading
import time
from contextlib import contextmanager
from itertools import count

import h5py
import numpy as np
import pytest

from memm_mpi import Model, train
from memm_mpi.atomic import replacing
from memm_mpi.cli.output import open_output
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.signals import signals_held
from memm_mpi.storage import hdf5
from memm_mpi.training.job import Job

CORPUS = [["湖水", "很", "清"], ["天", "很", "蓝"]]
OLD = b""  # A checkpoint may replace an empty file.


class Stop(BaseException):
    pass


@contextmanager
def stopping_at(number):
    def stop(*_):
        raise Stop

    before = signal.signal(number, stop)
    try:
        yield
    finally:
        signal.signal(number, before)


def arrays_in(path):
    """All but the header, which has timings."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: (
                found.update({name: item[...].tobytes()})
                if isinstance(item, h5py.Dataset) and name != "header"
                else None
            )
        )
    return found


def write_text(path):
    with open_output(str(path)) as stream:
        for number in range(20_000):
            stream.write(f"{number}\n")


def write_bytes(path):
    with replacing(path) as temporary:
        temporary.write_bytes(bytes(range(256)) * 4096)


@pytest.fixture(scope="module")
def savers():
    model, options = train(CORPUS, templates="classic"), {"templates": "classic", "threads": 1}
    return {
        "model": model.save,
        "store": lambda path: Job(Settings(**options), Communicator()).featurize(CORPUS, path),
        "checkpoint": lambda path: train(CORPUS, checkpoint=path, max_iter=2, **options),
    }


@pytest.mark.parametrize("kind", ["model", "store", "checkpoint"])
def test_a_signal_at_every_write(kind, savers, tmp_path, monkeypatch):
    path, write = tmp_path / "file.h5", hdf5._TemporaryFile.write
    savers[kind](path)
    whole = arrays_in(path)
    for moment in count():
        writes = count()

        def signalling(self, data, moment=moment, writes=writes):
            if next(writes) == moment:
                signal.raise_signal(signal.SIGINT)
            return write(self, data)

        path.write_bytes(OLD)
        monkeypatch.setattr(hdf5._TemporaryFile, "write", signalling)
        try:
            with stopping_at(signal.SIGINT):
                savers[kind](path)
        except Stop:
            assert arrays_in(path) == whole and list(tmp_path.iterdir()) == [path]
        else:
            assert moment == next(writes) > 20, "the signal was lost"
            break


@pytest.mark.parametrize("kind", ["model", "store", "checkpoint", "text", "bytes"])
def test_real_signals_at_random_moments(kind, savers, tmp_path):
    save = (savers | {"text": write_text, "bytes": write_bytes})[kind]
    contents = arrays_in if kind in savers else lambda path: path.read_bytes()
    path, chance = tmp_path / "file", random.Random(0)
    save(path)
    start = time.perf_counter()
    save(path)
    duration, whole = time.perf_counter() - start, contents(path)
    for _ in range(40):
        number = chance.choice([signal.SIGINT, signal.SIGTERM])
        sender = threading.Timer(chance.uniform(0, duration), os.kill, [os.getpid(), number])
        path.write_bytes(OLD)
        with stopping_at(number), pytest.raises(Stop):
            with signals_held():
                sender.start()
            save(path)
            for _ in range(3000):  # To the end only if the signal was lost.
                time.sleep(0.01)
        sender.join()
        assert path.read_bytes() == OLD or contents(path) == whole


def test_held_signals_arrive_in_order_and_leave_the_handlers_as_they_were():
    seen, numbers = [], [signal.SIGTERM, signal.SIGINT]

    def note(number, _):
        seen.append(number)

    before = [signal.signal(number, note) for number in numbers]
    with signals_held():
        for number in numbers:
            signal.raise_signal(number)
        assert not seen
    assert list(map(signal.signal, numbers, before)) == [note, note]
    assert seen == numbers


def test_a_model_loads_while_h5py_has_it_open(sample_model):
    with h5py.File(sample_model) as file:
        weights = Model.load(sample_model).tables[0].weights
        assert np.array_equal(weights, file["tables/0/weights"][...].ravel())
