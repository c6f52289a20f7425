import json

import pytest

import memm_mpi
from memm_mpi import Model
from tests.cluster.namespaces import cluster
from tests.parallel.support import assert_close
from tests.support import MEMM_MPI, ROOT, SAMPLE, run

pytestmark = pytest.mark.cluster


def test_the_hostfile_script_trains_across_three_hosts(tmp_path):
    with cluster(3) as hosts:
        hostfile = tmp_path / "hosts.txt"
        hostfile.write_text(f"# Ours.\n\n{hosts.hostfile.read_text()}")
        script = ROOT / "launch" / "hostfile.sh", hostfile, SAMPLE, "--tol", 1e-6
        run(*hosts.on_first_host(*script), env=hosts.environment, cwd=tmp_path)
        on_the_wire = hosts.bytes_sent()
    model = Model.load(tmp_path / "model.h5")
    assert_close(model, memm_mpi.train(SAMPLE, tol=1e-6))
    record = model.training
    for counted, each_iteration in zip(on_the_wire, record["bytes_sent"], strict=True):
        assert counted > each_iteration * record["iterations"] > 1e6


def test_doctor_sees_the_hosts_and_their_slow_link():
    with cluster(2, rate="1gbit") as hosts:
        result = run(*hosts.mpirun(), MEMM_MPI, "doctor", "--json", env=hosts.environment)
    report = json.loads(result.stdout)
    assert report["hosts"] == sorted(hosts.names)
    assert 0 < report["allreduce_bytes_per_second"] < 1.1e9 / 8
