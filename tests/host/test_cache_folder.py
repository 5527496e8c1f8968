"""A cache that is full, read-only, deleted or open to others, and odd descriptors."""

import errno
import os
import resource
import shutil
import signal
import stat
from pathlib import Path

import numpy as np
import pytest
from hosts import MIB, OWN_MOUNTS, adder, check_adder, check_all, entries, isolated, mount

import einloom as el


def large_function():
    """Its source and its module are files in the cache's folder, if they can be."""
    table = np.arange(5 * MIB, dtype="int32")
    return el.jit(lambda i: el.take(table, i))


def check_large(function):
    assert function(np.array([3, 5 * MIB - 1])).tolist() == [3, 5 * MIB - 1]


@pytest.mark.parametrize("room", ["size=8k", "size=30m", "nr_inodes=1"])
@isolated(under=OWN_MOUNTS)
def test_a_full_disk(room):
    os.mkdir("cache")
    mount("-t", "tmpfs", "-o", f"{room},mode=700", "tmpfs", "cache")
    if room == "size=8k":
        Path("cache/0").write_bytes(bytes(8192))
    check_adder(1)
    check_large(large_function())
    # Only the small module, if even that fits.
    assert [path.suffix for path in entries() if path.name != "0"] == [".loom"] * ("m" in room)


@isolated(under=OWN_MOUNTS)
def test_a_read_only_disk_is_still_read():
    check_adder(1)
    mount("--bind", "-o", "ro", "cache", "cache")
    check_adder(1), check_adder(2), check_large(large_function())
    assert el.cache_info() == (3, 1) and len(entries()) == 1


@isolated
def test_a_folder_that_may_not_be_written():
    check_adder(1)
    os.chmod("cache", 0o500)
    check_adder(1), check_adder(2)
    assert el.cache_info() == (2, 1)


@isolated
def test_a_deleted_folder_is_made_again_and_loaded_kernels_go_on():
    large = large_function()
    check_large(large), check_adder(1)
    shutil.rmtree("cache")
    check_large(large), check_adder(1)
    assert el.cache_info() == (3, 0) and len(entries()) == 1
    shutil.rmtree(os.getcwd())
    check_adder(2)


@isolated
def test_the_cache_is_private_and_one_that_others_can_write_is_not_trusted():
    os.umask(0)
    check_adder(1)
    (one,) = entries()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (one.parent, one)] == [0o700, 0o600]

    el.compile(adder(2)).save(one)  # a sound module, but the wrong one
    for folder, entry in (0o777, 0o600), (0o770, 0o600), (0o1777, 0o600), (0o700, 0o666):
        one.parent.chmod(folder), one.chmod(entry)
        check_adder(1)
    assert el.cache_info().disk_hits == 0


@isolated
def test_a_limit_on_the_size_of_files_is_an_error_that_says_so():
    """It also binds the files in memory through which code is loaded."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # as in a C program
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    check_adder(1)
    for limit in 0, 1000:
        for number in 1, 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, unlimited[1]))
            with pytest.raises(OSError) as raised:
                check_adder(number)
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            assert raised.value.errno == errno.EFBIG
    check_adder(2)
    assert len(entries()) == 2


@isolated
def test_running_out_of_descriptors_is_an_error_that_passes():
    check_adder(0)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    failures = 0
    for limit in range(3, 16):
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limits[1]))
        try:
            check_adder(limit)
        except (OSError, el.CompileError):
            failures += 1
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert 0 < failures < 13
    check_adder(3)


@isolated
def test_a_daemon_closes_its_streams_and_later_opens_others():
    errors = os.dup(2)
    os.closerange(0, 3)
    try:
        check_all()
        Path("large.mlir").write_text(adder(7) + "\n// " + "padding " * 3 * MIB)
        module = el.compile(Path("large.mlir"))
        assert not any(os.path.exists(f"/proc/self/fd/{stream}") for stream in range(3))
    finally:
        for stream in range(3):
            os.dup2(errors, stream)
    assert module["main"](np.zeros(8, "int32")[::2]).tolist() == [7] * 4
