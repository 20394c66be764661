"""Follow pages of the manual as a reader would, and write in what they print and draw.

    NLTK_DATA=... python website/tutorials.py docs/tutorials/new-words.md

Blocks marked `sh` and `python` are run in order, in an empty folder. A block marked `text` shows
what the block before it printed. If it starts with a line of three dots, it shows only the end,
from the words with which its next line starts. A picture is the file of its name that was made.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(sh|python|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PICTURE = re.compile(r"!\[[^\]]*\]\(([^)]*)\)")
DOTS_PER_INCH = 160  # at which a figure's text is as large as a page's
END = "=== the end of a block ==="


def follow(
    page: str, folder: Path, cluster: str = "--cores 2", shell: Sequence[str] = ("bash",)
) -> str:
    """The page, with the outputs that its blocks give now. `cluster` replaces Slurm's profile."""
    script = [
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}',
        'countbridge() { python -m countbridge "$@"; }',
    ]
    for kind, code in BLOCK.findall(page):
        if kind != "text":
            script += [code if kind == "sh" else f"python -c {shlex.quote(code)}", f"echo {END}"]
    done = subprocess.run(
        [*shell, "-euc", "\n".join(script).replace("--profile profiles/slurm", cluster)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src"), "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stdout[-5000:])
    outputs, printed = iter(done.stdout.split(f"{END}\n")), ""

    def filled(block: re.Match[str]) -> str:
        nonlocal printed
        if block[1] != "text":
            printed = next(outputs)
            return block[0]
        return f"```text\n{shown(printed, block[2])}```"

    return BLOCK.sub(filled, page)


def shown(printed: str, before: str) -> str:
    if before.startswith("...\n"):
        start = " ".join(before.split()[1:3])
        printed = "...\n" + printed[printed.rindex(f"\n{start}") + 1 :]
        printed = printed.partition("──")[0]  # Snakemake's farewell has a full path
    return "".join(f"{line.rstrip()}\n" for line in printed.strip("\n").splitlines())


def pictures(page: Path, folder: Path) -> dict[Path, Path]:
    """Those of the page's pictures that following it has made, each with the file that was made."""
    found = sorted(folder.rglob("*.png"), key=lambda file: -len(file.parts))
    made = {file.name: file for file in found if "docs" not in file.relative_to(folder).parts}
    shown = (page.parent / name for name in PICTURE.findall(page.read_text("utf-8")))
    return {picture: made[picture.name] for picture in shown if picture.name in made}


def remake(page: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        page.write_text(follow(page.read_text("utf-8"), Path(name)), "utf-8")
        for picture, made in pictures(page, Path(name)).items():
            with Image.open(made) as image:
                scale = DOTS_PER_INCH / image.info["dpi"][0]
                image.thumbnail((image.width * scale, image.height * scale))
                picture.parent.mkdir(exist_ok=True)
                image.convert("RGB").save(picture, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]:
        print(name, flush=True)
        remake(Path(name))
