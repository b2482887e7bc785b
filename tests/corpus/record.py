#!/usr/bin/env python3
"""Builds each project of projects.py that has no log yet, with real tools, and writes the answers to answers.tsv.
If there is no faults.txt, it also writes that, with what each tool says of each fault of faults.py.

usage: tests/corpus/record.py
The unit suite diagnose-corpus checks the logs against the answers, and needs none of the tools.
"""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from faults import FAULTS
from projects import MISREAD, PROJECTS, Script

HERE = Path(__file__).resolve().parent
FAULT_LINES = 30  # what follows is lists of candidates


def build(project: Script) -> str:
    """The log, with nothing in it of this machine's folders or settings."""
    home = str(Path.home())
    environment = {"PATH": "/usr/bin:" + os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8", "PIP_CONFIG_FILE": os.devnull,
                   "PIP_NO_CACHE_DIR": "1", "PYTHONNOUSERSITE": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in project.files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        done = subprocess.run(project.command, shell=True, cwd=folder, env=environment, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    plain = re.sub(r"\x1b\[[0-9;]*[mK]", "", done.stdout)
    if (done.returncode == 0) != (project.cause is None) or not re.search(project.cause or "", plain, re.M):
        sys.exit(f"{project.name} did not go as its answer says:\n{done.stdout}")
    return done.stdout.replace(folder, "/src").replace(home + "/", "/home/user/")


def answer(project: Script) -> str:
    outcome = "failed" if project.cause else "misread" if project.name in MISREAD else "ok"
    return "\t".join([project.name, outcome, project.cause or "", project.remedy or ""]).rstrip() + "\n"


def record_faults() -> str:
    sections = []
    for fault in FAULTS:
        for command in fault.commands:
            log = build(Script(fault.kind, command, {"a.cpp": fault.source + "\n", **fault.files}, "."))
            sections.append(f"== {fault.kind} {' '.join(command.split())}\n" + "".join(log.splitlines(True)[:FAULT_LINES]))
    return "# Written by ./record from faults.py. Each section starts with its kind and its command.\n" + "".join(sections)


def main() -> None:
    if not (HERE / "faults.txt").exists():
        (HERE / "faults.txt").write_text(record_faults())
    for project in PROJECTS:
        log = HERE / "logs" / f"{project.name}.log"
        if not log.exists():
            log.write_text(build(project))
    header = "# Written by ./record from projects.py, and model-labelled. Name, outcome, cause, remedy.\n"
    (HERE / "answers.tsv").write_text(header + "".join(map(answer, PROJECTS)))


if __name__ == "__main__":
    main()
