"""A disk that fills and a board that throttles."""
import os
import subprocess

import pytest

from conftest import HELD, TBUILD, await_rounds

CAN_MOUNT = os.geteuid() == 0 and subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode == 0


@pytest.mark.skipif(not CAN_MOUNT, reason="needs root and mount namespaces")
@pytest.mark.parametrize("makes_room", [True, False])
def test_a_compile_waits_for_room_on_the_disk(project, makes_room):
    (project.dir / "small").mkdir()
    script = ("mount -t tmpfs -o size=8M none small && cd small && echo 'char a[1 << 20] = {1};' >a.c && "
              'head -c 7500K /dev/zero >ballast && exec "$@" -- gcc -c a.c')
    build = subprocess.Popen(["unshare", "-m", "sh", "-c", script, "-", TBUILD, "--report", project.report_path,
                              "--hang-timeout", "1h" if makes_room else "2s"], cwd=project.dir,
                             env={**project.env, "TMPDIR": str(project.dir / "small")},
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    project.started.append(build)
    assert any("is full" in line for line in build.stderr)
    if makes_room:
        os.unlink(f"/proc/{build.pid}/cwd/ballast")
    printed = build.communicate(timeout=60)[0]
    assert (build.returncode == 0, printed == "", "No space left" in printed) == (makes_room, makes_room, not makes_room)
    assert ("then there was room" if makes_room else "no room was made") in " ".join(project.report()["notes"])


def test_the_summary_says_what_throttling_cost(project):
    def set_state(**files):
        for path, text in files.items():
            project.write(f"root/sys/{path}", f"{text}\n")

    zone, cooler, clock = "class/thermal/thermal_zone0", "class/thermal/cooling_device0", "devices/system/cpu/cpufreq/policy0"
    set_state(**{f"{zone}/type": "CPU-therm", f"{zone}/temp": 60000, f"{zone}1/type": "PMIC-Die", f"{zone}1/temp": 100000,
                 f"{cooler}/type": "cpufreq-cpu0", f"{cooler}/cur_state": 0, f"{cooler}1/type": "pwm-fan",
                 f"{cooler}1/cur_state": 3, f"{clock}/scaling_cur_freq": 2000000})
    build = project.start("--report", project.report_path, "--sysroot", "root", "--", "sh", "-c", HELD)
    await_rounds(project.record(), 1)
    set_state(**{f"{clock}/scaling_cur_freq": 500000, f"{zone}/temp": 97500, f"{cooler}/cur_state": 4})
    await_rounds(project.record(), 4)
    project.write("go", "")
    assert "heat slowed the processors" in build.communicate(timeout=60)[1]
    heat = project.report()["heat"]
    assert heat["celsius"] == 97 and heat["lost_seconds"] == pytest.approx(heat["throttled_seconds"] * 0.75, rel=0.02)
