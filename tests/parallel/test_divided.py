"""Commands that one process could run, under a launcher."""

import gzip
import json
import os
import signal
import sys

import pytest

from memm_mpi import train
from tests.parallel.support import IS_OPEN_MPI, PROGRAMS, memm_mpi_after, ranks_of
from tests.support import CHUNKS, HELD_OUT, MEMM_MPI, cli, only_error, run, started

pytestmark = pytest.mark.mpi
slow = pytest.mark.corpora

TEXT = "".join(HELD_OUT.read_text("utf-8").replace(" ", "").splitlines(keepends=True)[:20])
RECORDS = "".join(json.dumps({"text": line}) + "\n" for line in TEXT.splitlines())
RANK = "${PMI_RANK:-$PMIX_RANK}"


def same_on_ranks(*arguments, status=0):
    alone, divided = (cli(*arguments, ranks=ranks, status=status) for ranks in (None, 2))
    assert alone.stdout and divided.stdout == alone.stdout
    said = [line for line in divided.stderr.splitlines() if line.startswith("memm-mpi")]
    assert said == alone.stderr.splitlines()
    return divided


def test_a_pool_keeps_order_reads_little_ahead_and_works_around_a_slow_rank(tmp_path):
    output = run(sys.executable, PROGRAMS / "pool_stream.py", tmp_path / "helped", ranks=3).stdout
    squares, ranks, failed_at, read = json.loads(output)
    assert squares == [number**2 for number in range(200)]
    assert ranks[:5].count(0) <= 1 and {1, 2} <= set(ranks)
    assert failed_at == 200 and read < 230


@pytest.mark.parametrize(
    "flags",
    [
        [],
        pytest.param(["--to", "jsonl", "--search"], marks=slow),
        pytest.param(["--nbest", 3, "--threads", 2], marks=slow),
    ],
)
def test_segment_writes_once_and_in_order(flags, sample_model, write):
    files = [write(f"{number}\n{TEXT}") for number in range(20)]
    files += [write(gzip.compress(TEXT.encode())), write("")]
    words = write(f"{TEXT[:5]}\n")
    dictionaries = "--user-dict", words, "--user-dict", write(""), "--force-dict"
    result = same_on_ranks("segment", "-m", sample_model, *dictionaries, *files, *flags)
    assert result.stderr.count("no words in it") == 1


def test_the_first_error_is_said_once_after_all_that_precedes_it(sample_model, write):
    files = [*[write(RECORDS)] * 9, write(RECORDS + "[]\n" + RECORDS), write(b"\xff")]
    result = same_on_ranks("segment", "-m", sample_model, "--field", "text", *files, status=1)
    lines = RECORDS.count("\n")
    assert f"{files[9]}, line {lines + 1}: not an object" in only_error(result)
    assert result.stdout.count("\n") == 10 * lines


@slow
def test_a_bulky_answer_and_a_line_too_long(sample_model, write):
    path = write(f"{TEXT[:200]}\n{'天' * 2_200}\n天气\n{'天' * 100_001}\n")
    same_on_ranks("segment", "-m", sample_model, "--nbest", 1000, path, status=1)


@slow
def test_a_folder_is_whole_up_to_its_first_bad_file(sample_model, tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in {"a": TEXT.encode(), "b.gz": b"", "c": b"\xff", "d": b"d"}.items():
        (tmp_path / "in" / name).write_bytes(data)

    def written(output, ranks):
        cli("segment", "-m", sample_model, "in", "-o", output, cwd=tmp_path, ranks=ranks, status=1)
        return {path.name: path.read_bytes() for path in (tmp_path / output).iterdir()}

    alone = written("alone", None)
    assert written("divided", 3) == alone and set(alone) == {"a", "b.gz"}


@pytest.mark.parametrize("flags", [[], pytest.param(["--nbest", 2, "--probabilities"], marks=slow)])
def test_tag_writes_once_and_in_order(flags, write, tmp_path):
    train(CHUNKS, task="tag", max_iter=3).save(model := tmp_path / "model.h5")
    ragged = write(CHUNKS.read_text("utf-8") + "\nlonely\n")
    result = same_on_ranks("tag", "-m", model, CHUNKS, CHUNKS, ragged, *flags, status=1)
    assert "columns as in other lines" in only_error(result)


def test_other_commands_run_on_rank_0():
    same_on_ranks("convert", HELD_OUT, "--to", "text")


@pytest.mark.parametrize(
    "script",
    [
        f'exec "$@" in{RANK} -o out{RANK}',
        pytest.param(f'exec "$@" <in{RANK} >out{RANK}', marks=slow),
        pytest.param(f'[ {RANK} = 0 ] || for n in 0 1; do "$@" in$n -o out$n; done', marks=slow),
    ],
)
def test_ranks_with_commands_of_their_own_run_apart(script, sample_model, tmp_path):
    texts = "今天天气很好\n", "我们去北京\n"
    for rank, text in enumerate(texts):
        (tmp_path / f"in{rank}").write_text(text, "utf-8")
    run("sh", "-c", script, "sh", MEMM_MPI, "segment", "-m", sample_model, ranks=2, cwd=tmp_path)
    for rank, text in enumerate(texts):
        assert (tmp_path / f"out{rank}").read_text("utf-8").replace(" ", "") == text


@pytest.mark.skipif(IS_OPEN_MPI, reason="these are launchers that MPICH cannot use")
@pytest.mark.parametrize("name", ["SLURM_PROCID", "PMIX_RANK", "PALS_RANKID"])
def test_a_task_that_mpi_cannot_join_runs_alone(name):
    env = {name: 1, "SLURM_STEP_NUM_TASKS": 2}
    assert cli("convert", HELD_OUT, env=env).stdout == cli("convert", HELD_OUT).stdout


@slow
def test_no_launcher_means_no_mpi(sample_model):
    command = memm_mpi_after("import sys; sys.modules['mpi4py'] = None")
    assert not run(*command, "segment", "-m", sample_model, input=TEXT).stderr


@pytest.mark.parametrize("ending", ["signal", pytest.param("closed pipe", marks=slow)])
def test_a_pipe_is_answered_at_once_and_the_job_ends_with_it(ending, sample_model, tmp_path):
    os.mkfifo(source := tmp_path / "in")
    os.mkfifo(target := tmp_path / "out")
    with (
        started(MEMM_MPI, "segment", "-m", sample_model, source, "-o", target, ranks=2) as job,
        target.open(encoding="utf-8") as answers,
        source.open("w", buffering=1, encoding="utf-8") as questions,
    ):
        questions.write("天气\n")
        assert answers.readline().replace(" ", "") == "天气\n"
        if ending == "signal":
            for rank in ranks_of(job):
                rank.send_signal(signal.SIGTERM)
        else:
            answers.close()
            questions.write("天气\n")
        assert job.wait() == (143 if ending == "signal" else 141)
        assert "Traceback" not in job.stderr.read()
