"""Prompts, keys and the status line, in a real terminal with a real shell."""
import json
import shlex
import shutil
import subprocess

import pytest

from conftest import HELD, TBUILD, wait_for
from processes import await_pid, state

PROMPTING = "echo $$ >pid; read -s word; echo $word >answer"


class Terminal:
    """An interactive bash in a tmux server of the test's own."""

    def __init__(self, project):
        self.project = project
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "30", "PS1='ready> ' bash --norc")
        self.await_text("ready>")

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-S", self.project.home / "tmux", *arguments], cwd=self.project.dir,
                              env=self.project.env, capture_output=True, text=True).stdout

    def lines(self):
        return self.tmux("capture-pane", "-p", "-S", "-100").rstrip().splitlines()

    def await_text(self, text):
        wait_for(lambda: any(text in line for line in self.lines()))

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.tmux("send-keys", "Enter")

    def build(self, script, *flags, before="", after=""):
        self.project.write("script", script)
        (self.project.dir / "tbuild").symlink_to(TBUILD)
        report = shlex.quote(str(self.project.report_path))
        self.type(f"{before} ./tbuild --report {report} {' '.join(flags)} bash script {after}")

    def outcome(self):
        wait_for(self.project.report_path.exists)
        return self.project.report()["outcome"]


@pytest.fixture
def terminal(project):
    made = Terminal(project)
    yield made
    project.write("go", "")
    made.tmux("kill-server")


def is_status(line):
    return line.startswith("25% ")


@pytest.mark.parametrize("prompt", [
    "printf 'word? ' >/dev/tty; read word </dev/tty",
    "printf 'word? '; read word",
    "read -s -p 'word? ' word </dev/tty 2>/dev/tty",
    "word=$(/usr/bin/python3 -c 'import getpass; print(getpass.getpass(\"word? \"))')",
])
def test_the_build_can_prompt(project, terminal, prompt):
    terminal.build(f"echo '[1/4] first'; {HELD}; {prompt}; echo $word >answer")
    wait_for(lambda: is_status(terminal.lines()[-1]))
    project.write("go", "")
    terminal.await_text("word?")
    terminal.type("secret")
    assert terminal.outcome() == "ok"
    assert (project.dir / "answer").read_text() == "secret\n"


@pytest.mark.parametrize("prompting", [False, True])
def test_ctrl_z_fg_and_ctrl_c(project, terminal, prompting):
    terminal.build(f"setsid sleep 600 & echo $! >pid; {'read -s word' if prompting else 'wait'}")
    pid = await_pid(project.dir / "pid")
    terminal.tmux("send-keys", "C-z")
    terminal.await_text("Stopped")
    assert state(pid) == "T"
    terminal.type("fg")
    wait_for(lambda: state(pid) == "S")
    terminal.tmux("send-keys", "C-c")
    assert terminal.outcome() == "cancelled" and state(pid) is None
    wait_for(lambda: terminal.lines()[-1] == "ready>")


def await_foreground(pid, expected=True):
    wait_for(lambda: ("+" in subprocess.check_output(["ps", "-o", "stat=", str(pid)], text=True)) == expected)


@pytest.mark.parametrize("shell", ["bash --norc -ic", "dash -ic", "dash -mc"])
@pytest.mark.parametrize("ending", ["true", "kill -KILL $$"])
def test_shells_with_job_control_get_the_terminal_in_turn(project, terminal, shell, ending):
    terminal.build(f"for n in 1 2; do {shell} 'sleep 0.6; echo x >>made; {ending}'; done; echo $$ >pid; {HELD}")
    await_pid(project.dir / "pid")
    assert (project.dir / "made").read_text() == "x\nx\n"
    await_foreground(json.loads((project.record() / "run.json").read_text())["pid"])
    project.write("go", "")
    assert terminal.outcome() == "ok"


def test_a_shell_that_ends_while_tbuild_looks_at_it_is_not_taken_for_the_users(project, terminal):
    project.write("slow.c", """#include <sys/syscall.h>
#include <unistd.h>
pid_t getpgid(pid_t pid) { pid_t group = syscall(SYS_getpgid, pid); if (group > 0) sleep(1); return group; }
""")
    subprocess.check_call(["cc", "-shared", "-fPIC", "slow.c", "-o", "slow.so"], cwd=project.dir)
    terminal.build("for n in 1 2; do dash -ic 'sleep 0.6; kill -KILL $$'; done; true", before="LD_PRELOAD=./slow.so")
    assert terminal.outcome() == "ok"


def test_a_build_that_no_shell_could_bring_back_does_not_wait_for_the_terminal(project, terminal):
    terminal.build(f"{HELD}; bash --norc -ic true && ! head -n1 /dev/tty", before="(", after="&); echo left$?")
    terminal.await_text("left0")
    project.write("go", "")
    assert terminal.outcome() == "ok"


def test_a_build_in_the_background_waits_for_fg(project, terminal):
    # `read -s` would copy the raw mode in which the shell edits its own line, also without tbuild.
    terminal.build(PROMPTING.replace(" -s", ""), after="&")
    terminal.await_text("`fg`")
    terminal.type("fg")
    # The shell repeats the command once it has stopped editing lines. What is typed before that lacks its newline.
    wait_for(lambda: sum("./tbuild" in line for line in terminal.lines()) > 1)
    answer_prompt(project, terminal)


def answer_prompt(project, terminal):
    terminal.type("secret")
    assert terminal.outcome() == "ok" and (project.dir / "answer").read_text() == "secret\n"


def test_a_window_can_be_resized_at_a_prompt(project, terminal):
    terminal.build(PROMPTING)
    await_foreground(await_pid(project.dir / "pid"))
    terminal.tmux("resize-window", "-x", "60")
    answer_prompt(project, terminal)


def test_the_build_can_prompt_inside_a_command_substitution(project, terminal):
    terminal.build(PROMPTING, before="output=$(", after=")")
    await_foreground(await_pid(project.dir / "pid"))
    answer_prompt(project, terminal)


def test_ctrl_z_at_a_prompt_stops_the_whole_pipeline(project, terminal):
    terminal.build(PROMPTING, after="| cat")
    await_foreground(await_pid(project.dir / "pid"))
    terminal.tmux("send-keys", "C-z")
    terminal.await_text("Stopped")
    terminal.type("fg")
    answer_prompt(project, terminal)


@pytest.mark.parametrize("prompting", [False, True])
def test_ctrl_z_does_nothing_where_no_shell_could_resume_the_build(project, terminal, prompting):
    terminal.build(PROMPTING if prompting else f"echo $$ >pid; {HELD}; {PROMPTING}", before="exec")
    await_foreground(await_pid(project.dir / "pid"), prompting)
    terminal.tmux("send-keys", "C-z")
    project.write("go", "")
    answer_prompt(project, terminal)


def test_a_lost_terminal_does_not_end_the_build(project, terminal):
    project.write("build.ninja", f"rule r\n  command = echo $$PPID >pid; {HELD}; echo after\nbuild a: r\n")
    terminal.build("ninja")
    await_pid(project.dir / "pid")
    shell = int(terminal.tmux("display-message", "-p", "#{pane_pid}"))
    terminal.tmux("kill-server")
    wait_for(lambda: not state(shell))
    project.write("go", "")
    assert terminal.outcome() == "ok"


def test_a_lost_terminal_does_not_end_a_build_that_has_prompted(project, terminal):
    terminal.build(f"read -p 'word? ' word; echo $$ >pid; {HELD}")
    terminal.await_text("word?")
    terminal.type("secret")
    pid = await_pid(project.dir / "pid")
    await_foreground(pid, False)
    shell = int(terminal.tmux("display-message", "-p", "#{pane_pid}"))
    terminal.tmux("kill-server")
    wait_for(lambda: not state(shell))
    project.write("go", "")
    assert terminal.outcome() == "ok"


def test_output_scrolls_above_the_status_line(project, terminal):
    terminal.build(f"echo '[1/4] first'; until [ -e more ]; do sleep 0.05; done; seq 40; {HELD}")
    wait_for(lambda: is_status(terminal.lines()[-1]))
    terminal.tmux("resize-window", "-x", "20")
    project.write("more", "")
    wait_for(lambda: terminal.lines()[-2] == "40" and is_status(terminal.lines()[-1]))
    assert sum(map(is_status, terminal.lines())) == 1
    project.write("go", "")
    wait_for(lambda: terminal.lines()[-1] == "ready>")
    assert not any(map(is_status, terminal.lines()))


def test_quiet_shows_only_the_status_line(project, terminal):
    terminal.build(f"echo '[1/4] chatter'; {HELD}", "--quiet", before="NO_COLOR=1")
    wait_for(lambda: is_status(terminal.lines()[-1]))
    screen = terminal.tmux("capture-pane", "-p", "-e")
    assert "chatter" not in screen and "\033" not in screen


def test_a_dumb_terminal_gets_plain_lines(project, terminal):
    terminal.build(f"echo '[1/4] chatter'; {HELD}", "--quiet", before="TERM=dumb")
    terminal.await_text("tbuild: 25% 1/4")
    assert not any(map(is_status, terminal.lines()))


@pytest.mark.parametrize("columns, flag", [(40, "--quiet"), (200, "")])
def test_the_jobs_are_listed_and_leave_no_trace(terminal, columns, flag):
    name = "a/very/long/path/" * 4 + "kernel.c"
    shutil.copy("/bin/dash", terminal.project.dir / "gcc")
    terminal.project.write(name, HELD)
    terminal.tmux("resize-window", "-x", str(columns))
    terminal.build(f"./gcc {name} & ./gcc {name}; wait", flag)
    rows = wait_for(lambda: len(rows := [line for line in terminal.lines() if "kernel.c  " in line]) == 2 and rows)
    assert all(len(row) < columns and (name in row) == (columns == 200) for row in rows)
    terminal.project.write("go", "")
    terminal.await_text("build succeeded")
    assert not any("kernel.c" in line for line in terminal.lines())


@pytest.mark.parametrize("flag, ending, shown", [("", "", False), ("-v", "", True), ("", "sys.exit(1)", True)])
def test_pip_shows_a_backend_only_if_asked_or_if_that_fails(project, terminal, flag, ending, shown):
    project.write("a/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n')
    project.write("a/backend.py", f"""
        import os, sys
        def prepare_metadata_for_build_wheel(folder, config_settings=None):
            print("chatter"); {ending}
            os.mkdir(folder + "/a-1.dist-info")
            with open(folder + "/a-1.dist-info/METADATA", "w") as file:
                file.write("Metadata-Version: 2.1\\nName: a\\nVersion: 1\\n")
            return "a-1.dist-info"
        """)
    terminal.build(f"/usr/bin/python3 -m pip download {flag} --no-index --no-build-isolation ./a || true")
    terminal.await_text("build succeeded")
    assert "Processing ./a" in terminal.lines() and ("  chatter" in terminal.lines()) == shown
    assert "  chatter\n" in (project.record() / "build.log").read_text()
