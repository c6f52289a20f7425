"""The package as users get it, each time in a new environment outside the checkout."""

import os
import sys
import tomllib

import pytest

from tests.support import ROOT, only_error, run

pytestmark = pytest.mark.install
# Root may write to a read-only file, unless it gives that power up.
AS_A_USER = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    yield tmp_path / "venv"
    run("chmod", "-R", "u+w", tmp_path)


def install(venv, *requirements):
    run(venv / "bin" / "pip", "install", *requirements)


def in_venv(venv, *command, **options):
    env = {"PATH": f"{venv / 'bin'}:/usr/bin:/bin", "PYTHONPATH": ""} | options.pop("env", {})
    return run(*AS_A_USER, *command, env=env, cwd=venv.parent, **options)


def check_it_trains_on_two_ranks(venv, **options):
    log = in_venv(venv, "mpirun", "-n", 2, "memm-mpi", "train", **options).stderr
    assert f"Read {venv}" in log and "ranks: 2" in log
    segment = "memm-mpi", "segment", "-m", "sample-model.h5"
    assert in_venv(venv, *segment, input="我们喜欢他", **options).stdout == "我们  喜欢  他\n"


def test_a_wheel_built_from_the_sdist_works_without_mpi_and_with_it(venv, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    install(venv, wheel)
    assert "none, so training uses" in in_venv(venv, "memm-mpi", "doctor").stdout
    in_venv(venv, "memm-mpi", "train")
    install(venv, f"{wheel}[mpich]")
    check_it_trains_on_two_ranks(venv)


def test_the_lowest_declared_versions_train_and_cut(venv):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
        "dependencies"
    ]
    install(venv, ROOT, "mpich", *(each.replace(">=", "==") for each in declared))
    cache = venv / "cache"
    check_it_trains_on_two_ranks(venv, env={"NUMBA_CACHE_DIR": cache})
    assert list(cache.glob("memm-mpi/_cut_*")), "the fast back end gave way to the slow one"


def test_an_install_from_git_works_read_only(venv):
    install(venv, f"git+{ROOT.as_uri()}", "mpich")
    run("chmod", "-R", "a-w", venv)
    in_venv(venv, "touch", venv / "probe", status=1)
    check_it_trains_on_two_ranks(venv, env={"NUMBA_CACHE_DIR": venv / "cache"})


def test_with_the_chinese_extra_piping_a_sentence_is_all_it_takes(venv):
    install(venv, f"{ROOT}[chinese]")
    options = {"input": "王小明昨天参观了博物馆。", "env": {"NUMBA_CACHE_DIR": venv / "cache"}}
    first = in_venv(venv, "memm-mpi", "segment", **options)
    assert first.stdout == "王小明  昨天  参观  了  博物馆  。\n"
    assert "research use only" in first.stderr

    run(venv / "bin" / "pip", "uninstall", "--yes", "jieba", "opencc", "snownlp")
    second = in_venv(venv, "memm-mpi", "segment", **options)
    assert (second.stdout, second.stderr) == (first.stdout, "")
    refused = in_venv(venv, "memm-mpi", "segment", env={"NUMBA_CACHE_DIR": venv / "new"}, status=1)
    assert "[chinese]" in only_error(refused)
