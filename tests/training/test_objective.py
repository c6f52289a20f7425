import random
from itertools import product

import numpy as np
import pytest

from tests.support import OWN_KERNELS
from tests.training.reference import make_problem, objective, weight_names

TEMPLATES = "margin = 0.5\nc0[-1]\nc0[0] penalty=0.25\nc0[2]\nc1[-1,0]\nc1[0,1]\nc0[0] c1[1]\n"
MODEL_TYPES = "factored", "memm", "crf"
# By tag count, model type and pairs. Other tests compile the kernels for the first list anyway.
COMMON_KINDS = [
    *product([4], MODEL_TYPES, ["all"]),
    *product([12], MODEL_TYPES, ["observed"]),
    *product([3, 5], ["crf"], ["all"]),
    (9, "crf", "observed"),
]
KINDS = [*product([2, 3, 5, 9], MODEL_TYPES, ["all", "observed"]), (19, "crf", "observed")]
RARE_KINDS = [pytest.param(*kind, marks=OWN_KERNELS) for kind in KINDS if kind not in COMMON_KINDS]
# Of the sentences, by tag count. They are short, since every path is written out.
LENGTHS = {9: (1, 3, 2, 2, 3, 2), 12: (1, 3, *[2] * 5), 19: (1, *[2] * 9)}


@pytest.mark.parametrize("tag_count, model_type, pairs", [*COMMON_KINDS, *RARE_KINDS])
def test_value_and_gradient_match_the_formula(tmp_path, tag_count, model_type, pairs):
    chance = random.Random(0)
    lengths = LENGTHS.get(tag_count, (1, 3, 2, 4, 3))
    tags = [f"T{i % tag_count}" for i in range(sum(lengths))]
    chance.shuffle(tags)
    sentences = [
        [(chance.choice("abc"), chance.choice("xy"), tags.pop()) for _ in range(length)]
        for length in lengths
    ]
    (tmp_path / "templates").write_text(TEMPLATES)
    options = {"task": "tag", "model_type": model_type, "pairs": pairs, "threads": 2}
    problem = make_problem(sentences, templates=tmp_path / "templates", l2=0.7, **options)
    names, schema = weight_names(problem), problem.schema
    assert len(schema.tags) == tag_count
    generator = np.random.default_rng(0)
    problem.x[:] = generator.normal(0, 0.5, len(names))
    x = problem.x.astype(np.float64)

    def truth(point):
        weights, templates = dict(zip(names, point, strict=True)), schema.templates.templates
        return objective(weights, sentences, templates, schema.tags, model_type, 0.7, 0.5)

    assert problem.evaluate() == pytest.approx(truth(x), rel=1e-6)
    for direction in generator.normal(0, 1, (4, len(x))):
        slope = (truth(x + 1e-5 * direction) - truth(x - 1e-5 * direction)) / 2e-5
        assert problem.gradient @ direction == pytest.approx(slope, abs=1e-4)


def test_observed_pairs_are_exactly_those_in_the_corpus(tmp_path):
    (tmp_path / "templates").write_text("c0[0]\nc0[1]\n")
    sentences = [[("a", "P"), ("b", "Q")], [("a", "Q")]]
    options = {"task": "tag", "pairs": "observed", "templates": tmp_path / "templates"}
    names = weight_names(make_problem(sentences, l2=1, **options))
    assert sorted((template.name, str(value[0]), tag) for template, value, tag in names) == [
        ("c0[0]", "a", "P"),
        ("c0[0]", "a", "Q"),
        ("c0[0]", "b", "Q"),
        ("c0[1]", "None", "Q"),
        ("c0[1]", "b", "P"),
    ]


def test_a_very_common_feature_keeps_its_digits(tmp_path):
    """Summed naively in float32, two million like terms would be wrong in the second digit."""
    (tmp_path / "templates").write_text("bias[0]\n")
    problem = make_problem([["一"] * 1000] * 2000, templates=tmp_path / "templates", l2=0)
    problem.x[:] = [0.1, 0.2, 0.3, 0.4]
    p = np.exp(problem.x.astype(np.float64))
    p /= p.sum()
    assert problem.evaluate() == pytest.approx(-2e6 * np.log(p[3]), rel=1e-6)
    np.testing.assert_allclose(problem.gradient, 2e6 * (p - [0, 0, 0, 1]), rtol=5e-4)
