import signal
import tracemalloc

import pytest

from memm_mpi.cli.segment import segment
from tests.support import SAMPLE


@pytest.mark.parametrize("form", ["words", "jsonl"])
@pytest.mark.parametrize("lines", [1, 10])
def test_nbest_output_is_not_held_in_memory(sample_model, write, tmp_path, form, lines):
    text = "".join(SAMPLE.read_text("utf-8").split())[: 4_000 // lines]
    path, output = write(f"{text}\n" * lines), tmp_path / "cuts"

    def peak_bytes(n):
        tracemalloc.reset_peak()
        arguments = [path, "-m", sample_model, "-o", output, "--to", form, "--nbest", n]
        segment.main([*map(str, arguments)], standalone_mode=False)
        return tracemalloc.get_traced_memory()[1]

    on_broken_pipe = signal.getsignal(signal.SIGPIPE)
    try:
        peak_bytes(2)  # Compiles the kernels.
        tracemalloc.start()
        growth = -peak_bytes(2) + peak_bytes(100)
    finally:
        tracemalloc.stop()
        signal.signal(signal.SIGPIPE, on_broken_pipe)
    assert growth < output.stat().st_size
