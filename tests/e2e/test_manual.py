"""The help, the manual pages and the completions all name the same options."""
import re
import subprocess

import pytest
from conftest import ROOT, TBUILD

MANUAL = (ROOT / "docs/man/tbuild.1.scd").read_text()
SUBCOMMANDS = ["explain", "replay", "doctor", "env", "list", "status", "log", "live", "wait", "set", "stop", "changes",
               "report", "job"]


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text)) - {"--help", "--version"}


def own_options(project, *subcommand):
    """Those that have a line in the help."""
    text = project.tbuild(*subcommand, "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    return set(re.findall(r"^  (?:-., )?(--[a-z-]+)", text, re.M))


def entries(section):
    """The unindented lines of a section of the manual."""
    text = MANUAL.split(f"\n# {section}\n")[1].split("\n# ")[0]
    return re.findall(r"^(\*.*)\n\t", text, re.M)


def bash_offers(project, line):
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . "$0"
        COMP_LINE=$1 COMP_POINT=${{#1}} COMP_WORDS=("${{@:2}}") COMP_CWORD=$(($# - 2))
        compopt() {{ :; }}
        _tbuild
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    words = line.replace("=", " = ").split(" ")
    done = subprocess.run(["bash", "-c", script, ROOT / "docs/completions/tbuild.bash", line, *words], cwd=project.dir,
                          env={**project.env, "PATH": f"{TBUILD.parent}:/usr/bin:/bin"}, stdout=subprocess.PIPE, check=True)
    return set(done.stdout.decode().split())


def zsh_specifications(*words):
    script = 'file=$1; shift; words=("$@") CURRENT=$#; _arguments() { print -l -- "$@" }; () { . $file }'
    return subprocess.check_output(["zsh", "-fc", script, "zsh", ROOT / "docs/completions/_tbuild", *words]).decode()


def test_subcommands_agree(project):
    assert re.findall(r"^  (\w+)", project.tbuild("help").stdout, re.M) == SUBCOMMANDS
    assert [entry.split("*")[1] for entry in entries("SUBCOMMANDS")] == SUBCOMMANDS
    assert bash_offers(project, "tbuild ") == set(SUBCOMMANDS)
    assert re.findall(r"^    ['\"](\w+):", (ROOT / "docs/completions/_tbuild").read_text(), re.M) == SUBCOMMANDS


def test_options_of_a_build_agree(project):
    options = own_options(project)
    assert options == options_in("\n".join(entries("OPTIONS")))
    assert options == options_in(" ".join(bash_offers(project, "tbuild --")))
    assert options == options_in(zsh_specifications("tbuild", "--"))
    keys = set(re.findall(r"\*(\w+)=\*", (ROOT / "docs/man/tbuild.conf.5.scd").read_text()))
    assert keys == {option.title().replace("-", "") for option in options - {"--config"}} | {
        "Command", "Directory", "User", "Environment", "Requires", "Prepare", "AtBoot"}


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_options_of_a_subcommand_agree(project, name):
    options = own_options(project, name)
    assert options == options_in(next(entry for entry in entries("SUBCOMMANDS") if entry.startswith(f"*{name}*")))
    if name in ("doctor", "env"):
        options |= own_options(project)
    assert options == options_in(" ".join(bash_offers(project, f"tbuild {name} --")))
    assert options == options_in(zsh_specifications("tbuild", name, "--"))


@pytest.mark.parametrize("line, offered", [
    ("tbuild --stop e", "eager"),
    ("tbuild --stop=n", "never"),
    ("tbuild --stop=never --memory 6G --fo", "--force"),
    ("tbuild explain bu", "build.log"),
    ("tbuild -- whoam", "whoami"),
    ("tbuild --memory 6G whoam", "whoami"),
    ("tbuild --stop=never -- ls --almost", "--almost-all"),
])
def test_bash_completes_values_and_the_command(project, line, offered):
    project.write("build.log", "")
    assert offered in bash_offers(project, line)
