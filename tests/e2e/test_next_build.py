"""After tbuild has stopped a build, the next one makes what it would have made after a bare failure."""
import os
import re
import subprocess
import time

import pytest

from conftest import HELD, wait_for

GATE_MODES = pytest.mark.parametrize("flags", [[], ["--no-gate"]], ids=["gate", "no-gate"])
FAIL = "until [ -e began ]; do sleep 0.05; done; test -e fixed"
HALF = f"touch began; {HELD}"


def write_makefile(project, rules):
    project.write("Makefile", f"all: made bad\nbad:\n\t{FAIL}\n{rules}\n")


def await_age(path):
    """Files and processes have coarse clocks, so one that is only just older than make might be make's work."""
    wait_for(lambda: time.time() - path.stat().st_ctime > 0.1)


def build_again(project, *command):
    project.write("fixed", "")
    project.write("go", "")
    subprocess.check_call(command, cwd=project.dir, stdout=subprocess.DEVNULL)


@GATE_MODES
@pytest.mark.parametrize("rules", [
    f"made:\n\tmkdir -p $@; echo 1 >$@/1; {HALF}; echo 2 >$@/2",
    f"made:\n\tmkdir -p $@\n\techo 1 >$@/1\n\t{HALF}\n\techo 2 >$@/2",
    f"made:\n\tmkdir -p $@; echo 1 >$@/1; $(MAKE) inner\ninner:\n\t{HALF}; echo 2 >made/2",
    f"made:\n\tmkdir out\n\t{HALF}\n\techo 1 >out/1; echo 2 >out/2; mv out $@",
], ids=["folder", "lines", "sub-make", "mkdir"])
def test_a_job_that_is_not_safe_to_interrupt_finishes_first(project, rules, flags):
    write_makefile(project, rules + "\nall: endless\nendless:\n\tuntil [ -e fixed ]; do sleep 0.05; done")
    process = project.start(*flags, "--", "make", "-j4")
    assert any("not safe to interrupt" in line for line in process.stderr)
    project.write("go", "")
    assert process.wait(60) in ({1, 2} if flags else {2})
    assert sorted(os.listdir(project.dir / "made")) == ["1", "2"]


@GATE_MODES
@pytest.mark.parametrize("existed", [False, True])
def test_a_precious_file_is_made_again(project, existed, flags):
    write_makefile(project, f".PRECIOUS: made\nmade: source\n\t(echo 1; {HALF}; echo 2) >$@")
    if existed:
        os.utime(project.write("made", "old\n"), (1e9, 1e9))
    project.write("source", "")
    await_age(project.dir / "source")
    done = project.build("make", "-j2", flags=flags)
    assert (project.dir / "made").exists() == existed
    [note] = done.report["notes"]
    assert existed or open(note.split()[-1]).read() == "1\n"
    build_again(project, "make")
    assert (project.dir / "made").read_text() == "1\n2\n"


@pytest.mark.parametrize("victim", ["terminate", "kill"])
def test_a_cancelled_build_moves_a_half_made_folder_aside(project, victim):
    project.write("Makefile", f"made:\n\tmkdir $@; touch $@/1; {HALF}; touch $@/2\n")
    process = project.start("--", "make")
    wait_for((project.dir / "began").exists)
    getattr(process, victim)()
    wait_for(lambda: not (project.dir / "made").exists())
    build_again(project, "make")
    assert sorted(os.listdir(project.dir / "made")) == ["1", "2"]


@pytest.mark.parametrize("rule, touched", [(".PHONY: made\nmade:", False), ("FORCE:\nmade: FORCE", True)])
def test_a_folder_with_a_make_of_its_own_is_stopped_and_stays(project, rule, touched):
    write_makefile(project, f"{rule}\n\t$(MAKE) -C made")
    project.write("made/Makefile", f"all:\n\ttouch object; cd ..; {HALF}\n")
    await_age(project.dir / "made")
    done = project.build("make", "-j3")
    assert done.returncode == 2 and (project.dir / "made/object").exists()
    assert len(done.report["notes"]) == touched


def test_a_folder_of_ninjas_that_was_being_made_afresh_is_made_again(project):
    project.write("build.ninja", f"rule run\n  command = $script\nbuild bad: run\n  script = {FAIL}\n"
                                 f"build made: run\n  script = mkdir -p made; touch made/1; {HALF}; touch made/2\n")
    subprocess.check_call("touch go; ninja made; rm -r go began made", shell=True, cwd=project.dir)
    assert project.build("ninja", "-j2").returncode == 1
    build_again(project, "ninja")
    assert sorted(os.listdir(project.dir / "made")) == ["1", "2"]


@pytest.mark.parametrize("status", [2, 7])
@pytest.mark.parametrize("other", ["true", "sleep 600"])
def test_ninja_exits_as_it_would_have(project, status, other):
    manifest = f"rule run\n  command = $script\nbuild bad: run\n  script = exit {status}\nbuild other: run\n  script = "
    project.write("build.ninja", manifest + "true\n")
    expected = subprocess.run(["ninja"], cwd=project.dir, stdout=subprocess.DEVNULL).returncode
    project.write("build.ninja", manifest + other + "\n")
    assert project.build("ninja", "-j2").returncode == expected


@GATE_MODES
def test_a_tolerated_failure_costs_no_job_slot(project, flags):
    project.write("Makefile", "all:\n\t-$(MAKE) -f optional.mk\n")
    project.write("optional.mk", "all: a b c inner bad\na b c d e:\n\ttouch $@.on; sleep 600\ninner:\n\t$(MAKE) -f optional.mk d e\n"
                                 "bad:\n\tuntil [ $$(ls *.on | wc -l) = 5 ]; do sleep 0.05; done 2>&-; false\n")
    done = project.build("make", "-j8", flags=flags)
    assert done.returncode == 0 and not re.search("jobserver tokens", done.stdout)
