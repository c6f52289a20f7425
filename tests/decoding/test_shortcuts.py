"""The fast ways to a row and to a cut, against the plain ones."""

import random

import numpy as np

from memm_mpi.decoding.weights import index_weights, row_cells_of
from memm_mpi.features.padding import PAD


def test_grids_and_hashes_find_the_rows_that_a_dict_does(model):
    weights, layout = index_weights(model)
    assert {*(np.diff(weights.grids.bounds) > 0)} == {True, False}
    plan, rng, size = weights.plan, np.random.default_rng(0), 400
    for number, table in enumerate(model.tables):
        atoms = plan.atoms[plan.atom_bounds[number] : plan.atom_bounds[number + 1]]
        columns = np.zeros((plan.atoms[:, 0].max() + 1, size, 8), np.uint32)
        values = rng.choice(table.values, size)
        strangers = rng.choice([PAD, 0, 1, 14, 0x4E01, 0x10FFFF], values.shape)
        values = np.where(rng.random(values.shape) < 0.2, strangers, values)
        columns[atoms[:, 0], :, atoms[:, 1]] = values.T
        found = row_cells_of(weights, columns.reshape(len(columns), -1))[number, ::8]
        cells = dict(zip(map(tuple, table.values), layout.row_cells(number)[:-1], strict=True))
        assert found.tolist() == [cells.get(tuple(value), 0) for value in values]


def test_links_and_clusters_are_cut_as_the_lattice_cuts_them(segmenter):
    pieces = [*"中国人民，1a  \n\0\u0301\u200d\u0600\ud800👨", "www.a.cn", "a@b.c"]
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 12)))
        assert segmenter.cut(text) == segmenter.nbest(text, 1)[0][0]
