import tracemalloc

import pytest

from tests.support import SAMPLE, cli


@pytest.mark.parametrize("form", ["words", "jsonl"])
@pytest.mark.parametrize("lines", [1, pytest.param(10, marks=pytest.mark.slow)])
def test_nbest_output_is_not_held_in_memory(sample_model, write, tmp_path, form, lines):
    text = "".join(SAMPLE.read_text("utf-8").split())[: 1_000 // lines]
    path, output = write(f"{text}\n" * lines), tmp_path / "cuts"

    def peak_bytes(n):
        tracemalloc.reset_peak()
        cli("segment", path, "-m", sample_model, "-o", output, "--to", form, "--nbest", n)
        return tracemalloc.get_traced_memory()[1]

    try:
        peak_bytes(2)  # Compiles the kernels.
        tracemalloc.start()
        growth = -peak_bytes(2) + peak_bytes(100)
    finally:
        tracemalloc.stop()
    assert growth < output.stat().st_size
