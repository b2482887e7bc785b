"""Stopping at the first failed job, and leaving healthy builds alone.

A job that waits for the file `go` never ends by itself, so a build that ends at all was stopped."""
import shutil
import subprocess

import pytest

from conftest import await_rounds, wait_for
from processes import await_pid, state

BROKEN = "int main(void) { return oops; }\n"
SLOW = """
    #!/bin/sh
    echo half >"$1"
    echo $$ >"$1.pid"
    until [ -e go ]; do sleep 0.1; done
    echo whole >"$1"
"""
AFTER = '#!/bin/sh\nfor job; do until [ -e "$job.pid" ]; do sleep 0.05; done; done\n'
# Processes are dated in the ticks of this clock.
NEXT_TICK = "#!/bin/sh\nread was _ </proc/uptime; until read now _ </proc/uptime; [ $now != $was ]; do :; done\n"
MAKEFILE = "all: slow bad.o\nslow:\n\t./slow.sh $@\nbad.o:\n\t./after.sh slow\n\tcc -c bad.c\n"
NINJA = """
    rule run
      command = $script
    build slow: run
      script = ./slow.sh slow
    build bad.o: run
      script = ./after.sh slow && cc -c bad.c
"""
GATE_MODES = pytest.mark.parametrize("flags", [[], ["--no-gate"]], ids=["gate", "no-gate"])


@pytest.fixture
def failing(project):
    """A compile error beside a job that has half written its output."""
    for name, text in {"bad.c": BROKEN, "slow.sh": SLOW, "after.sh": AFTER, "next-tick.sh": NEXT_TICK,
                       "Makefile": MAKEFILE, "build.ninja": NINJA}.items():
        project.write(name, text)
    return project


def assert_stopped(project, done, *jobs):
    assert done.report["outcome"] == "failed"
    assert "oops" in done.report["cause"]["text"] and "oops" in done.stderr
    for job in jobs or ["slow"]:
        assert state(await_pid(project.dir / f"{job}.pid")) is None
        assert not (project.dir / job).exists()


@GATE_MODES
@pytest.mark.parametrize("tool, status", [("make", 2), ("ninja", 1)])
def test_stops_and_continues(failing, tool, status, flags):
    done = failing.build(tool, "-j2", flags=flags)
    assert_stopped(failing, done)
    # Without the gate, a make that SIGTERM catches just as it reaps a job still exits with its own status.
    assert done.returncode in ({1, status} if flags else {status})

    failing.write("bad.c", "int fixed;\n")
    failing.write("go", "")
    assert failing.build(tool, "-j2", flags=flags).returncode == 0
    assert (failing.dir / "slow").read_text() == "whole\n"


@GATE_MODES
def test_recursive_make_with_siblings(failing, flags):
    failing.write("Makefile", MAKEFILE.replace("after.sh slow", "after.sh slow one two"))
    failing.write("job.mk", "one two:\n\t./slow.sh $@\n")
    failing.write("top.mk", "all: a b c\na:\n\t$(MAKE) -f job.mk one\nb:\n\t$(MAKE)\nc:\n\t$(MAKE) -f job.mk two | cat\n")
    assert_stopped(failing, failing.build("make", "-j8", "-f", "top.mk", flags=flags), "slow", "one", "two")


def test_make_inside_a_ninja_job(failing):
    failing.write("Makefile", MAKEFILE.replace("after.sh slow", "after.sh slow other"))
    failing.write("build.ninja", "rule run\n  command = $script\nbuild nested: run\n  script = make -j2\n"
                                 "build other: run\n  script = ./slow.sh other\n")
    assert_stopped(failing, failing.build("ninja", "-j2"), "slow", "other")


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_under_cmake(failing, generator):
    failing.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.10)
        project(p NONE)
        add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/slow COMMAND ./slow.sh slow WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        add_custom_target(waits ALL DEPENDS ${CMAKE_SOURCE_DIR}/slow)
        add_custom_target(fails ALL COMMAND ./after.sh slow COMMAND cc -c bad.c WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
    """)
    assert_stopped(failing, failing.build("sh", "-c", f"cmake -B out -G '{generator}' . && cmake --build out -- -j4"))


@GATE_MODES
@pytest.mark.parametrize("language", ["de", "ja"])
def test_in_another_language(failing, language, flags):
    done = failing.build("make", "-j2", flags=flags, env={"LANGUAGE": language})
    assert_stopped(failing, done)
    if "Waiting for unfinished" in done.stdout:
        pytest.skip("this make has no translations")


@pytest.mark.parametrize("tool", ["make", "ninja"])
@pytest.mark.parametrize("trap", ["''", "'echo later >slow; exit 0'"], ids=["ignores", "lies"])
def test_a_job_that_will_not_die_properly(failing, tool, trap):
    failing.write("slow.sh", SLOW.replace("echo half", f"trap {trap} TERM; echo half"))
    assert_stopped(failing, failing.build(tool, "-j2"))


def test_an_ignored_recipe_that_was_ended_is_not_up_to_date(failing):
    failing.write("Makefile", MAKEFILE.replace("\t./slow.sh $@", "\t-./slow.sh $@\n\ttouch $@"))
    assert_stopped(failing, failing.build("make", "-j2"))


@GATE_MODES
@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_child_that_is_no_job_is_spared(failing, tool, flags):
    script = f"(trap 'touch hurt' TERM; ./slow.sh other) & ./after.sh other; ./next-tick.sh; exec {tool} -j2"
    failing.write("fail-then-finish", f"#!/bin/sh\nsh -c \"{script}\"\ntouch go\n"
                                      "until grep -q whole other || [ -e hurt ]; do sleep 0.05; done\n")
    assert failing.build("./fail-then-finish", flags=flags).returncode == 0
    assert not (failing.dir / "hurt").exists() and not (failing.dir / "slow").exists()


def test_eager_needs_no_failed_job(failing):
    done = failing.build("sh", "-c", "cc -c bad.c; sleep 600", flags=["--stop=eager"])
    assert (done.returncode, done.report["outcome"]) == (1, "failed")
    assert "oops" in done.report["cause"]["text"]


@pytest.mark.parametrize("command, flags", [
    (["make", "-j2"], ["--stop=never"]),
    (["ninja", "-j2"], ["--stop=never"]),
    (["make", "-j2", "-k"], []),
    (["make", "-j2", "-f", "keeps-going.mk"], []),
    (["make", "-j2", "-f", "keeps-going.mk"], ["--no-gate"]),
    (["ninja", "-j2", "-vk0"], []),
    (["ninja", "-j2", "-k", "0"], ["--no-gate"]),
])
def test_a_failure_that_stops_nothing_is_shown(failing, command, flags):
    failing.write("keeps-going.mk", "MAKEFLAGS += -k\n" + MAKEFILE)
    process = failing.start("--report", failing.report_path, *flags, "--", *command)
    assert "oops" in process.stderr.readline()
    failing.write("go", "")
    assert process.wait(60) != 0
    assert (failing.dir / "slow").read_text() == "whole\n"
    assert "oops" in failing.report()["cause"]["text"]


# Each recipe runs beside quiet work that outlasts it, in a sub-make at the same level.
ALARMS = {
    "ignored recipe": "-cc -c bad.c",
    "or true": "cc -c bad.c || true",
    "optional sub-make with jobs": "-$(MAKE) -f Makefile",
    "optional sub-make that has exited": "-$(MAKE) -f Makefile bad.o -o slow",
    "make a or make b": "$(MAKE) -f Makefile || $(MAKE) -f top.mk nothing",
    "ninja or fallback": "ninja -j2 || true",
    "make -k": "touch go; $(MAKE) -k -f Makefile || true",
    "make -i": "touch go; $(MAKE) -i -f Makefile",
    "probe": "if cc -c bad.c; then echo yes; else echo 'checking for oops... no'; fi",
    "caught traceback": "/usr/bin/python3 -c 'import traceback; exec(\"try: 1/0\\nexcept Exception: traceback.print_exc()\")'",
    "git": "git -C / rev-parse HEAD || true",
    "error.cpp": "echo 'int error;' >error.cpp; cc -x c -c error.cpp; echo 'Building CXX object error.cpp.o'",
    "an old log": "cat old.log",
}
OLD_LOG = "FAILED: work\nmake[1]: *** [work] Error 1\nmake[1]: *** Waiting for unfinished jobs....\n"


@GATE_MODES
def test_healthy_builds_finish_untouched(failing, flags):
    running = {}
    failing.write("old.log", OLD_LOG)
    for name, recipe in ALARMS.items():
        folder = shutil.copytree(failing.dir, failing.home / name)
        (folder / "top.mk").write_text(
            f"all: alarm real\nalarm:\n\t{recipe}\n\ttouch alarmed\nreal:\n\t$(MAKE) -f top.mk work\nnothing:\n"
            "work:\n\t@until [ -e enough ]; do sleep 0.2; done; touch $@\n")
        if "exited" in name:
            (folder / "slow.pid").touch()
        running[name] = failing.start("--report", "report.json", f"--name=n{len(running)}n", *flags, "--", "make", "-j8",
                                      "-f", "top.mk", cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: all((failing.home / name / "alarmed").exists() or running[name].poll() for name in running))
    await_rounds(failing.record("n0n"), 4)
    for name in running:
        (failing.home / name / "enough").touch()
    for name, process in running.items():
        assert process.wait(120) == 0, name
        assert (failing.home / name / "work").exists(), name
        assert '"cause": null' in (failing.home / name / "report.json").read_text(), name


@GATE_MODES
def test_a_failure_inside_a_healthy_ninja_job(failing, flags):
    failing.write("inner/build.ninja", "rule r\n  command = false\nbuild work: r\n")
    failing.write("build.ninja", "rule run\n  command = $script\nbuild optional: run\n  script = ninja -C inner || touch alarmed\n"
                                 "build work: run\n  script = ./slow.sh work\n")
    process = failing.start(*flags, "--", "ninja", "-j2")
    wait_for((failing.dir / "alarmed").exists)
    await_rounds(failing.record(), 3)
    failing.write("go", "")
    assert process.wait(60) == 0


@pytest.mark.parametrize("later", ["cc -c later.c", "echo absent.h is not here; false"])
def test_a_tolerated_failure_is_not_blamed_for_a_later_one(failing, later):
    failing.write("later.c", "#include <absent.h>\n")
    failing.write("top.mk", f"all:\n\t{later}\n")
    done = failing.build("sh", "-c", "make -s -j2 || make -s -f top.mk")
    assert not (failing.dir / "slow").exists()
    assert "absent.h" in done.report["cause"]["text"]
