"""A newcomer's way in: ./run in a fresh checkout, then meson install."""
import json
import shutil
import subprocess

from conftest import ROOT


def check_installation(project, prefix):
    project.write("job.c", "int answer = 42;\n")
    subprocess.run([prefix / "bin/tbuild", "--report", project.report_path, "--", "sh", "-c",
                    'cc -c job.c; grep gate.so /proc/self/maps >maps'], cwd=project.dir, env=project.env, check=True)
    assert project.report()["memory"]["jobs"] == 1
    assert f" {prefix}/lib" in (project.dir / "maps").read_text()
    for file in ("share/man/man1/tbuild.1", "share/man/man5/tbuild.conf.5", "lib/systemd/system/tbuild@.service",
                 "share/bash-completion/completions/tbuild.bash", "share/zsh/site-functions/_tbuild",
                 "share/doc/tbuild/README.md", "share/doc/tbuild/docs/rules.md", "share/doc/tbuild/docs/guide/jetson.md"):
        assert (prefix / file).stat().st_size > 0


def test_run_then_install(project, tmp_path):
    """One test, because the build takes most of its time."""
    def run(*command, **variables):
        return subprocess.run(command, cwd=project.dir, env={**project.env, **variables}, input="typed\n",
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace")

    checkout = tmp_path / "check out"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=lambda folder, names: [
        name for name in names if folder == str(ROOT) and name.startswith(("build", "."))])
    (checkout / "tests/unit/meson.build").write_text("")  # installing would compile these too

    own = run(checkout / "run", "--", "sh", "-c", 'pwd; cat; echo "$CC"; exit 7', CC="no-such-compiler")
    assert (own.returncode, own.stdout) == (7, f"{project.dir}\ntyped\nno-such-compiler\n"), own.stderr

    example = run(checkout / "run")
    assert example.returncode == 0, example.stderr
    cause = json.loads(project.tbuild("status", "--json", cwd=checkout / "build-run/example").stdout)["cause"]
    assert "src/tensor.cpp:6" in cause["text"] and "accumulate" in cause["text"]

    build = checkout / "build-run"
    compiles = json.loads((build / "compile_commands.json").read_text())
    assert {entry["command"].split()[0] for entry in compiles} == {"cc"}, "meson has taken a compiler cache unasked"

    for step in (["configure", build, f"-Dprefix={tmp_path}/prefix"], ["install", "-C", build],
                 ["install", "-C", build, "--destdir", tmp_path / "stage"]):
        done = run("meson", *step)
        assert done.returncode == 0, done.stdout
    shutil.rmtree(checkout)
    check_installation(project, (tmp_path / "prefix").rename(tmp_path / "moved"))
    check_installation(project, tmp_path / "stage" / tmp_path.relative_to("/") / "prefix")
