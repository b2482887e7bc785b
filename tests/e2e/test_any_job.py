"""Jobs that are no C compiler's: rustc, an LTO link's workers, `tbuild job`, and compilers behind sccache."""
import re
import shutil
import socket
import subprocess

import pytest

from conftest import HELD, TBUILD, wait_for
from processes import await_pid, state


def files(report):
    return sorted(job["file"] for job in report["heaviest"])


def test_job_makes_any_command_a_job(project):
    done = project.build("sh", "-c", f"{TBUILD} job -- sh -c 'echo out; exit 3'; echo $?; {TBUILD} job echo again")
    assert (done.stdout, files(done.report)) == ("out\n3\nagain\n", ["echo again"])


def test_job_outside_a_build_just_runs_it(project):
    assert project.tbuild("job", "sh", "-c", "exit 7").returncode == 7
    assert project.tbuild("job", "--", "no-such-program").returncode == 127
    assert project.tbuild("job").returncode == 125


def test_a_job_that_cannot_run_twice_waits_until_the_first_has_shown_its_size(project):
    script = f"for name in a b c; do {TBUILD} job sh -c 'echo >>starts; sleep 0.3' & done; wait"
    done = project.build("sh", "-c", script, flags=["--memory", "100M"])
    assert "holding back sh -c" in done.stderr and (project.dir / "starts").read_text() == "\n" * 3


def test_an_lto_links_workers_are_jobs_inside_it(project):
    project.write("a.c", "int f(int); int main(int count, char **words) { return f(count); }\n")
    project.write("b.c", "__attribute__((noinline)) int f(int count) { return count - 1; }\n")
    link = "gcc -O2 -flto=2 -flto-partition=max a.o b.o -o"
    subprocess.check_call(f"gcc -O2 -flto -c a.c b.c && {link} app && mv app bare", shell=True, cwd=project.dir)
    done = project.build("sh", "-c", f"{link} app", flags=["--memory", "1M"])
    assert sum("ltrans" in file for file in files(done.report)) >= 2 and "app" in files(done.report)
    assert (project.dir / "app").read_bytes() == (project.dir / "bare").read_bytes()


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rustc_is_a_job_but_its_probes_are_not(project):
    rustc = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/bin/rustc"
    project.write("lib.rs", "pub fn f() {}\n")
    project.write("bad.rs", "pub fn f() { g() }\n")
    done = project.build("sh", "-c", f"{rustc} -vV; {rustc} --print cfg; {rustc} --crate-name mine --crate-type lib lib.rs; "
                                     f"{rustc} --crate-type lib bad.rs")
    assert (files(done.report), done.report["failed_job"]) == (["mine"], None)


@pytest.fixture
def sccache(project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        project.env.update(SCCACHE_SERVER_PORT=str(free.getsockname()[1]), SCCACHE_DIR=str(project.home / "cache"),
                           SCCACHE_IDLE_TIMEOUT="120")

    def call(*arguments):
        return subprocess.run(["sccache", *arguments], env=project.env, cwd=project.dir, capture_output=True, text=True)

    project.write("a.c", "int a;\n")
    yield call
    call("--stop-server")


def start_server(sccache):
    """On a busy machine, sccache 0.4 fails about one start in fifty, with or without tbuild."""
    wait_for(lambda: sccache("--zero-stats").returncode == 0)


def test_a_compiler_behind_an_earlier_sccache_server_is_measured_and_ended_with_the_build(project, sccache):
    project.write("as", "#!/bin/sh\necho $$ >as.pid\nexec /usr/bin/python3 -c 'import time; x = b\"x\" * (90 << 20); time.sleep(99)'\n")
    project.write("gcc", '#!/bin/sh\nexec /usr/bin/gcc -B. "$@"\n')
    start_server(sccache)
    build = project.start("--report", project.report_path, "--", "sccache", "./gcc", "-c", "a.c", "-o", "a.o")
    assembler = await_pid(project.dir / "as.pid")
    wait_for(lambda: re.search(r"^  a\.c .*?s +(9|1\d)\d MiB", project.tbuild("live").stdout, re.M))
    build.terminate()
    assert build.wait(60) == 143
    wait_for(lambda: state(assembler) is None)  # it is no descendant of tbuild's, which signals it and cannot reap it
    assert sccache("--stop-server").returncode == 0


def test_compilers_behind_sccache_are_held_back(project, sccache):
    project.write("b.c", "int b;\n")
    project.write("as", f'#!/bin/sh\n{HELD}\nexec /usr/bin/as "$@"\n')
    project.write("gcc", '#!/bin/sh\nexec /usr/bin/gcc -B. "$@"\n')
    start_server(sccache)
    build = project.start("--report", project.report_path, "--memory", "1M", "--", "sh", "-c",
                          "sccache ./gcc -c a.c -o a.o & sccache ./gcc -c b.c -o b.o && wait $!")
    assert any("holding back" in line or "pausing" in line for line in build.stderr)
    project.write("go", "")
    assert (build.wait(60), files(project.report())) == (0, ["a.c", "b.c"])


def test_a_failed_build_leaves_the_server_that_it_started(project, sccache):
    project.build("sh", "-c", "until sccache --zero-stats; do :; done; sccache gcc -c a.c -o a.o; exit 1")
    assert sccache("gcc", "-c", "a.c", "-o", "a.o").returncode == 0
    assert re.search(r"^Compile requests +(\d+)$", sccache("--show-stats").stdout, re.M)[1] == "2"
