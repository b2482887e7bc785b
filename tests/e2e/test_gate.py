"""The gate and the governor, with real compilers and with a stand-in whose size the test chooses."""
import os
import platform
import re
import shutil
import signal
import socket
import subprocess

import pytest

from conftest import ROOT, copy_tbuild, wait_for
from processes import await_pid, state

HELLO = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n'


def compile_standin(folder, *options):
    subprocess.check_call(["cc", "-O1", *options, ROOT / "tests/bench/standin.c", "-o", folder / "g++"])
    return folder / "g++"


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    return compile_standin(tmp_path_factory.mktemp("standin"))


def write_jobs(project, compiler, jobs):
    """Each job is "MIB SECONDS RISE". Returns their objects."""
    names = [f"job{number}" for number in range(len(jobs))]
    for name, job in zip(names, jobs):
        project.write(f"{name}.cc", job)
    project.write("Makefile", f"all: {' '.join(f'{name}.o' for name in names)}\n%.o: %.cc\n\t{compiler} -c $< -o $@\n")
    project.write("build.ninja", f"rule cxx\n  command = {compiler} -c $in -o $out\n"
                  + "".join(f"build {name}.o: cxx {name}.cc\n" for name in names))
    return [project.dir / f"{name}.o" for name in names]


def first_variables(environ):
    """The kernel still has what the gate has taken out of a process's environment."""
    return [assignment for assignment in environ.split("\0") if "=" in assignment]


def starts(project):
    return sum(len(path.read_text().split()) for path in project.dir.glob("*.starts"))


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_eviction_is_invisible_and_sizes_are_remembered(project, standin, tool):
    objects = write_jobs(project, standin, ["70 1 0.6"] * 4)
    done = project.build(tool, "-j4", flags=["--memory", "120M"])
    memory = done.report["memory"]
    assert done.returncode == 0 and "error" not in done.stdout.lower()
    assert [path.read_text() for path in objects] == ["whole"] * 4
    assert not list(project.dir.glob("*.temporary"))
    assert memory["jobs"] == 4 and memory["evictions"] > 0 and memory["lost_seconds"] > 0 and memory["held_seconds"] > 0
    assert "evicted job" in done.stderr
    assert 70 << 10 < done.report["heaviest"][0]["peak_kib"] < 80 << 10

    for path in objects:
        path.unlink()
    again = project.build(tool, "-j4", flags=["--memory", "120M"])
    assert again.returncode == 0 and "holding back job" in again.stderr
    assert "it may need 7" in again.stderr


def claim_of(project, standin, command):
    """Has the command wait behind a job that takes all the memory, and stops the build. Returns what it claimed."""
    project.write("hog.c", "40 600 0")
    build = project.start("--memory", "30M", "--", "sh", "-c", f"{standin} -c hog.c -o hog.o & read go; {command}",
                          stdin=subprocess.PIPE)
    wait_for(lambda: re.search(r"hog.c .* 4\d MiB", project.tbuild("live").stdout))
    print(file=build.stdin, flush=True)
    claim = next(found[1] for line in build.stderr if (found := re.search(r"it may need (\S+ .iB)", line)))
    build.terminate()
    build.wait(60)
    return claim


@pytest.mark.parametrize("header, heavy", [("torch/extension.h", True), ("c10/util/Half.h", False)])
def test_a_job_claims_what_torchs_headers_take(project, standin, header, heavy):
    project.write("src/a.cc", '#include "../inc/common.h"\n')
    project.write("inc/common.h", f'#include "common.h"\n#include <{header}>\n')
    assert (claim_of(project, standin, "g++ -Isite/torch/include -c src/a.cc") == "2.0 GiB") == heavy


def test_a_stopped_job_tells_the_next_build_of_itself_and_its_siblings(project, standin):
    write_jobs(project, standin, ["300 600 0", "1 0 0"])
    build = project.start("--", "make", "job0.o")
    wait_for(lambda: re.search(r"job0.cc .* 30\d MiB", project.tbuild("live").stdout))
    build.terminate()
    build.wait(60)
    assert re.fullmatch(r"3[78]\d MiB", claim_of(project, standin, "make job0.o"))
    assert re.fullmatch(r"30\d MiB", claim_of(project, standin, "make job1.o"))


def test_an_eviction_spares_a_child_that_the_job_inherited(project, standin):
    objects = write_jobs(project, standin, ["70 1 0.6"] * 4)
    project.write("Makefile", f"SHELL = bash\nall: {' '.join(path.name for path in objects)}\n%.o: %.cc\n"
                              f"\texec {standin} -c $< -o $@ 2> >(cat; touch $*.filtered)\n")
    done = project.build("make", "-j4", flags=["--memory", "120M"])
    assert done.returncode == 0 and done.report["memory"]["evictions"] > 0
    wait_for(lambda: len(list(project.dir.glob("*.filtered"))) == 4)


@pytest.mark.parametrize("body, status", [("exit 3", 1), ("kill -USR1 $(cat ../driver); exec sleep 5", 128 + signal.SIGUSR1)])
def test_a_job_that_inherited_a_child_gets_signals_and_ends_as_it_would_bare(project, body, status):
    project.write("in/a.c", HELLO)
    project.write("in/bin/cc1", f"#!/bin/sh\n{body}\n")
    project.build("sh", "-c", "bash -c 'echo $$ >driver; cd in; exec gcc -B bin -c a.c 2> >(cat)'; echo $? >status")
    assert (project.dir / "status").read_text() == f"{status}\n"


def test_a_build_below_a_linker_is_no_part_of_a_link(project):
    project.write("a.c", HELLO)
    project.write("mold.c", "#include <unistd.h>\nint main(int argc, char **argv) { return execvp(argv[2], argv + 2); }\n")
    project.write("Makefile", "a.o:\n\tgcc -c a.c\n\tgcc a.o\n")
    subprocess.check_call(["cc", "mold.c", "-o", "mold"], cwd=project.dir)
    assert project.build("./mold", "-run", "make", "a.o").report["memory"]["jobs"] == 2


def test_configure_probes_are_not_remembered(project):
    def remembered():
        return [line for path in project.state.glob("trees/*.sizes") for line in path.read_text().splitlines()[1:]]

    project.write("heavy.cc", "#include <regex>\n#include <future>\nint main() {}\n")
    project.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.10)
        project(probed CXX)
        try_compile(WORKS ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/heavy.cc)
        add_library(heavy OBJECT heavy.cc)
        """)
    assert project.build("cmake", "-GNinja", ".").report["memory"]["jobs"] > 0
    assert remembered() == []
    assert project.build("ninja").returncode == 0
    assert len(remembered()) == 1


def test_real_compilers_make_the_same_objects_after_eviction(project):
    for number in range(3):
        project.write(f"{number}.cc", f"#include <map>\n#include <string>\nstd::map<int, std::string> map{number};\n")
    project.write("Makefile", "all: 0.o 1.o 2.o\n%.o: %.cc\n\tg++ -c $< -o $@\n")
    temporary = project.home / "tmp"
    temporary.mkdir()
    done = project.build("make", "-j3", flags=["--memory", "70M"], env={"TMPDIR": str(temporary)})
    assert done.returncode == 0 and done.report["memory"]["held_seconds"] > 0
    assert not list(temporary.iterdir())
    governed = {path: path.read_bytes() for path in project.dir.glob("*.o")}
    subprocess.check_call(["make", "-sB"], cwd=project.dir)
    assert len(governed) == 3 and all(path.read_bytes() == content for path, content in governed.items())


def test_plenty_of_memory_holds_nothing_back(project, standin):
    write_jobs(project, standin, ["2 0.3 0.5"] * 8)
    memory = project.build("make", "-j").report["memory"]
    assert (memory["jobs"], memory["evictions"], memory["pauses"], starts(project)) == (8, 0, 0, 8)


def test_a_lone_job_may_exceed_the_limit(project, standin):
    objects = write_jobs(project, standin, ["240 1.5 0.2"])
    done = project.build("make", flags=["--memory", "120M"])
    assert done.returncode == 0 and starts(project) == 1 and objects[0].read_text() == "whole"
    assert any("job0.cc needs more than --memory 120 MiB by itself" in note for note in done.report["notes"])


def test_a_lone_job_that_passes_the_limit_only_with_its_tools_is_named(project, standin):
    write_jobs(project, standin, ["220 2.5 0.2"])
    script = "import subprocess; memory = b'x' * (100 << 20); subprocess.call('make')"
    [note] = project.build("/usr/bin/python3", "-c", script, flags=["--memory", "250M"]).report["notes"]
    assert re.match(r"job0.cc needs more than --memory 250 MiB, with the \d+ MiB of the build's own tools", note)


def test_an_idle_fork_of_a_large_process_is_no_job(project):
    """The first child keeps the script itself from being a job."""
    project.write("fork.py", """import os, subprocess, time
first = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
memory = b"x" * (240 << 20)
if os.fork() == 0:
    time.sleep(3)
    os._exit(0)
os.wait()
del memory
first.communicate()
""")
    done = project.build("/usr/bin/python3", "fork.py", flags=["--memory", "120M"])
    assert done.returncode == 0 and any("passed --memory" in note for note in done.report["notes"])
    assert not any("(process " in note for note in done.report["notes"])


def test_a_killed_compiler_runs_again(project, standin):
    objects = write_jobs(project, standin, ["1 600 0"])
    process = project.start("--report", project.report_path, "--", "make")
    worker = await_pid(project.dir / "job0.cc.starts")
    wait_for(lambda: state(worker) == "S")
    project.write("job0.cc", "1 0 0")
    os.kill(worker, signal.SIGKILL)
    assert process.wait(60) == 0
    assert objects[0].read_text() == "whole" and project.report()["memory"]["reruns"] == 1


def test_a_compiler_that_is_always_killed_fails_in_the_end(project):
    project.write("a.c", HELLO)
    project.write("bin/cc1", "#!/bin/sh\necho >>starts\nkill -KILL $$\n")
    project.write("Makefile", "all:\n\tgcc -B bin -c a.c\n")
    done = project.build("make")
    assert done.returncode == 2 and done.report["cause"]["kind"] == "out-of-memory"
    assert (project.dir / "starts").read_text() == "\n" * 3
    assert "fewer jobs" not in " ".join(done.report["advice"]) and "killed each time" in done.report["notes"][0]
    assert "2 ran again after a kill" in " ".join(done.stderr.split())


@pytest.mark.parametrize("static, flags", [(True, []), (False, ["--no-gate"])])
def test_the_limit_pauses_no_job_out_of_reach_and_says_so(project, standin, static, flags):
    objects = write_jobs(project, compile_standin(project.home, "-static") if static else standin, ["70 3 0.2"] * 3)
    done = project.build("make", "-j3", flags=["--memory", "150M", *flags])
    assert done.returncode == 0 and [path.read_text() for path in objects] == ["whole"] * 3
    assert done.report["memory"]["pauses"] == 0 and starts(project) == 3
    assert any("passed --memory" in note for note in done.report["notes"])
    assert static or "without the gate, --memory holds no job back" in done.stderr.splitlines()[0]


@pytest.mark.parametrize("command, jobs", [
    ("gcc a.c -o a", 1),
    ("clang -c a.c", 1),
    (f"{platform.machine()}-linux-gnu-gcc -c a.c", 1),
    ("gcc -c a.c && ld -r a.o -o b.o", 2),
    ("CCACHE_NODIRECT=1 ccache gcc -c a.c", 1),
    ("gcc --version && gcc -print-search-dirs && gcc -E a.c", 0),
    ("mkdir -p dev/stdexec && gcc -I$PWD/dev/stdexec -c a.c", 1),
    ("env -i /usr/bin/gcc -B/usr/bin -c a.c", 1),
    ("fakeroot gcc -c a.c", 1),
    ("gcc -c a.c && cp a.o b.o && echo '-r ./b.o -o b.o' >in-place && { ld @in-place || true; }", 1),
    ("gcc -E a.c | gcc -x c -c - -o a.o", 0),
    ("mkfifo pipe.c && { gcc -E a.c -o pipe.c & gcc -c pipe.c; }", 0),
])
def test_what_counts_as_a_job(project, command, jobs):
    project.write("a.c", HELLO)
    done = project.build("sh", "-c", command, flags=["--memory", "1M"])
    assert (done.returncode, done.report["memory"]["jobs"]) == (0, jobs)


def test_a_job_sees_and_returns_what_it_would_bare(project):
    """The shell plays the compiler, under a compiler's name."""
    shutil.copy("/bin/bash", project.dir / "gcc")
    project.write("a.c", "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat; exit 7\n")
    project.write("b.c", "kill -USR1 $$\n")
    project.write("c.c", "trap 'exit 9' TERM; touch up; while :; do sleep 0.05; done\n")
    script = ("trap '' HUP; echo in | ./gcc a.c 7<a.c; echo $?; ./gcc b.c; echo $?; "
              "./gcc c.c & until [ -e up ]; do sleep 0.05; done; kill $!; wait $!; echo $?; rm up")
    bare = subprocess.run(["sh", "-c", script], cwd=project.dir, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    done = project.build("sh", "-c", script)
    assert done.stdout == bare.stdout and bare.stdout.endswith("9\n")


def test_a_tree_built_bare_is_up_to_date_and_keeps_no_trace(project):
    project.write("a.c", HELLO)
    project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(a a.c)\n")
    assert project.build("sh", "-c", "cmake -GNinja -B out . && ninja -C out").returncode == 0
    assert "no work to do" in subprocess.check_output(["ninja", "-C", "out"], cwd=project.dir, text=True)
    for path in filter(lambda path: path.is_file(), project.dir.rglob("*")):
        assert b"gate.so" not in path.read_bytes() and b"TBUILD_" not in path.read_bytes()


@pytest.mark.parametrize("options", ["-static", "-fsanitize=address", "-m32"])
def test_other_kinds_of_program_run_quietly(project, options):
    if options == "-m32" and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    project.write("a.c", HELLO)
    done = project.build("sh", "-c", f"gcc {options} a.c && ./a.out && ASAN_OPTIONS=detect_leaks=0 ./a.out")
    assert (done.returncode, done.stdout) == (0, "hello\nhello\n")


def test_the_users_preload_stays(project):
    project.write("a.c", HELLO)
    project.write("mine.c", "int getgid(void) { return 4242; }\n")
    subprocess.check_call(["cc", "-shared", "-fPIC", "mine.c", "-o", "mine.so"], cwd=project.dir)
    done = project.build("sh", "-c", "gcc -c a.c && id -gr",
                         env={"LD_PRELOAD": str(project.dir / "mine.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert (done.stdout, done.report["memory"]["jobs"]) == ("4242\n", 1)


def test_a_prefix_with_a_space(project):
    project.write("a.c", HELLO)
    done = project.build("gcc", "-c", "a.c", executable=copy_tbuild(project.home / "my tools"))
    assert (done.returncode, done.stdout, done.report["memory"]["jobs"]) == (0, "", 1)


def test_without_a_supervisor_the_gate_steps_aside(project):
    project.write("a.c", HELLO)
    variables = dict(line.split("=", 1) for line in first_variables(project.build("cat", "/proc/self/environ").stdout))
    done = subprocess.run(["gcc", "-c", "a.c"], cwd=project.dir, env=variables, capture_output=True)
    assert "TBUILD_GATE" in variables and (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_the_socket_refuses_other_users(project):
    process = project.start("--", "sh", "-c", "cat /proc/self/environ; echo; cat", stdin=subprocess.PIPE)
    address = "\0" + re.search(r"tbuild-\d+-\w+", process.stdout.readline().partition("TBUILD_GATE=")[2])[0]
    client = (f"import os, socket; os.setuid(65534); s = socket.socket(socket.AF_UNIX, {int(socket.SOCK_SEQPACKET)}); "
              f"s.connect({address!r}); s.settimeout(60); print(s.recv(1))")
    assert subprocess.check_output(["/usr/bin/python3", "-c", client], text=True) == "b''\n"


def test_the_build_is_the_oom_killers_first_choice(project):
    assert project.build("cat", "/proc/self/oom_score_adj").stdout == "1000\n"


def test_what_a_crash_left_half_written_is_rebuilt(project, standin):
    objects = write_jobs(project, standin, ["1 600 0"])
    process = project.start("--", "make")
    worker = await_pid(project.dir / "job0.cc.starts")
    group = os.getpgid(worker)
    process.send_signal(signal.SIGSTOP)
    wait_for(lambda: state(process.pid) == "T")
    os.killpg(group, signal.SIGKILL)
    process.kill()
    process.wait(60)
    wait_for(lambda: not state(worker) and not state(group))
    assert objects[0].read_text() == "half"

    (project.dir / "job0.cc").write_text("1 0 0")
    os.utime(project.dir / "job0.cc", (0, 0))
    done = project.build("make")
    assert objects[0].read_text() == "whole" and "half written" in done.stderr


def test_a_job_that_outlives_a_successful_build_finishes(project, standin):
    objects = write_jobs(project, standin, ["1 2 0"])
    script = f"{standin} -c job0.cc -o job0.o & until [ -e job0.cc.starts ]; do sleep 0.05; done"
    assert project.build("sh", "-c", script).returncode == 0
    wait_for(lambda: objects[0].read_text() == "whole")


def test_an_ended_job_leaves_no_output_even_where_make_knows_of_none(project, standin):
    objects = write_jobs(project, standin, ["1 600 0"])
    process = project.start("--", standin, "-c", "job0.cc", "-o", "job0.o")
    await_pid(project.dir / "job0.cc.starts")
    process.terminate()
    assert process.wait(60) == 143 and not objects[0].exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("options, held, left", [
    ("-MMD", "as", []), ("-Wp,-MD,a.d", "as", []), ("-MMD -MFa.d", "cc1", ["a.d", "a.o"])])
def test_an_ended_jobs_output_goes_or_stays_with_its_dependency_file(project, ending, options, held, left):
    project.write("a.c", HELLO)
    for name in "a.o", "a.d":
        project.write(name, "old")
    project.write(f"bin/{held}", "#!/bin/sh\necho $$ >held\nexec sleep 600\n")
    process = project.start("--", "sh", "-c", f"gcc -B bin {options} -c a.c; :")
    await_pid(project.dir / "held")
    process.send_signal(ending)
    process.wait(60)
    assert sorted(path.name for path in project.dir.glob("a.[do]")) == left


def test_a_packages_sizes_outlast_its_temporary_folder(project, standin):
    project.write("bin/pip", f"""
        #!/bin/sh -e
        tree=$(mktemp -d -p "$HOME")
        mkdir "$tree/csrc" "$tree/build"
        touch "$tree/setup.py"
        for name in a b; do echo 70 0.5 0.1 >"$tree/csrc/$name.cc"; done
        cd "$tree/build"
        for name in a b; do {standin} -c "$tree/csrc/$name.cc" -o "$tree/build/$name.o" & done
        wait
        """)

    def install(name):
        return project.build("bin/pip", "install", name, flags=["--memory", "100M"])

    assert {job["file"] for job in install("flash-attn").report["heaviest"]} == {"csrc/a.cc", "csrc/b.cc"}
    assert len(list(project.state.glob("trees/*.sizes"))) == 1
    keys = lambda: {line.split()[0] for path in project.state.glob("trees/*.sizes") for line in path.read_text().splitlines()[1:]}
    first = keys()
    assert install("flash_attn==2.8.3").returncode == 0
    assert len(first) == 2 and keys() == first
    assert install("xformers").returncode == 0
    assert len(list(project.state.glob("trees/*.sizes"))) == 2
