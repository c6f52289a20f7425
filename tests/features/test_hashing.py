import numpy as np
import pytest

from memm_mpi.features.hashing import Numbering, distinct, keys_of, locate


@pytest.mark.parametrize(("size", "kinds"), [(0, 1), (1, 1), (1000, 10), (300_000, 10**6)])
def test_distinct_agrees_with_numpy(size, kinds):
    generator = np.random.default_rng(0)
    values, wanted = (
        generator.integers(0, kinds, (size, 1), np.uint32),
        generator.random(size) < 0.9,
    )
    found = distinct(keys_of(values), wanted)
    expected, counts = np.unique(values[wanted], return_counts=True)
    order = np.argsort(values[found.firsts, 0])
    assert np.array_equal(values[found.firsts[order], 0], expected)
    assert np.array_equal(found.counts[order], counts)
    assert np.array_equal(values[found.firsts[found.numbers[wanted] - 1]], values[wanted])
    assert not found.numbers[~wanted].any()


def test_neighbouring_values_get_different_keys():
    values = np.indices((100, 100, 100), np.uint32).reshape(3, -1).T + np.uint32(0x4E00)
    assert len(np.unique(keys_of(values))) == len(values)


def test_locate_tells_present_from_absent():
    among, keys = np.array([7, 0, 2**63], np.uint64), np.array([2**63, 5, 0, 7], np.uint64)
    assert locate(keys, among).tolist() == [2, -1, 1, 0]


def test_numbering_carries_on_from_batch_to_batch():
    chance, numbering, expected = np.random.default_rng(0), Numbering(room=1), {}
    batches = [chance.integers(0, 5000, (size, 1), np.uint32) for size in (3, 0, 900, 1, 20_000)]
    for batch in batches:
        numbers, known = np.empty(len(batch), np.uint32), len(expected)
        firsts = numbering.add(keys_of(batch), np.ones(len(batch), bool), numbers)
        values = batch[:, 0].tolist()
        assert numbers.tolist() == [expected.setdefault(v, len(expected) + 1) for v in values]
        assert batch[firsts, 0].tolist() == list(expected)[known:]
    assert np.array_equal(numbering.counts, np.bincount(np.concatenate(batches)[:, 0])[[*expected]])
