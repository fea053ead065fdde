"""A small study through a real one-node SLURM: `make test-cluster`, as root on a spare machine.

The daemons and the jobs live in a network namespace that has only loopback, so nothing listens on
the machine's addresses, and the compute node has no network, as on a real cluster.
"""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from studies import CDER, command

CONF = Path("/etc/slurm/slurm.conf")
MARK = "# Written by cder's cluster test, which removes it again."
NAMESPACE = "cder-slurm"
INSIDE = ("nsenter", f"--net=/run/netns/{NAMESPACE}")
DAEMONS = {
    "munged": "setpriv --reuid=munge --regid=munge --init-groups munged -F",
    "slurmctld": "slurmctld -D -c",
    "slurmd": "slurmd -D",
}


def configuration():
    host = socket.gethostname().partition(".")[0]
    return f"""{MARK}
ClusterName=cder
SlurmctldHost={host}(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
MinJobAge=3600
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=12000
PartitionName=test Nodes=ALL Default=YES State=UP
"""


def wait_until(*question, answer):
    deadline = time.monotonic() + 60
    while answer not in subprocess.run([*INSIDE, *question], capture_output=True).stdout.decode():
        assert time.monotonic() < deadline, f"{question} never said {answer}"
        time.sleep(0.5)


def stop(daemon):
    daemon.terminate()
    daemon.wait(60)


@pytest.fixture
def slurm(tmp_path):
    assert os.geteuid() == 0, "this test starts SLURM's daemons, and needs root"
    assert not CONF.exists() or CONF.read_text().startswith(MARK), f"{CONF} is someone else's"
    with ExitStack() as undo:
        CONF.write_text(configuration())
        undo.callback(CONF.unlink)
        command("ip", "netns", "add", NAMESPACE)
        undo.callback(command, "ip", "netns", "del", NAMESPACE)
        command(*INSIDE, "ip", "link", "set", "lo", "up")
        # With 127.0.0.1 alone, the resolver takes IPv4 to be unconfigured.
        command(*INSIDE, "ip", "addr", "add", "127.0.0.2/8", "dev", "lo")
        command("install", "-d", "-o", "munge", "-g", "munge", "/run/munge")
        for name, line in DAEMONS.items():
            log = undo.enter_context((tmp_path / f"{name}.log").open("w"))
            undo.callback(stop, subprocess.Popen([*INSIDE, *line.split()], stdout=log, stderr=log))
            if name == "munged":
                wait_until("munge", "-n", answer="MUNGE:")
        wait_until("sinfo", "-h", "-o", "%T", answer="idle")
        undo.callback(command, *INSIDE, "scancel", "--partition", "test")
        yield


def test_a_study_on_slurm_ends_with_the_tables_of_a_local_run(finished, slurm, tmp_path):
    study = finished.copy(tmp_path / "on the cluster", results=False)
    # This cluster has two cores, and no accounting database for sacct to ask.
    options = "--profile slurm --cores 2 --slurm-status-command squeue"
    options += " --slurm-init-seconds-before-status-checks 5"

    output = command(*INSIDE, *CDER, "run", "-d", study.path, *options.split())

    assert "Leave-one-subject-out scores" in output
    assert study.tables() == finished.tables()
    jobs = command(*INSIDE, "squeue", "-h", "-t", "all", "-o", "%T %m").splitlines()
    states, memories = zip(*map(str.split, jobs), strict=True)
    assert set(states) == {"COMPLETED"}
    assert len(set(memories)) > 1
    # Short jobs shared their allocations.
    assert 3 <= len(jobs) <= len(study.logs()) - 12
