"""Several builds on one machine, `tbuild set` and `tbuild live`. tests/systemd has builds that compete for memory."""
import fcntl
import os
import shutil
import signal

import pytest

from conftest import HELD, wait_for
from processes import await_pid, state

# Under a compiler's name, the shell runs its "source". The subshell avoids vfork(), in which a stopped shell shows as D.
JOB = "echo $$ >$0.pid; until [ -e $0.go ]; do (sleep 0.05); done\n"


@pytest.fixture(autouse=True)
def shell_as_compiler(project):
    shutil.copy("/bin/dash", project.dir / "gcc")
    for name in "abc":
        project.write(f"{name}.c", JOB)
    yield
    for name in "abc":
        project.write(f"{name}.c.go", "")


def start(project, name, script, *flags):
    return project.start("--name", name, *flags, "--", "sh", "-c", script)


def live(project):
    return project.tbuild("live").stdout


def await_line(process, text):
    assert any(text in line for line in process.stderr)


def test_live_shows_every_build_and_its_jobs(project):
    assert "no build is running" in project.tbuild("live").stderr
    builds = [start(project, "one", "./gcc a.c", "--queue"), start(project, "two", "./gcc b.c", "--memory", "1G")]
    wait_for(lambda: "\n  a.c " in live(project) and "\n  b.c " in live(project))
    start(project, "three", "true", "--queue")
    wait_for(lambda: "Waiting for" in live(project))
    builds[1].send_signal(signal.SIGSTOP)
    wait_for(lambda: "suspended" in live(project))
    builds[1].kill()
    wait_for(lambda: "-two" not in live(project))
    assert "-one (" in live(project)


def test_a_peer_file_holds_no_text_and_goes_with_its_build(project):
    project.write("secret.c", JOB)
    build = start(project, "secret", "./gcc secret.c")
    await_pid(project.dir / "secret.c.pid")
    [published] = project.dir.parent.glob("tbuild-peer-*")
    assert published.stat().st_mode & 0o777 == 0o644 and b"secret" not in published.read_bytes()
    published.unlink()  # as logind does
    wait_for(lambda: list(project.dir.parent.glob("tbuild-peer-*")))
    project.write("secret.c.go", "")
    assert build.wait(60) == 0 and not list(project.dir.parent.glob("tbuild-peer-*"))


def test_nonsense_among_the_peers_is_passed_over(project):
    folder = project.dir.parent
    os.mkfifo(folder / "tbuild-peer-fifo")
    (folder / "tbuild-peer-link").symlink_to("/dev/zero")
    (folder / "tbuild-peer-folder").mkdir()
    files = [(folder / f"tbuild-peer-{number}").open("wb", buffering=0) for number in range(3)]
    for file, start_of_it in zip(files, [b"", b"tbuild-peer 1\n\0\0", b"tbuild-peer 2\n\0\0"]):
        file.write(start_of_it + b"\xff" * 20000)
        fcntl.lockf(file, fcntl.LOCK_EX)
    project.write("a.c.go", "")
    done = project.build("./gcc", "a.c")
    assert (done.returncode, done.report["memory"]["held_seconds"], live(project)) == (0, 0, "")
    for file in files:
        file.close()


def test_set_pauses_and_holds_jobs_and_lets_them_go(project):
    build = start(project, "night", "./gcc a.c & until [ -e a.c.pid ]; do sleep 0.05; done; ./gcc b.c & "
                                    "until [ -e more ]; do sleep 0.05; done; ./gcc c.c; wait")
    first, second = await_pid(project.dir / "a.c.pid"), await_pid(project.dir / "b.c.pid")
    assert "has its new limits" in project.tbuild("set", "night", "--jobs", "1", "--memory", "2G").stderr
    wait_for(lambda: state(second) == "T")
    project.write("more", "")
    await_line(build, "holding back c.c by the limit on jobs")
    assert state(first) != "T" and "waits by the limit on jobs" in wait_for(lambda: "c.c" in (text := live(project)) and text)
    project.tbuild("set", "--jobs", "none")
    await_pid(project.dir / "c.c.pid")
    for name in "abc":
        project.write(f"{name}.c.go", "")
    assert "memory 2.0 GiB, jobs none" in " ".join(build.stderr.read().split()) and build.wait(60) == 0
    late = project.tbuild("set", "night", "--jobs", "1")
    assert late.returncode == 125 and "is not running" in late.stderr


@pytest.mark.parametrize("flags, said", [([], "needs something"), (["--jobs", "0"], "from 1 up"), (["--memory", "6"], "such as")])
def test_set_refuses(project, flags, said):
    project.build("true")
    done = project.tbuild("set", *flags)
    assert done.returncode == 125 and said in done.stderr


def test_dead_entries_hide_no_build(project):
    """Some are made before its entry and some after, whichever way the folder lists them."""
    def litter(numbers):
        for number in numbers:
            os.mkfifo(f"{project.env['TBUILD_PEERS']}/tbuild-peer-dead{number}")

    litter(range(2000))
    project.start("--name", "hidden", "--", "sh", "-c", HELD)
    wait_for(lambda: list(project.dir.parent.glob("tbuild-peer-??????")))
    litter(range(2000, 4000))
    wait_for(lambda: "hidden" in project.tbuild("live").stdout)
