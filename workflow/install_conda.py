"""Install conda using only Python and pip.

Usage: install_conda.py HOME PREFIX SPEC...
"""

import asyncio
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

RATTLER = "py-rattler==0.30.0"


def bootstrap_rattler(scratch: Path) -> None:
    """Install py-rattler into `scratch` and add it to `sys.path`."""
    python = Path(sys.executable)
    if find_spec("pip") is None:
        venv.create(scratch / "venv", with_pip=True)
        python = scratch / "venv" / "bin" / "python"
    target = scratch / "packages"
    pip = [str(python), "-m", "pip", "install", "--quiet", "--target", str(target), RATTLER]
    subprocess.run(pip, check=True)
    sys.path.insert(0, str(target))


async def install(prefix: Path, specs: list[str], cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "downloads", show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    home, prefix, *specs = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        bootstrap_rattler(Path(scratch))
        asyncio.run(install(Path(prefix), specs, Path(scratch)))
