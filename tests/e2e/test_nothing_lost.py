"""Output, signals, errors and records that come at an awkward moment."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import HELD, TBUILD, wait_for
from processes import await_pid, state


@pytest.mark.parametrize("status", [0, 1])
def test_output_is_awaited_from_a_slow_filter(project, status):
    done = project.build("bash", "-c", f"exec > >(sleep 1.5; cat) 2>&1; echo 'x.c:1:1: error: late'; exit {status}")
    assert done.stdout == "x.c:1:1: error: late\n"
    assert (done.report["cause"] is not None) == bool(status)


def test_what_a_daemon_prints_later_is_in_the_log(project):
    done = project.build("sh", "-c", f"({HELD}; echo late) &")
    assert "only to the log" in done.report["notes"][0]
    project.write("go", "")
    wait_for(lambda: Path(done.report["log"]).read_text() == "late\n")


@pytest.mark.parametrize("stderr", [subprocess.STDOUT, subprocess.PIPE])
def test_a_reader_that_comes_after_the_exit_gets_everything(project, stderr):
    process = project.start("--", "seq", "200000", stderr=stderr)
    assert process.wait(60) == 0
    lines = process.stdout.read().splitlines() + (process.stderr.read().splitlines()[1:] if process.stderr else [])
    assert lines[:-1] == [str(number) for number in range(1, 200001)] and "succeeded" in lines[-1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_after_a_failure_prevents_the_retry(project, number):
    project.write("build.sh", f"""
        echo >>runs
        (trap 'touch ending; {HELD}; exit' TERM; touch ready; sleep 600 & wait) >/dev/null 2>&1 &
        until [ -e ready ]; do sleep 0.05; done
        echo "curl: (6) Could not resolve host: example.invalid"; exit 1
        """)
    process = project.start("--fix", "--", "sh", "build.sh")
    wait_for((project.dir / "ending").exists)
    process.send_signal(number)
    project.write("go", "")
    assert (process.wait(60), (project.dir / "runs").read_text()) == (1, "\n")


@pytest.mark.parametrize("flags, outcome", [(["--timeout=3s"], "timeout"), (["--hang-timeout=2s"], "failed"), ([], "cancelled")])
def test_an_error_is_named_whatever_ends_the_build(project, flags, outcome):
    project.write("Makefile", "all: slow bad\nbad:\n\t@echo 'bad.c:1:9: error: oops'; false\nslow:\n\tsleep 600\n")
    process = project.start("--report", project.report_path, *flags, "--", "make", "-kj2")
    if not flags:
        process.stderr.readline()
        process.terminate()
    assert "cause:" in process.communicate(timeout=60)[1]
    for report in project.report(), json.loads(project.tbuild("explain", "--json", project.report()["log"]).stdout):
        assert (report["outcome"], report["cause"]["file"]) == (outcome, "bad.c")


def test_a_timeout_without_an_error_blames_nothing(project):
    report = project.build("sh", "-c", "echo last words; sleep 600", flags=["--timeout=0.5s"]).report
    assert (report["cause"], report["advice"]) == (None, [])
    assert "timed out" in project.tbuild("explain", report["log"]).stdout


@pytest.mark.parametrize("listening", [False, True])
def test_an_inherited_notify_socket_makes_no_service(project, manager, listening):
    env = {**project.env, **(manager.env if listening else {"NOTIFY_SOCKET": "/nonexistent"})}
    done = subprocess.run(["sh", "-c", f"{TBUILD} -- printenv NOTIFY_SOCKET; true"], env=env, capture_output=True, text=True)
    assert done.stdout == env["NOTIFY_SOCKET"] + "\n" and "succeeded" in done.stderr
    assert not listening or manager.hear()["READY"] == "1"  # a unit may start tbuild through a shell


def test_a_record_that_is_removed_is_written_again(project):
    done = project.build("sh", "-c", 'echo early; rm -rf "$XDG_STATE_HOME"; echo late; false')
    assert project.tbuild("log").stdout == "early\nlate\n"
    assert json.loads(project.tbuild("status", "--json").stdout) == {**done.report, "state": "finished"}
    assert "written again" in done.stderr


def test_a_log_that_is_lost_for_good_is_not_named(project):
    done = project.build("sh", "-c", 'rm -rf "$XDG_STATE_HOME"; touch "$XDG_STATE_HOME"; false')
    assert done.report["log"] is None and "could not be written again" in done.report["notes"][0]


def test_jobs_do_not_outlive_the_reaper(project):
    project.write("Makefile", "all:\n\ttrap '' TERM; echo $$$$ >pid; exec sleep 600\n")
    process = project.start("--", "make")
    job = await_pid(project.dir / "pid")
    os.kill(os.getpgid(job), signal.SIGKILL)
    assert process.wait(60) == 137 and state(job) is None
