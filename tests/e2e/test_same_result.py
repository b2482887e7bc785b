"""Holding a job back, or running it twice, does not change what the build makes."""
import os
import shutil
import subprocess

import pytest

from conftest import wait_for

# Under a compiler's name, the shell runs its "source". `hog` takes 60 MiB until the named file exists.
HOG = """
    #!/usr/bin/python3
    import os, sys, time
    held = b"x" * (60 << 20)
    open(sys.argv[1], "w").close()
    while not os.path.exists(sys.argv[2]):
        time.sleep(0.05)
"""
TALKER = "echo begin; echo warning >&2; echo >>starts; [ -e killed ] || { touch killed; kill -KILL $$; }; echo end\n"


@pytest.fixture(autouse=True)
def shell_as_compiler(project):
    shutil.copy("/bin/dash", project.dir / "gcc")
    project.write("hog", HOG)


def starts(project):
    return len((project.dir / "starts").read_text())


@pytest.mark.parametrize("redirection, printed, product", [
    ("", "begin\nwarning\nend\n", ""),
    (">>product", "warning\n", "begin\nend\n"),
    ("2>&1 | cat >product", "", "begin\nwarning\nend\n"),
    ("2>product >/dev/null", "", "warning\n"),
])
def test_a_job_that_runs_twice_speaks_once(project, redirection, printed, product):
    project.write("a.c", TALKER)
    project.write("product", "")
    done = project.build("sh", "-c", f"./gcc a.c {redirection}")
    assert (done.returncode, starts(project)) == (0, 2)
    assert (done.stdout, (project.dir / "product").read_text()) == (printed, product)


def test_an_evicted_job_speaks_once(project):
    project.write("a.c", "./hog a-up b-again")
    project.write("b.c", "echo warning >&2; echo >>starts; ./hog b-up b-again")
    process = project.start("--memory", "100M", "--", "sh", "-c",
                            "./gcc a.c & until [ -e a-up ]; do sleep 0.05; done; ./gcc b.c; wait")
    for line in process.stderr:
        if "evicted b.c" in line or "pausing b.c" in line:
            break
    project.write("b-again", "")
    assert (process.stdout.read(), process.wait(60)) == ("warning\n", 0)


def test_ccache_never_hears_of_a_killed_attempt(project):
    project.write("a.c", "int x;\n")
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    project.write("stages/cc1", '#!/bin/sh\ncase " $* " in *" -E "*) ;; *) [ -e killed ] || { touch killed; kill -9 $$; } esac\n'
                                f'exec {cc1} "$@"\n')
    done = project.build("sh", "-c", "ccache gcc -c a.c && ccache gcc -c a.c", env={"COMPILER_PATH": "stages"})
    assert (done.returncode, done.stdout, done.report["memory"]["reruns"]) == (0, "", 1)


@pytest.mark.parametrize("command, prelude", [
    ("./gcc a.c -time=times.txt", ""),
    ("echo -fplugin=mine.so >more; ./gcc a.c @more", ""),
    ("DEPENDENCIES_OUTPUT=deps ./gcc a.c", ""),
    ("./gcc a.c >product", "head -c 6000000 /dev/zero;"),
])
def test_a_job_whose_writes_cannot_be_taken_back_runs_once(project, command, prelude):
    project.write("a.c", prelude + TALKER)
    assert (project.build("sh", "-c", command).returncode, starts(project)) == (137, 1)
    assert not prelude or (project.dir / "product").stat().st_size == 6000000 + len("begin\n")


def test_a_job_fails_if_its_output_cannot_be_written(project):
    project.write("a.c", "head -c 9000 /dev/zero")
    done = project.build("sh", "-c", "trap '' XFSZ; ulimit -f 1; ./gcc a.c >product")
    assert done.returncode == 1 and "error writing to standard output" in done.stdout


def test_the_limit_never_stops_a_program_that_is_unknown(project):
    project.write("run.sh", 'set -em; ./hog "$1" "$2" & wait $!\n')
    project.write("Makefile", "all: a b\na:\n\tbash run.sh a go\nb:\n\tbash run.sh b go\n")
    process = project.start("--memory", "100M", "--report", project.report_path, "--", "make", "-j2")
    assert "passed --memory" in process.stderr.readline()
    project.write("go", "")
    assert process.wait(60) == 0 and project.report()["memory"]["pauses"] == 0


@pytest.mark.parametrize("timer", ["timeout 50", "perl -e 'alarm 50; exec @ARGV'"])
def test_a_job_with_a_time_limit_never_waits(project, timer):
    project.write("a.c", "./hog a-up done")
    project.write("b.c", "./hog b-up a-up; touch done")
    done = project.build("sh", "-c", f"./gcc a.c & until [ -e a-up ]; do sleep 0.05; done; {timer} ./gcc b.c; wait",
                         flags=["--memory", "1M"])
    assert (done.returncode, done.report["memory"]["jobs"]) == (0, 2) and "holding back" not in done.stderr


def test_jobs_that_wait_for_each_other_end_and_are_no_hang(project):
    project.write("a.c", "./hog a-up b-done")
    project.write("b.c", "./hog b-up b-up; touch b-done")
    done = project.build("sh", "-c", "./gcc a.c & until [ -e a-up ]; do sleep 0.05; done; ./gcc b.c; wait",
                         flags=["--memory", "1M", "--hang-timeout", "4s"])
    assert done.returncode == 0 and done.report["memory"]["held_seconds"] > 0


def test_a_hang_is_noticed_while_jobs_are_held(project):
    project.write("a.c", "exec sleep 602")
    project.write("Makefile", "all: a b\na b:\n\t./gcc a.c\n")
    done = project.build("make", "-j2", flags=["--memory", "1K", "--hang-timeout", "2s"])
    assert done.report["stop_reason"]["kind"] == "hung" and done.report["memory"]["held_seconds"] > 0


def test_hundreds_of_small_jobs_fit_where_their_rss_would_not(project):
    project.write("a.c", "echo >>starts; read line <fifo")
    project.write("Makefile", "all: $(shell seq 200) ;\n%:\n\t@./gcc a.c || true\nMakefile: ;\n")
    os.mkfifo(project.dir / "fifo")
    writer = os.open(project.dir / "fifo", os.O_RDWR)
    process = project.start("-q", "--memory", "300M", "--report", project.report_path, "--", "make", "-rj")
    os.write(writer, b"\n" * 20)
    wait_for(lambda: (project.dir / "starts").exists() and starts(project) >= 200)
    os.write(writer, b"\n" * 180)
    assert process.wait(60) == 0 and project.report()["memory"]["evictions"] == 0
    os.close(writer)


def test_the_governor_acts_while_the_disk_stands_still(project):
    project.write("stall.c", """
        #define _GNU_SOURCE
        #include <stdio.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t write(int fd, const void *bytes, size_t length)
        {
            char link[32], path[4096] = "";
            sprintf(link, "/proc/self/fd/%d", fd);
            if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/state/"))
                while (access("stall", F_OK) == 0)
                    usleep(10000);
            return syscall(SYS_write, fd, bytes, length);
        }
        """)
    subprocess.check_call(["cc", "-shared", "-fPIC", "stall.c", "-o", "stall.so"], cwd=project.dir)
    project.write("a.c", "echo >>starts; until [ -e stalled ]; do sleep 0.05; done; ./hog up go")
    script = "./gcc a.c & ./gcc a.c & until [ -e stalled ]; do sleep 0.05; done; seq 200000; wait"
    process = project.start("--memory", "100M", "--", "sh", "-c", script, stdout=subprocess.DEVNULL,
                            env={"LD_PRELOAD": str(project.dir / "stall.so")})
    wait_for(lambda: (project.dir / "starts").exists() and starts(project) == 2)
    project.write("stall", "")
    project.write("stalled", "")
    assert any("evicted" in line or "pausing" in line for line in process.stderr)
    (project.dir / "stall").unlink()
    project.write("go", "")
    assert process.wait(60) == 0 and project.tbuild("log").stdout.endswith("\n199999\n200000\n")
