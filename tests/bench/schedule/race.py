#!/usr/bin/env python3
"""Races tbuild on all cores against bare -j1, on a stretch of a real project's compile_commands.json."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import List


def write_build(options: argparse.Namespace, folder: Path) -> None:
    text = "rule compile\n  command = $line\n"
    for number, entry in enumerate(json.loads(options.commands.read_text())[options.first:][:options.count]):
        command = re.sub(r" -o \S+", f" -o {folder}/{number}.o", entry["command"]).replace("$", "$$")
        text += f"build {number}.o: compile\n  line = cd {entry['directory']} && {command} {options.flags}\n"
    (folder / "build.ninja").write_text(text)


def measure(command: List[str], folder: Path) -> float:
    for path in folder.glob("*.o"):
        path.unlink()
    began = time.monotonic()
    subprocess.run(command, cwd=folder, env={**os.environ, "XDG_STATE_HOME": str(folder)}, capture_output=True, check=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tbuild", type=Path)
    parser.add_argument("commands", type=Path)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("memory")
    parser.add_argument("--flags", default="-O3", help="to add to each command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_build(options, folder)
        bare = measure(["ninja", "-j1"], folder)
        print(f"bare -j1: {bare:.0f} s", flush=True)
        limit = f"--memory={options.memory}"
        # The last only watches: its peak says whether all cores would have survived the limit.
        for label, option in ("first build", limit), ("sizes remembered", limit), ("not governed", "--no-gate"):
            seconds = measure([str(options.tbuild.resolve()), option, "--report=report.json", "ninja",
                               f"-j{os.cpu_count()}"], folder)
            memory = json.loads((folder / "report.json").read_text())["memory"]
            print(f"{label}: {seconds:.0f} s ({seconds / bare:.2f}), {memory}", flush=True)


if __name__ == "__main__":
    main()
