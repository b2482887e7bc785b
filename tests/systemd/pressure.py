"""Builds that compete for this machine's real memory, with each other and with earlyoom and systemd-oomd."""
from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path
from typing import Any

from machine import AS_USER, STAGE, Build, run, wait_for, write

COMPILER = "/usr/local/libexec/g++"


def meminfo(key: str) -> int:
    return next(int(line.split()[1]) for line in Path("/proc/meminfo").read_text().splitlines() if line.startswith(f"{key}:")) >> 10


def kernel_kills() -> str:
    return next(line for line in Path("/proc/vmstat").read_text().splitlines() if line.startswith("oom_kill"))


class Contender:
    """A build of jobs that each take this share of the memory that is free now."""

    def __init__(self, name: str, share: float, jobs: int = 3, seconds: int = 6, slots: int = 2) -> None:
        self.build, self.slots = Build(name), slots
        for number in range(jobs):
            write(self.build.dir / f"{number}.cc", f"{meminfo('MemAvailable') * share:.0f} {seconds} 0.7", "user")
        write(self.build.dir / "Makefile",
              f"all: {' '.join(f'{number}.o' for number in range(jobs))}\n%.o: %.cc\n\t{COMPILER} -c $< -o $@\n", "user")

    def start(self, *before: str) -> Contender:
        run("sh", "-c", f"cd {self.build.dir}; rm -f *.o *.starts report.json")
        self.process = subprocess.Popen([*before, "tbuild", "-q", "--report=report.json", "make", f"-j{self.slots}"],
                                        cwd=self.build.dir, stderr=subprocess.DEVNULL)
        return self

    def await_job(self) -> int:
        starts = self.build.dir / "0.cc.starts"
        return int(wait_for(lambda: starts.exists() and starts.read_text()).split()[-1])

    def report(self) -> Any:
        self.process.wait(600)
        return json.loads((self.build.dir / "report.json").read_text())


class Pressure(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        os.makedirs(Path(COMPILER).parent, exist_ok=True)
        run("cc", "-O1", STAGE / "standin.c", "-o", COMPILER)
        run("swapoff", "--all")

    def setUp(self) -> None:
        self.kills = kernel_kills()

    def assert_succeed(self, *contenders: Contender) -> None:
        self.assertEqual([contender.report()["outcome"] for contender in contenders], ["ok"] * len(contenders))
        self.assertEqual(kernel_kills(), self.kills)

    def test_two_users_share(self) -> None:
        roots, users = Contender("shared-a", 0.66), Contender("shared-b", 0.66)
        for label in "first build", "sizes remembered":
            began = time.monotonic()
            self.assert_succeed(roots.start(), users.start(*AS_USER))
            print(f"together, {label}: {time.monotonic() - began:.1f} s", flush=True)
        began = time.monotonic()
        self.assert_succeed(roots.start())
        self.assert_succeed(users.start(*AS_USER))
        print(f"in turn, sizes remembered: {time.monotonic() - began:.1f} s", flush=True)

    def test_builds_that_cannot_see_each_other(self) -> None:
        first, second = Contender("apart-a", 0.66, 2), Contender("apart-b", 0.66, 2)
        self.assert_succeed(first.start("env", "TBUILD_PEERS=/run"), second.start("env", "TBUILD_PEERS=/var/tmp"))

    def test_a_peer_that_is_suspended_and_then_killed(self) -> None:
        idle, small = Contender("idle", 0.66, 2, 100), Contender("small", 0.2, 2)
        large = Contender("large", 0.66, 1)
        idle.start().await_job()
        idle.process.send_signal(signal.SIGTSTP)
        self.assert_succeed(small.start())
        large.start()
        idle.process.kill()
        idle.process.wait()
        self.assert_succeed(large)

    def test_a_job_that_fits_no_idle_machine(self) -> None:
        self.assertEqual(Contender("huge", 1.3, 1, 20).start().report()["stop_reason"]["kind"], "job-too-big")

    @unittest.skipUnless(shutil.which("earlyoom"), "needs earlyoom")
    def test_earlyoom(self) -> None:
        run("systemd-run", "--unit=early", "earlyoom", "-r0", "-m", "20")
        self.addCleanup(run, "systemctl", "stop", "early")
        self.assert_succeed(Contender("beside-earlyoom", 0.3, 6, slots=6).start())
        self.assertNotIn("sending SIG", run("journalctl", "--unit=early", "--grep=to process", check=False).stdout)

        # Something else takes the rest, and earlyoom prefers the compiler.
        victim = Contender("under-earlyoom", 0.4, 1, 12)
        victim.start().await_job()
        run("python3", "-c", f"import time; held = b'x' * ({meminfo('MemAvailable') * 0.55:.0f} << 20); time.sleep(9)", check=False)
        self.assert_succeed(victim)
        self.assertGreater(victim.report()["memory"]["reruns"], 0)

    @unittest.skipUnless(Path("/lib/systemd/systemd-oomd").exists(), "needs systemd-oomd")
    def test_oomd(self) -> None:
        """The command is no job, so tbuild cannot pause it."""
        run("sh", "-c", "dd if=/dev/zero of=/var/tmp/swap bs=1M count=400 && chmod 600 /var/tmp/swap && mkswap /var/tmp/swap")
        run("swapon", "/var/tmp/swap")
        self.addCleanup(run, "swapoff", "/var/tmp/swap")
        write("/etc/systemd/oomd.conf", "[OOM]\nDefaultMemoryPressureDurationSec=2s\n")
        run("systemctl", "restart", "systemd-oomd")
        self.addCleanup(run, "systemctl", "stop", "systemd-oomd.socket", "systemd-oomd")
        build = Build("oomd", "python3 thrash.py")
        write(build.dir / "thrash.py", "held = bytearray(250 << 20)\nwhile True:\n    held[::4096] = bytes(64000)\n", "user")
        write(f"/run/systemd/system/{build.unit}.d/test.conf",
              "[Service]\nMemoryMax=100M\nManagedOOMMemoryPressure=kill\nManagedOOMMemoryPressureLimit=2%\n")
        run("systemctl", "daemon-reload")
        build.start().await_unit()
        self.assertIn("systemd-oomd ended the build", build.status()["stop_reason"]["text"])
