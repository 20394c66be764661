"""`countbridge count` against glove-python's counter: text file to saved matrix, with start-up.

The peer is given, free of charge, text that is already tokenised and the finished vocabulary.
It has one thread and stores one triangle. countbridge tokenises the raw text, builds the
vocabulary, writes both triangles and flushes them to disk. Each side's best run counts, so numba's
one compilation does not.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from _common import add_glove_python, parser, show, timed

from countbridge._text.tokenizer import tokenize_corpus

WINDOW, MIN_COUNT = 5, 10
TARGET = 5


def write_tokenized(corpus: Path, path: Path) -> None:
    tokens = tokenize_corpus(corpus)
    words = np.array([f"{word} " for word in tokens.types] + ["\n"], object)
    path.write_text("".join(words[tokens.ids]), encoding="utf-8")  # LINE_END is -1


def measure(command: list[object], repeats: int) -> dict[str, float]:
    def run() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    seconds, cpu_seconds = timed(run, repeats)
    return {"seconds": seconds, "cpu_seconds": cpu_seconds}


def main() -> None:
    options = parser(__doc__)
    add_glove_python(options)
    options.add_argument("--repeats", type=int, default=3)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tokenized(arguments.corpus, folder / "tokens.txt")
        ours = {}
        for threads in sorted({1, arguments.threads}):
            command = [sys.executable, "-m", "countbridge", "count", "--corpus", arguments.corpus]
            command += ["--out", folder / str(threads), "--threads", threads]
            command += ["--window", WINDOW, "--min-count", MIN_COUNT]
            ours[threads] = measure(command, arguments.repeats + 1)
        if len({(folder / str(threads) / "counts.npz").read_bytes() for threads in ours}) > 1:
            sys.exit("the counts depend on the number of threads")
        # -I, or our glove.py would hide the peer.
        peer = [arguments.glove_python, "-I", Path(__file__).with_name("_glove_counter.py")]
        peer += [folder / "tokens.txt", folder / "peer.model", WINDOW]
        peers = {
            "glove-python, same vocabulary": [*peer, folder / "1" / "vocab.tsv"],
            "glove-python, every word": peer,
        }
        times = {name: measure(command, arguments.repeats) for name, command in peers.items()}
    fastest = min(time["seconds"] for time in times.values())
    rows = [{"counter": name, "threads": 1, **time} for name, time in times.items()]
    rows += [{"counter": "countbridge", "threads": count, **time} for count, time in ours.items()]
    show([{**row, "speed": fastest / row["seconds"]} for row in rows])
    print(f"speed is relative to the peer's faster setting; the target is {TARGET} with 2 threads")


if __name__ == "__main__":
    main()
