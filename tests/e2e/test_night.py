"""What a night leaves for the morning: warnings, stacks of builds, what was built from what, and what has changed."""
import getpass
import hashlib
import json
import os
import subprocess
import time

import pytest

from conftest import HELD, wait_for

USER = f"User={getpass.getuser()}\n"


def status(project, name):
    return json.loads(project.tbuild("status", "--json", name).stdout)


def configure(project, name, text):
    return project.write(f"{name}.conf", f"{USER}Directory=.\n{text}")


def git(project, *words):
    return subprocess.check_output(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words],
                                   cwd=project.dir, env=project.env, text=True).strip()


def test_a_warning_reaches_everyone_who_may_look(project):
    project.write("site/all.pkg", "[mine]\nfiles: mine.txt\nwarn: odd: the moon is full\ntry: wait\n")
    project.write("mine.txt", "")
    project.write("setup.py", f"import os\nos.system({HELD!r})\n")
    hook = 'printf "%s|%s" "$TBUILD_SUMMARY" "$TBUILD_WARNINGS" >hooked'
    started = project.tbuild("--detach", "--name", "n", "--rules", "site", "--on-finish", hook, "--",
                             "/usr/bin/python3", "setup.py", "build")
    running = project.tbuild("status").stdout
    project.write("go", "")
    waited = project.tbuild("wait", "n")
    summary, warnings = (project.dir / "hooked").read_text().split("|")
    views = [started.stderr, running, waited.stderr, summary, warnings, project.tbuild("status").stdout,
             project.tbuild("list").stdout, project.tbuild("report", "--html", "-").stdout]
    assert waited.returncode == 0 and ["the moon is full" in view for view in views] == [True] * len(views)


@pytest.mark.parametrize("mistake, said", [
    ("Directory=gone\n", "cannot enter"),
    ("Colour=red\nDirectory=.\n", "unknown setting"),
    ("Directory=.\nRequires=absent\n", "there is no"),
    ("Directory=.\nRequires=night\n", "in a circle"),
    ("Directory=.\nSysroot=/no/such\n", "sysroot"),
])
@pytest.mark.parametrize("starter", ["manager", "cron", "detach"])
def test_a_night_that_cannot_start_leaves_a_record_and_runs_its_hook(project, manager, mistake, said, starter):
    path = project.write("night.conf", f"{mistake}{USER}Command=touch built\nOnFinish=echo \"$TBUILD_CAUSE\" >{project.dir}/hooked\n")
    done = project.tbuild("--config", path, f"--detach={starter == 'detach'}", env=manager.env if starter == "manager" else {})
    assert (done.returncode, done.stderr.count(said)) == (125, 1)
    assert starter != "manager" or "READY" not in manager.hear()
    project.tbuild("wait", "night")
    assert (status(project, "night")["outcome"], (project.dir / "built").exists()) == ("refused", False)
    assert said in (project.dir / "hooked").read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_runs_no_hook_for_a_file_that_names_nobody(project, manager):
    path = project.write("night.conf", f"Directory=.\nCommand=true\nOnFinish=touch {project.dir}/hooked\n")
    project.tbuild("--config", path, env=manager.env)
    assert status(project, "night")["outcome"] == "refused" and not (project.dir / "hooked").exists()


@pytest.mark.parametrize("command, result, hooked", [
    ("true", "success", "ok\n"),
    ("false", "exit-code", "failed\n"),
    (f"touch began; {HELD}", "signal", "interrupted\n"),
    (None, "exit-code", "refused\n"),
])
def test_a_unit_that_has_stopped_has_one_record_and_has_run_its_hook_once(project, command, result, hooked):
    path = configure(project, "night", f"Command={command}\nOnFinish=echo $TBUILD_OUTCOME >>hooked\n")
    unit = {"INVOCATION_ID": "5eed"}
    if command:
        service = project.start("--config", path, env=unit)
        if result == "signal":
            wait_for((project.dir / "began").exists)
            service.kill()
        service.wait(60)
    assert project.tbuild("stopped", path, env={**unit, "SERVICE_RESULT": result}).returncode == 0
    assert ((project.dir / "hooked").read_text(), len(list(project.state.glob("runs/*")))) == (hooked, 1)


def test_a_count_that_has_ended_is_not_the_progress(project):
    """As between two extensions of one package."""
    project.write("build.ninja", "rule run\n command = $do\nbuild a: run\n do = true\n"
                                 "build b: run a\n do = until [ -e go ]; do sleep 0.1; done\n")
    project.start("--name", "night", "--", "sh", "-c", "ninja && sleep 600")
    wait_for(lambda: (project.record() / "live.json").exists())
    wait_for(lambda: status(project, "night")["line"].startswith("50% 1/2"))
    project.write("go", "")
    line = wait_for(lambda: "50%" not in (now := status(project, "night")["line"]) and now)
    assert "%" not in line and "seconds_left" not in status(project, "night")


def test_a_failed_hook_is_on_record(project):
    done = project.build("true", flags=["--on-finish", "exit 4"])
    assert done.returncode == 0 and "status 4" in done.report["hook_failure"]
    assert "status 4" in project.tbuild("status").stdout and "status 4" in project.tbuild("list").stdout


@pytest.mark.parametrize("first, order, outcomes", [
    ("true", "base pulled middle top ", ["ok", "ok", "ok"]),
    ("false", "base ", ["failed", "refused", "refused"]),
])
def test_the_last_build_starts_the_stack(project, first, order, outcomes):
    configure(project, "base", f"Command=printf 'base ' >>order; {first}\n")
    configure(project, "middle", "Requires=base\nPrepare=printf 'pulled ' >>order\nCommand=printf 'middle ' >>order\n")
    top = configure(project, "top", "Requires=middle, tbuild@base.service\nCommand=printf 'top ' >>order\n")
    done = project.tbuild("--config", top)
    assert (project.dir / "order").read_text() == order
    assert [status(project, name)["outcome"] for name in ("base", "middle", "top")] == outcomes
    assert ("because base did not succeed" in done.stderr) == (first == "false")


def date_records(project, offset):
    """As if they were written so many seconds from now, and the clock had been set since."""
    for start in project.state.glob("runs/*/run.json"):
        run = json.loads(start.read_text())
        start.write_text(json.dumps({**run, "serial": run["serial"] + offset * 10**6}))
        os.utime(start, (time.time() + offset,) * 2)


def test_a_clock_that_was_set_back_upsets_no_order(project):
    configure(project, "base", "Command=test -e good\n")
    top = configure(project, "top", "Requires=base\nCommand=echo >>built\n")
    project.write("good", "")
    assert project.tbuild("--config", top).returncode == 0
    good = status(project, "base")["id"]
    date_records(project, 86400)
    (project.dir / "good").unlink()
    assert project.tbuild("--config", top).returncode == 125 and (project.dir / "built").read_text() == "\n"
    assert status(project, "base")["last_good"]["id"] == good and project.tbuild("changes", "base").stdout.startswith(good)
    assert [run["outcome"] for run in json.loads(project.tbuild("list", "--json").stdout)] == ["refused", "failed", "ok", "ok"]


def test_a_namesake_does_not_stand_in_for_a_required_build(project):
    configure(project, "base", "Command=false\nQueue=no\n")
    project.start("--name", "base", "--", "sh", "-c", f"touch began; {HELD}")
    wait_for((project.dir / "began").exists)
    done = project.tbuild("--config", configure(project, "top", "Requires=base\nCommand=true\n"))
    assert done.returncode == 125 and "because base did not succeed" in done.stderr


def test_a_required_build_that_is_running_is_not_started_again(project):
    project.start("--config", configure(project, "base", f"Command=echo >>runs; {HELD}\n"))
    wait_for((project.dir / "runs").exists)
    top = project.start("--config", configure(project, "top", "Requires=base\nCommand=true\n"))
    assert "waiting for base" in top.stderr.readline()
    project.write("go", "")
    assert (top.wait(60), (project.dir / "runs").read_text()) == (0, "\n")


def test_stopping_a_stack_stops_the_builds_that_it_started_and_no_other(project):
    project.start("--config", configure(project, "other", f"Queue=no\nCommand=touch other; {HELD}\n"))
    configure(project, "base", f"Queue=no\nCommand=touch base; {HELD}\n")
    configure(project, "middle", "Requires=base\nCommand=true\n")
    wait_for((project.dir / "other").exists)
    top = project.start("--config", configure(project, "top", "Requires=middle other\nCommand=true\n"))
    assert "waiting for middle" in top.stderr.readline() and wait_for((project.dir / "base").exists)
    assert project.tbuild("stop", "top").returncode == 0
    assert [status(project, name)["outcome"] for name in ("top", "middle", "base")] == ["cancelled"] * 3
    project.write("go", "")
    assert project.tbuild("wait", "other").returncode == 0


def test_changes_after_a_stack_compares_the_build_that_failed(project):
    configure(project, "base", "Command=test -z \"$CFLAGS\"\n")
    configure(project, "middle", "Requires=base\nCommand=true\n")
    top = configure(project, "top", "Requires=middle\nCommand=true\n")
    assert [project.tbuild("--config", top, env=env).returncode for env in ({}, {"CFLAGS": "-O9"})] == [0, 125]
    assert status(project, "top")["stop_reason"]["run"] == status(project, "base")["id"]
    assert project.tbuild("changes").stdout == project.tbuild("changes", "base").stdout != ""


def test_a_report_is_not_written_elsewhere_when_its_folder_is_gone(project):
    mine = project.write("report.json", "mine")
    done = project.tbuild("--config", project.write("night.conf", f"{USER}Directory=gone\nReport=report.json\nCommand=true\n"))
    assert (done.returncode, mine.read_text()) == (125, "mine")


def test_the_preparation_counts_towards_the_timeout(project):
    """Either half fits in the limit, and a slow machine only makes them longer."""
    assert project.tbuild("--config", configure(project, "night", "Timeout=3s\nPrepare=sleep 2\nCommand=sleep 2\n")).returncode == 124


def test_a_failed_preparation_fails_the_run(project):
    path = configure(project, "night", "Prepare=echo 'fatal: no route'; exit 9\nCommand=touch built\n")
    assert project.tbuild("--config", path).returncode == 9 == project.tbuild("wait").returncode
    assert status(project, "night")["stop_reason"]["kind"] == "prepare-failed" and not (project.dir / "built").exists()


def test_lines_of_the_log_are_counted_from_before_the_preparation(project):
    project.tbuild("--config", configure(project, "night", "Prepare=seq 5\nCommand=echo 'a.c:1:1: error: x'; false\n"))
    assert status(project, "night")["cause"]["line"] == 6


def test_a_wait_in_the_queue_names_the_holder_and_has_a_limit(project):
    project.start("--queue", "--name", "holder", "--", "sh", "-c", f"touch began; {HELD}")
    wait_for((project.dir / "began").exists)
    waiter = project.start("--queue", "--name", "waiter", "--", "true")
    assert "-holder" in waiter.stderr.readline() and status(project, "waiter")["state"] == "waiting"
    done = project.build("touch", "built", flags=["--queue", "--queue-timeout", "0.1s"])
    project.write("go", "")
    assert (done.returncode, done.report["stop_reason"]["kind"]) == (124, "queue-timeout")
    assert f"{getpass.getuser()}'s run" in done.stderr and not (project.dir / "built").exists()
    assert [line.split()[0][16:] for line in project.tbuild("list", "holder").stdout.splitlines()[1:]] == ["holder"]


def test_a_record_says_what_was_built_from_what(project):
    project.write("a.c", "int a;\n")
    project.write("dist/old-1-py3-none-any.whl", "old")
    git(project, "init", "-q")
    git(project, "add", "a.c")
    git(project, "commit", "-qm", "one")
    script = "ccache cc -c a.c; ccache cc -c a.c; mkdir 'o ut'; printf new >'o ut/new-1-py3-none-any.whl'"
    report = project.build("sh", "-c", script, "o ut", flags=["--on-finish", 'cp "$TBUILD_WHEELS" copied']).report
    assert report["artifacts"] == [{"path": str(project.dir / "o ut/new-1-py3-none-any.whl"), "bytes": 3,
                                    "sha256": hashlib.sha256(b"new").hexdigest()}]
    assert (project.dir / "copied").read_text() == "new" and report["ccache"] == {"hits": 1, "misses": 1}
    assert [report["facts"][key] for key in ("commit", "dirty", "host")] == [git(project, "rev-parse", "HEAD"), False,
                                                                            os.uname().nodename]


def test_wheels_are_told_from_old_ones_whatever_the_clock_says(project):
    project.write("dist/old-1-py3-none-any.whl", "old")
    project.write("dist/again-1-py3-none-any.whl", "old")
    project.write("behind.c", """
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *now)
        {
            int status = syscall(SYS_clock_gettime, clock, now);
            now->tv_sec -= clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? 86400 : 0;
            return status;
        }
        """)
    subprocess.run("cc -shared -fPIC behind.c -o behind.so", shell=True, cwd=project.dir, check=True)
    project.env["LD_PRELOAD"] = str(project.dir / "behind.so")
    project.env["ASAN_OPTIONS"] = project.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    report = project.build("sh", "-c", "printf new >dist/again-1-py3-none-any.whl").report
    assert [os.path.basename(wheel["path"]) for wheel in report["artifacts"]] == ["again-1-py3-none-any.whl"]


def test_a_failure_says_what_has_changed_since_the_last_good_run(project):
    project.write("check", "true\n")
    git(project, "init", "-q")
    git(project, "add", "check")
    git(project, "commit", "-qm", "good")
    good = git(project, "rev-parse", "HEAD")
    project.build("sh", "check")
    assert project.tbuild("changes").returncode == 125
    project.build("true")
    project.write("check", "false\n")
    git(project, "commit", "-qam", "bad")
    project.build("sh", "check")
    failed = project.build("sh", "check", env={"CXXFLAGS": "-O9"})
    change = f"commit {good[:10]} -> {git(project, 'rev-parse', 'HEAD')[:10]}"
    assert failed.report["last_good"]["changes"] == [change, "CXXFLAGS (unset) -> -O9"]
    assert change in failed.stderr
    changes = project.tbuild("changes").stdout
    assert change in changes and "CXXFLAGS" in changes and "time:" in changes


def test_the_source_is_unknown_beside_a_record_with_no_commit(project):
    project.build("true")
    git(project, "init", "-q")
    git(project, "commit", "-qm", "one", "--allow-empty")
    project.build("true")
    changes = project.tbuild("changes").stdout
    assert "not compared, since only one run records them: commit" in changes and "nothing" not in changes


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_error_in_a_librarys_template_is_shown_at_the_users_line(project, compiler):
    project.write("mine.cpp", "#include <algorithm>\nstruct s {};\nvoid f(s *a) { std::max(a[0], a[1]); }\n")
    done = project.build(compiler, "-c", "mine.cpp", env={"GITHUB_ACTIONS": "true"})
    assert "::error file=mine.cpp,line=3," in done.stderr and " mine.cpp:3: error" in project.tbuild("list").stdout
    assert "<code>mine.cpp:3</code>" in project.tbuild("report", "--html", "-").stdout


@pytest.mark.parametrize("words", [["true"], ["doctor"], ["env"]])
def test_a_sysroot_must_exist(project, words):
    done = project.tbuild(*words[:words[0] != "true"], "--sysroot", "nowhere", "--", "true")
    assert done.returncode == 125 and "nowhere" in done.stderr


def test_the_watchdog_is_fed_while_a_probe_takes_its_time(project, manager):
    project.write(".git", "")
    project.write("bin/git", f"#!/bin/sh\n{HELD}\n")
    env = {**manager.env, "WATCHDOG_USEC": "1000000", "PATH": f"{project.dir}/bin:/usr/bin:/bin"}
    project.start("--", "touch", "built", env=env)
    assert "READY" in manager.hear() and manager.hear() == {"WATCHDOG": "1"}
    project.write("go", "")
