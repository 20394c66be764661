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


def test_concurrent_compilations_do_not_swap_cached_code(tmp_path):
    """Two dispatchers stand for two processes that both found the cache empty."""
    (tmp_path / "program.py").write_text(
        "from countbridge._native.jit import kernel\n"
        "def double(x): return 2 * x\n"
        "first, second, later = (kernel()(double) for _ in range(3))\n"
        "second._cache._cache_file._load_index = dict\n"
        "save = first._cache._cache_file._save_data\n"
        "first._cache._cache_file._save_data = lambda *entry: (second(0.25), save(*entry))\n"
        "print(first(1), later(0.25), len(later.stats.cache_hits))\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    output = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=env)
    assert output == b"2 0.5 1\n"
