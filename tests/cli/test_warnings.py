"""A command line that is allowed, but is probably not what was meant."""

import pytest

from tests.support import cli


def warnings_of(*arguments, **options):
    lines = cli(*arguments, **options).stderr.splitlines()
    return [line for line in lines if line.startswith("memm-mpi: warning:")]


def test_fine_tuning_on_the_sample_warns(sample_model, tmp_path):
    (warning,) = warnings_of("train", "--init", sample_model, "--max-iter", 1, cwd=tmp_path)
    assert "fine-tuned on the bundled toy sample" in warning


@pytest.mark.parametrize(
    "command, flag",
    [
        ("segment -m A --model=B", "-m/--model"),
        ("tag -mA -mB", "-m/--model"),
        ("train missing --dev A --dev B", "--dev"),
        ("inspect missing --explain A --explain B", "--explain"),
    ],
)
def test_a_repeated_flag_warns_and_names_the_value_used(command, flag, tmp_path):
    assert warnings_of(*command.split(), status=1, cwd=tmp_path) == [
        f"memm-mpi: warning: {flag} takes one value but was given 2 times. Only the last is used: B"
    ]


@pytest.mark.parametrize(
    "command",
    [
        "segment -m A --user-dict B --user-dict C --force-dict --force-dict",
        "segment -m A --delimiter -m",
    ],
)
def test_other_repeats_do_not(command, tmp_path):
    assert not warnings_of(*command.split(), status=1, cwd=tmp_path)
