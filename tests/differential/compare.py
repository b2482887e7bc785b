"""Builds the Debian source packages in packages.txt bare and under tbuild, and compares them byte for byte.

It installs their build dependencies, through sudo when not root; root builds as "nobody". Bare results are kept in the
work folder, so another run repeats only the supervised builds. Logs, reports and packages are in its results/.
"""
from __future__ import annotations

import argparse
import dataclasses
import fcntl
import json
import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from builds import Bench, Package, Result, copy_tbuild
from sources import Archive

SAME = "same"
PRESSURE = ("jobs", "held_seconds", "evictions", "pauses")
ROW = "{:<26} {:<12} {:>6} {:>7} {:>7} {:>5} {:>7} {:>7} {:>6}  {:<9} {}"


@dataclass
class Row:
    package: Package
    clean: str
    planted: str = "-"
    bare_seconds: float = 0
    seconds: float = 0
    pressure: dict[str, float] = field(default_factory=lambda: dict.fromkeys(PRESSURE, 0))
    remarks: list[str] = field(default_factory=list)

    def passed(self) -> bool:
        return self.clean == SAME and self.planted in (SAME, "-")


def read_packages() -> dict[str, Package]:
    lines = Path(__file__).resolve().with_name("packages.txt").read_text().splitlines()
    rows = (["" if word == "-" else word for word in line.partition("#")[0].split()] for line in lines)
    return {row[0]: Package(*row) for row in rows if row}


def bare_result(bench: Bench, afresh: bool = False) -> Result:
    path, key = bench.results / "bare.json", [bench.source.name, bench.package.options]
    if path.exists() and not afresh and (saved := json.loads(path.read_text()))["key"] == key:
        return Result(**saved["result"])
    path.unlink(missing_ok=True)
    result = bench.build_clean("bare")
    if result.status == 0:
        path.write_text(json.dumps({"key": key, "result": dataclasses.asdict(result)}))
    return result


def judge(bench: Bench, supervised: Result) -> tuple[str, str]:
    """Returns a verdict and its reason. tbuild is blamed only where two bare builds agree."""
    bare = bare_result(bench)
    if not supervised.difference(bare):
        return SAME, ""
    again = bare_result(bench, afresh=True)
    # The saved result may be older than an upgrade of the compiler, so a third build decides.
    if again.difference(bare) and (noise := bench.build_clean("bare-again").difference(again)):
        return "UNSTEADY", f"two bare builds differ: {noise}"
    if again.status != 0:
        return "BROKEN", "it no longer builds bare"
    difference = supervised.difference(again)
    return "DIFFERS" if difference else SAME, difference


def judge_planted(bench: Bench, tbuild: Path) -> tuple[str, str]:
    broken, continued = bench.build_interrupted("supervised", tbuild)
    if broken.status in (0, None) or broken.report.get("outcome") != "failed":
        return "MISSED", f"exit status {broken.status} and outcome {broken.report.get('outcome')} with the error"
    verdict, reason = judge(bench, continued)
    if verdict == "DIFFERS" and (noise := bench.build_interrupted("bare")[1].difference(bare_result(bench))):
        return "UNSTEADY", f"it cannot be continued bare either: {noise}"
    cause = broken.report["cause"] or {}
    # Compilers name the file from wherever they run.
    if verdict == SAME and Path(cause.get("file") or "").name != Path(bench.package.plant).name:
        return "MISNAMED", f"the cause is not in {bench.package.plant}: {cause.get('text')}"
    return verdict, reason


def compare(bench: Bench, tbuild: Path) -> Row:
    bare = bare_result(bench)
    if bare.status != 0 or not bare.digests:
        return Row(bench.package, "BROKEN", remarks=[f"it does not build bare; see {bench.results}"])
    supervised = bench.build_clean("supervised", tbuild)
    verdict, reason = judge(bench, supervised)
    row = Row(bench.package, verdict, bare_seconds=bare.seconds, seconds=supervised.seconds)
    row.pressure = {name: supervised.report.get("memory", {}).get(name, 0) for name in PRESSURE}
    if reason:
        row.remarks.append(f"{reason}; see {bench.results}")
    if bench.package.plant:
        row.planted, reason = judge_planted(bench, tbuild)
        if reason:
            row.remarks.append(f"planted: {reason}; see {bench.results}")
    return row


def print_row(row: Row) -> None:
    jobs, held, evictions, pauses = (row.pressure[name] for name in PRESSURE)
    print(ROW.format(row.package.name, row.package.kind, row.package.memory, f"{row.bare_seconds:.1f}",
                     f"{row.seconds:.1f}", jobs, f"{held:.1f}", evictions, pauses, row.clean, row.planted),
          *row.remarks, sep="\n    ", flush=True)


def print_totals(rows: list[Row], seconds: float) -> None:
    planted = [row.planted for row in rows if row.package.plant]
    print(f"\nIdentical: {sum(row.clean == SAME for row in rows)} of {len(rows)} packages, and {planted.count(SAME)} "
          f"of {len(planted)} after a planted error, in {seconds / 60:.1f} minutes")
    for name in PRESSURE:
        values = [row.pressure[name] for row in rows]
        print(f"  {name}: {sum(values):.0f}, in {sum(value > 0 for value in values)} packages")
    passed = sum(row.passed() for row in rows)
    print(f"{passed} passed, {len(rows) - passed} failed")


def claim(work: Path) -> None:
    """The lock lasts until the exit, since every build uses the same path."""
    work.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(work, os.O_RDONLY)
    if os.fstat(descriptor).st_uid != os.geteuid():
        sys.exit(f"{work} belongs to another user")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"{work} is in use by another run")


def parse_arguments(known: dict[str, Package]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/differential/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tbuild", type=Path, help="the program, installed or in its build folder")
    parser.add_argument("packages", nargs="*", default=[], help="names from packages.txt (default: all)")
    parser.add_argument("--work", type=Path, default=Path("/var/tmp/tbuild-differential"), metavar="DIR",
                        help="a folder of its own, which the builder can reach (default: %(default)s)")
    parser.add_argument("--memory", metavar="SIZE", help="use this limit instead of each package's own")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.packages if name not in known]:
        parser.error(f"not in packages.txt: {' '.join(unknown)}")
    if not (arguments.tbuild.is_file() and os.access(arguments.tbuild, os.X_OK)):
        parser.error(f"{arguments.tbuild} is not a program")
    return arguments


def main() -> int:
    known = read_packages()
    arguments = parse_arguments(known)
    packages = [dataclasses.replace(known[name], memory=arguments.memory or known[name].memory)
                for name in arguments.packages or known]
    os.umask(0o022)
    work = arguments.work.resolve()
    claim(work)
    tbuild = copy_tbuild(arguments.tbuild.resolve(), work / "supervisor")

    print("Fetching sources and installing their build dependencies", file=sys.stderr)
    archive = Archive(work / "apt")
    sources = {package: archive.fetch(package.name) for package in packages}
    archive.install_needs([source for source in sources.values() if source])

    print(ROW.format("package", "kind", "memory", "bare s", "under s", "jobs", "held s", "evicted", "paused", "clean",
                     "planted"), flush=True)
    started, rows = time.monotonic(), []
    for package, source in sources.items():
        rows.append(compare(Bench(work, package, source), tbuild) if source else
                    Row(package, "UNSERVED", remarks=[f"it cannot be fetched; see {archive.log}"]))
        print_row(rows[-1])
    print_totals(rows, time.monotonic() - started)
    # One package may never be pressed, but the whole list proves nothing unless some are.
    if not arguments.packages and not all(any(row.pressure[name] for row in rows) for name in PRESSURE[:3]):
        sys.exit("The limits forced no hold or no eviction, so the governor was not tested")
    return 0 if all(row.passed() for row in rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
