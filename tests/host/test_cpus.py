"""The pool keeps to the process's affinity and to its control group's quota."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hosts import OWN_MOUNTS, fork, isolated, mount, wait_for

import einloom as el

CPUS = sorted(os.sched_getaffinity(0))

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def threads():
    return [int(name) for name in os.listdir("/proc/self/task")]


def multiply():
    x = np.ones((400, 400), "float32")
    assert (el.matmul(x, x) == 400).all()


@isolated(EINLOOM_NUM_THREADS="")
def test_an_affinity_that_is_set_after_the_import():
    os.sched_setaffinity(0, CPUS[-1:])
    multiply()
    assert (el.get_num_threads(), len(threads())) == (1, 1)
    el.set_num_threads(3)
    wait_for(lambda: multiply() or len(threads()) == 3)
    multiply()
    assert [os.sched_getaffinity(thread) for thread in threads()] == [{CPUS[-1]}] * 3


@isolated(EINLOOM_NUM_THREADS="")
def test_a_child_of_fork_counts_its_own_cpus_unless_a_count_was_set():
    def child(expected):
        os.sched_setaffinity(0, CPUS[:1])
        assert el.get_num_threads() == expected

    multiply()
    fork(lambda: child(1))()
    el.set_num_threads(3)
    fork(lambda: child(3))()


@isolated(EINLOOM_NUM_THREADS="")
def test_a_pinned_thread_does_not_decide_for_the_process():
    with ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, CPUS[:1])) as pool:
        first = pool.submit(el.get_num_threads).result()

    def child():
        assert el.get_num_threads() == first

    fork(child)()


def version_1(folder, quota):
    return {f"cpu/{folder}cpu.cfs_quota_us": quota, f"cpu/{folder}cpu.cfs_period_us": 100_000}


# The process's groups, the files of /sys/fs/cgroup, and the CPUs that they leave of two.
QUOTAS = [
    ("0::/", {"cpu.max": "100000 100000"}, 1),
    ("0::/", {"cpu.max": "20000 100000"}, 1),
    ("0::/", {"cpu.max": "100000 50000"}, 2),
    ("0::/", {"cpu.max": "800000 100000"}, 2),
    ("0::/", {"cpu.max": "max 100000"}, 2),
    ("0::/", {"cpu.max": "100000 0"}, 2),
    ("0::/pod/a:b", {"pod/a:b/cpu.max": "150000 100000"}, 1),
    ("0::/pod/box", {"pod/cpu.max": "100000 100000", "pod/box/cpu.max": "max 100000"}, 1),
    ("0::/pod/box", {"other/cpu.max": "100000 100000"}, 2),
    ("3:memory:/\n2:cpu,cpuacct:/job\n0::/", version_1("job/", 100_000), 1),
    ("2:cpu:/docker/outside", version_1("", 100_000), 1),
    ("2:cpu:/", version_1("", -1), 2),
    ("3:cpuset:/job\n2:cpu:/", version_1("job/", 100_000), 2),
    ("", {}, 2),
]


@isolated(under=OWN_MOUNTS, EINLOOM_NUM_THREADS="")
def test_container_quotas():
    """The files are stand-ins, which only this process sees."""

    def child(groups, files, expected):
        Path("groups").write_text(groups + "\n")
        mount("--bind", "groups", f"/proc/{os.getpid()}/cgroup")
        mount("-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
        for name, content in files.items():
            Path("/sys/fs/cgroup", name).parent.mkdir(parents=True, exist_ok=True)
            Path("/sys/fs/cgroup", name).write_text(f"{content}\n")
        assert el.get_num_threads() == expected, (groups, files)

    os.sched_setaffinity(0, CPUS[:2])
    for case in QUOTAS:
        fork(lambda: child(*case))()  # noqa: B023
