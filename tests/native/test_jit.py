"""Tests of the on-disk cache of compiled kernels."""

import os
import resource
import subprocess
import sys


def test_kernel_runs_when_cache_is_unwritable(tmp_path):
    """A file size limit simulates a full disk quota."""
    (tmp_path / "program.py").write_text(
        "from countbridge._native.jit import kernel\nprint(kernel()(lambda x: x + 1)(1))\n"
    )

    def run(limit):
        return subprocess.check_output(
            [sys.executable, "-B", tmp_path / "program.py"],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )

    assert run(2000) == b"2\n"
    assert not list(tmp_path.rglob("*.nb?"))
    assert run(10**9) == b"2\n"
    assert list(tmp_path.rglob("*.nbc"))


def test_cached_kernel_allocates_without_importing_compiler(tmp_path):
    (tmp_path / "program.py").write_text(
        "import sys, numpy\nfrom countbridge._native.jit import kernel\n"
        "print(kernel()(lambda n: numpy.ones(n).sum())(3), 'numba.np.npyimpl' in sys.modules)\n"
    )
    command = [sys.executable, tmp_path / "program.py"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [subprocess.check_output(command, env=env) for _ in range(2)]
    assert outputs == [b"3.0 True\n", b"3.0 False\n"]
