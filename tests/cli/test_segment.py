import json
import random
import select
import signal
import subprocess

import pytest

from memm_mpi import Segmenter, limits
from tests.parallel.support import memm_mpi_after
from tests.support import HELD_OUT, MEMM_MPI, TIME_OUT, cli, environment, launched, refusal, started

RAW = HELD_OUT.read_text("utf-8").replace(" ", "")


@pytest.fixture
def command(sample_model):
    return "segment", "-m", sample_model


@pytest.fixture
def segmenter(sample_model):
    return Segmenter.load(sample_model)


@pytest.fixture
def process(command):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    arguments = launched(None, MEMM_MPI, *command)
    with subprocess.Popen(arguments, env=environment(), bufsize=0, **pipes) as process:
        yield process
        process.kill()


@pytest.mark.parametrize(
    "threads, delimiter", [(1, "  "), (3, "／" * limits.DELIMITER_LENGTH), (2, "")]
)
def test_bulk_output_agrees_with_the_general_path(command, segmenter, threads, delimiter):
    rng, pieces = random.Random(5), [*RAW.split()[:20], *" \t\u3000\u2028a1.🇨🇳\u0301", "a@b.org"]
    lines = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(700)]
    lines.insert(300, "".join(RAW.split()) * 12)
    flags = "--threads", threads, "--delimiter", delimiter
    found = cli(*command, *flags, input="\n".join(lines)).stdout.split("\n")
    cuts = (segmenter.nbest(line, 1)[0][0] for line in lines)
    assert found == [*(delimiter.join(filter(str.strip, words)) for words in cuts), ""]


def test_files_encodings_and_locales(command, tmp_path):
    (text := tmp_path / "文.txt").write_bytes("今天天气很好\r\n\r\n好".encode("gbk"))
    hostile = {
        "LC_ALL": "C",
        "PYTHONUTF8": 0,
        "PYTHONCOERCECLOCALE": 0,
        "PYTHONIOENCODING": "ascii",
    }
    expected = "今天  天气  很  好\n\n好\n"
    assert cli(*command, text, text, "--encoding", "gbk", env=hostile).stdout == expected * 2
    cli(*command, text, "--encoding", "gbk", "-o", text, env=hostile)
    assert text.read_bytes() == expected.encode()


def test_jsonl_is_lossless(command, segmenter):
    lines = ['说"好\\ \t今天\u2028天\0气\x85\x1b', "", "𠮷家 "]
    output = cli(*command, "--to", "jsonl", "--nbest", 2, input="\n".join(lines)).stdout
    for line, answer in zip(lines, map(json.loads, output.splitlines()), strict=True):
        tokens = answer["tokens"]
        assert [(t["word"], t["start"], t["end"]) for t in tokens] == segmenter.tokenize(line)
        found = [token["probability"] for token in tokens]
        assert found == pytest.approx(segmenter.probabilities(line), abs=1e-6)
        assert [tuple(each.values()) for each in answer["nbest"]] == segmenter.nbest(line, 2)


def test_nbest_lines(command):
    pair, single, end = cli(*command, "--nbest", 3, input="天气\n好\n").stdout.split("\n\n")
    (p, first), (q, second) = (line.split("\t") for line in pair.split("\n"))
    assert (first, second, single, end) == ("天气", "天  气", "1\t好", "")
    assert float(p) + float(q) == pytest.approx(1, abs=1e-5)


def test_dictionaries_and_rules(command, tmp_path):
    (words := tmp_path / "words.txt").write_text("气很\nBlue Fern\tnz\n", "utf-8")
    forced = cli(*command, "--user-dict", words, "--force-dict", input="天气很Blue Fern\n")
    assert (forced.stdout, forced.stderr) == ("天  气很  Blue Fern\n", "")
    soft = cli(*command, "--user-dict", words, "--rules", "none", "--nbest", 9, input="ab\n")
    assert soft.stderr.startswith(f"memm-mpi: warning: {words}, line 2: 'Blue Fern' has no effect")
    assert "\ta  b\n" in soft.stdout


def test_a_pipe_is_answered_line_by_line(process):
    for line, answer in ("好 a\n", "好  a\n"), ("\r", "\n"), ("好\r\n", "好\n"):
        process.stdin.write(line.encode())
        assert select.select([process.stdout], [], [], TIME_OUT)[0]
        assert process.stdout.readline().decode() == answer


def test_a_closed_pipe_ends_it_quietly(process):
    process.stdout.close()
    process.stdin.write(RAW.encode())
    assert process.wait(TIME_OUT) == -signal.SIGPIPE and process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("copies", [1, 200], ids=["idle", "unread"])
def test_a_signal_ends_it_while_it_waits_on_a_pipe(number, copies, command, write):
    # Background jobs start with SIGINT ignored.
    program = memm_mpi_after("import signal; signal.signal(2, signal.default_int_handler)")
    with started(*program, *command, write(RAW * copies), "-") as process:
        assert process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == 128 + number


def test_a_failed_write_is_reported_before_the_input_ends(command):
    with started(MEMM_MPI, *command, "-o", "/dev/full") as process:
        process.stdin.write("好\n")
        process.stdin.flush()
        assert process.wait(TIME_OUT) == 1 and "No space left" in process.stderr.read()


@pytest.mark.parametrize(
    "flags, size, cause",
    [
        (["--nbest", limits.NBEST + 1], 0, "from 1 to 1,000"),
        (["--nbest", limits.NBEST], 100_001, "<stdin>, line 2: with --nbest 1000"),
        ([], limits.LINE_LENGTH + 1, "<stdin>, line 2: longer than the limit"),
        (["--delimiter", "-" * (limits.DELIMITER_LENGTH + 1)], 0, "at most 32"),
        (["--force-dict"], 0, "needs --user-dict"),
    ],
)
def test_refusals(command, flags, size, cause):
    assert cause in refusal(*command, *flags, input="好\n" + "a" * size)


def test_too_many_threads(command):
    assert "1024" in cli(*command, "--threads", limits.THREADS + 1, status=2).stderr
