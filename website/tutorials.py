"""Run the code blocks of manual pages, and update the output and figures that the pages show.

    NLTK_DATA=... python website/tutorials.py docs/tutorials/new-words.md

Blocks marked `sh` and `python` run in order, in an empty folder. A `text` block is replaced by the
output of the block before it. If its first line is "...", it shows only the end of that output,
starting at the first two words of its second line. An image is replaced by the generated file with
the same name.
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
DOTS_PER_INCH = 160  # makes a figure's text as large as the page's
END = "=== the end of a block ==="


def run_page(
    page: str, folder: Path, cluster: str = "--cores 2", shell: Sequence[str] = ("bash",)
) -> str:
    """Run a page and return it with fresh output. `cluster` replaces the Slurm profile's flag."""
    script = [
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}',
        'countbridge() { python -m countbridge "$@"; }',
    ]
    for kind, code in BLOCK.findall(page):
        if kind != "text":
            script += [code if kind == "sh" else f"python -c {shlex.quote(code)}", f"echo {END}"]
    process = subprocess.run(
        [*shell, "-euc", "\n".join(script).replace("--profile profiles/slurm", cluster)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src"), "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(process.stdout[-5000:])
    outputs, printed = iter(process.stdout.split(f"{END}\n")), ""

    def update_block(block: re.Match[str]) -> str:
        nonlocal printed
        if block[1] != "text":
            printed = next(outputs)
            return block[0]
        return f"```text\n{format_output(printed, block[2])}```"

    return BLOCK.sub(update_block, page)


def format_output(printed: str, old_block: str) -> str:
    if old_block.startswith("...\n"):
        start = " ".join(old_block.split()[1:3])
        printed = "...\n" + printed[printed.rindex(f"\n{start}") + 1 :]
        printed = printed.partition("──")[0]  # Snakemake's closing lines have an absolute path
    return "".join(f"{line.rstrip()}\n" for line in printed.strip("\n").splitlines())


def generated_images(page: Path, folder: Path) -> dict[Path, Path]:
    """Map each image of a page to the file of the same name that its code blocks generated."""
    png_files = sorted(folder.rglob("*.png"), key=lambda file: -len(file.parts))
    generated = {
        file.name: file for file in png_files if "docs" not in file.relative_to(folder).parts
    }
    images = (page.parent / name for name in PICTURE.findall(page.read_text("utf-8")))
    return {picture: generated[picture.name] for picture in images if picture.name in generated}


def update_page(page: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        page.write_text(run_page(page.read_text("utf-8"), Path(name)), "utf-8")
        for picture, generated in generated_images(page, Path(name)).items():
            with Image.open(generated) as image:
                scale = DOTS_PER_INCH / image.info["dpi"][0]
                image.thumbnail((image.width * scale, image.height * scale))
                picture.parent.mkdir(exist_ok=True)
                image.convert("RGB").save(picture, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]:
        print(name, flush=True)
        update_page(Path(name))
