#!/usr/bin/env python3
"""Makes each mistake of mistakes.ini, and counts those that `tbuild --fix` carries through to a result that works.

It needs root on Debian 12, nvcc, and first on PATH a Python with a CUDA torch, pip and ninja. A mistake that does not
fail the bare build on this machine, as when the library is installed anyway, is left out of the count.
"""
import argparse
import configparser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "differential"))
from sources import Archive  # type: ignore  # noqa: E402

FUNCTIONS = """
unpack() { mkdir -p "$PREFIX" && (cd "$PREFIX" && apt-get download "$@" && for deb in *.deb; do dpkg -x "$deb" .; done && cp -a usr/. . && rm -r usr); }
install_cjson() { cmake -S "$SOURCES/cjson" -B "$PREFIX.b" -GNinja -DENABLE_CJSON_TEST=off -DCMAKE_INSTALL_PREFIX="$PREFIX" &&
    ninja -C "$PREFIX.b" install && rm -r "$PREFIX.b"; }
"""


def fetch(name: str, work: Path, archive: Archive) -> Path:
    folder = work / "sources" / name.replace(":", "-")
    if name == "extension":
        return HERE / name
    if folder.exists():
        return folder
    if name == "none":
        folder.mkdir()
    elif name.startswith("pypi:"):
        folder.mkdir()
        subprocess.run(f"pip download -q --no-deps --no-binary :all: --no-build-isolation {name[5:]} && "
                       "tar xf *.tar.gz --strip-components=1", shell=True, cwd=folder, check=True)
    elif dsc := archive.fetch(name):
        subprocess.run(["dpkg-source", "--no-check", "--no-copy", "--skip-patches", "-x", dsc, folder], check=True,
                       capture_output=True)
    else:
        raise SystemExit(f"apt has no source of {name}")
    return folder


def make_board(root: Path) -> None:
    for folder in ("proc/device-tree", "usr/local"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "proc/device-tree/compatible").write_text("nvidia,tegra234\0")
    if not (root / "usr/local/cuda").exists():
        (root / "usr/local/cuda").symlink_to("/usr/local/cuda")


class Trial:
    """A fresh copy of the source, with the mistake made."""

    def __init__(self, mistake: configparser.SectionProxy, source: Path, work: Path) -> None:
        self.mistake, self.folder = mistake, work / "trials" / mistake.name
        self.env = {**os.environ, "PREFIX": str(self.folder / "prefix"), "SOURCES": str(work / "sources"),
                    "XDG_STATE_HOME": str(self.folder / "state")}
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(source, self.folder / "tree", symlinks=True)
        if not self.shell(FUNCTIONS + mistake["prepare"].replace("\n", " ")):
            raise SystemExit(f"{mistake.name} cannot be prepared; see {self.folder}/log")

    def shell(self, script: str) -> bool:
        with open(self.folder / "log", "ab") as log:
            return subprocess.run(["sh", "-c", script], cwd=self.folder / "tree", env=self.env, stdin=subprocess.DEVNULL,
                                  stdout=log, stderr=log).returncode == 0

    def build(self, supervisor: str = "") -> bool:
        command = self.mistake["command"]
        self.env["COMMAND"] = command
        words = 'sh -c "$COMMAND"' if "&&" in command else command
        return self.shell(f"env {self.mistake['env']} {supervisor} {words}") and self.shell(self.mistake["works"])


def judge(mistake: configparser.SectionProxy, source: Path, work: Path, tbuild: str) -> Optional[bool]:
    trial = Trial(mistake, source, work)
    board = f"--sysroot {work}/board" if mistake.getboolean("board") else ""
    mended = trial.build(f"{tbuild} --fix --report ../report.json {board} --")
    report = json.loads((trial.folder / "report.json").read_text())
    fixes = [attempt["fix"] for attempt in report["attempts"]]
    if len(set(fixes)) < len(fixes):
        print(f"{mistake.name} repeated a remedy")
        return False
    if mended and not fixes and Trial(mistake, source, work).build():
        return None
    return mended


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tbuild", type=lambda path: os.path.abspath(path))
    parser.add_argument("work", type=lambda path: Path(path).resolve(), help="a folder for sources, trees and logs")
    parser.add_argument("names", nargs="*", help="of the mistakes to make; by default all")
    options = parser.parse_args()
    mistakes = configparser.ConfigParser(interpolation=None)
    mistakes.read(HERE / "mistakes.ini")
    (options.work / "sources").mkdir(parents=True, exist_ok=True)
    make_board(options.work / "board")
    archive = Archive(options.work / "apt")
    fetch("cjson", options.work, archive)

    results = []
    for name in options.names or mistakes.sections():
        source = fetch(mistakes[name]["source"], options.work, archive)
        results.append(judge(mistakes[name], source, options.work, options.tbuild))
        print(f"{({True: 'mended', False: 'NOT MENDED', None: 'no mistake'})[results[-1]]:12}{name}", flush=True)
    print(f"{results.count(True)} of {len(results) - results.count(None)} mended")


if __name__ == "__main__":
    main()
