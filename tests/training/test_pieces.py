"""Neither the size of the pieces nor where they are kept changes what is learned."""

import random

import numpy as np
import pytest

from memm_mpi import Model, train
from memm_mpi.corpus import Segmented, shard
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.spool import Scratch
from tests.support import CHUNKS, MEMM_MPI, SAMPLE, cli, only_error, refusal, run
from tests.training.reference import make_problem

JOBS = [(SAMPLE, {"dev_fraction": 0.1}), (CHUNKS, {"task": "tag", "pairs": "observed"})]


@pytest.fixture
def small_pieces(monkeypatch):
    return lambda: monkeypatch.setattr(shard, "PIECE", 700)


@pytest.mark.parametrize("corpus, options", JOBS)
def test_small_pieces_give_the_same_objective(corpus, options, small_pieces):
    def value_and_gradient():
        problem = make_problem(corpus, threads=2, **options)
        problem.x[:] = np.random.default_rng(0).normal(0, 0.1, len(problem.x))
        return problem.evaluate(), problem.gradient

    value, gradient = value_and_gradient()
    small_pieces()
    value_in_pieces, gradient_in_pieces = value_and_gradient()
    assert value_in_pieces == pytest.approx(value, rel=1e-6)
    np.testing.assert_allclose(gradient_in_pieces, gradient, rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("corpus, options", JOBS)
def test_scratch_gives_the_same_bits_and_leaves_nothing(corpus, options, small_pieces, tmp_path):
    small_pieces()
    in_memory, on_disk = (
        train(corpus, max_iter=3, threads=2, scratch=scratch, **options)
        for scratch in (None, tmp_path)
    )
    for ours, theirs in zip(on_disk.tables, in_memory.tables, strict=True):
        assert np.array_equal(ours.weights, theirs.weights) and ours.weights.any()
    assert not list(tmp_path.iterdir())


def test_a_store_is_written_and_read_through_scratch(tmp_path):
    store, model = tmp_path / "store.h5", tmp_path / "model.h5"
    cli("featurize", SAMPLE, "--scratch", tmp_path, "-o", store)
    cli("train", store, "--scratch", tmp_path, "--max-iter", 3, "-o", model)
    expected = train(SAMPLE, max_iter=3).summary()["objective"]
    assert Model.load(model).summary()["objective"] == pytest.approx(expected, rel=1e-3)


def test_a_missing_folder_is_one_error(tmp_path):
    error = refusal("train", SAMPLE, "--scratch", tmp_path / "none", "-o", tmp_path / "m.h5")
    assert f"cannot use --scratch {tmp_path / 'none'}: No such file" in error


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.mpi)])
@pytest.mark.parametrize("room", [20_000, 130_000], ids=["for no text", "for no examples"])
def test_a_full_disk_is_one_error(ranks, room, tmp_path):
    # The limit is set only once MPI has made its own files.
    program = f"""
import resource, sys
from memm_mpi.cli import main
from memm_mpi.parallel.launch import launched_communicator
launched_communicator()
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
main()
"""
    arguments = "train", SAMPLE, "--scratch", tmp_path, "-o", tmp_path / "m.h5"
    result = run(MEMM_MPI.with_name("python"), "-c", program, *arguments, ranks=ranks, status=None)
    assert f"cannot use --scratch {tmp_path}: File too large" in only_error(result)
    assert not list(tmp_path.iterdir())


def test_sentences_are_numbered_in_the_order_of_their_parts(small_pieces):
    small_pieces()
    chance, builder = random.Random(0), shard.ShardBuilder(Segmented.join, Scratch())
    parts = [[[f"{n}.{i}" * 9] for i in range(chance.randrange(60))] for n in range(30)]
    for number, sentences in enumerate(parts):
        for some in sentences[:9], sentences[9:]:
            builder.add(number, Segmented.from_words(some))
    pieces = list(builder.finish(Communicator().allgather))
    assert len(pieces) > 10 and max(len(piece.sentences.codes) for piece in pieces) < 3 * 700
    found = [pair for text, ids in pieces for pair in zip(ids, text.sentences(), strict=True)]
    assert found == list(enumerate(sentence for part in parts for sentence in part))
