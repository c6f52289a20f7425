"""HDF5 itself checks the chunks and checksums that we write past it."""

import h5py
import numpy as np
import pytest

from memm_mpi.storage import hdf5

NOISE = np.random.default_rng(0).integers(0, 256, 1_400_004, np.uint8)
ARRAYS = {
    "one byte": NOISE[:1],
    "odd chunks": NOISE[:1_100_001],
    "zeros": np.zeros(1000, np.uint8),
    "ones, whose sums are multiples of the modulus": np.full(1 << 19, 255, np.uint8),
    "a short last chunk": NOISE.view(np.uint32),
    "rows": NOISE[:1_400_000].view(np.uint32).reshape(-1, 5, 4),
    "no rows": np.zeros((0, 3), np.float32),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_pieces_of_any_size_give_the_chunks_that_hdf5_would(name, tmp_path):
    array = ARRAYS[name]
    with hdf5.writing(tmp_path / "file.h5", "model", {}) as file:
        hdf5.create(file, "theirs", array.shape, array.dtype)[...] = array
        appender = hdf5.Appender(file, "ours", array.shape, array.dtype)
        for piece in np.split(array.reshape(-1), [0, 7, 7, 200_001]):
            appender.append(piece)
    with h5py.File(tmp_path / "file.h5") as file:
        ours, theirs = file["ours"], file["theirs"]
        np.testing.assert_array_equal(ours[...], array)
        for chunk in ours.iter_chunks() if array.size else ():
            corner = tuple(axis.start for axis in chunk)
            assert ours.id.read_direct_chunk(corner) == theirs.id.read_direct_chunk(corner)
