"""An install that fails or is interrupted keeps its source and objects, and the next one carries on there."""
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from conftest import await_rounds, wait_for

# It compiles as torch's builder does: through ninja, with absolute paths, and with the headers of its environment.
BACKEND = r'''
    import os, subprocess, sys, tempfile, zipfile
    METADATA = "Metadata-Version: 2.1\nName: kern\nVersion: 1.0\n"

    def prepare_metadata_for_build_wheel(directory, config_settings=None):
        os.mkdir(f"{directory}/kern-1.0.dist-info")
        with open(f"{directory}/kern-1.0.dist-info/METADATA", "w") as file:
            file.write(METADATA)
        return "kern-1.0.dist-info"

    def build_wheel(directory, config_settings=None, metadata_directory=None):
        here, notes = os.path.dirname(os.path.abspath(__file__)), os.environ["NOTES"]
        try:
            import headers
            include = os.path.dirname(headers.__file__)
        except ImportError:
            include = here
        with open(f"{notes}/temporary", "w") as file:
            file.write(tempfile.mkdtemp())
        if "NESTED" in os.environ:
            os.makedirs("vendor/headers.py/old")
            subprocess.run([sys.executable, "-m", "pip", "install", "-U", "-t", "vendor", "headers"], check=True)
            assert os.path.isfile("vendor/headers.py")
        os.makedirs("build", exist_ok=True)
        with open("build/build.ninja", "w") as file:
            file.write(f"rule cc\n command = echo $name >>{notes}/compiled && cc -I{include} -c $in -o $out\n")
            for name, after in ("a", ""), ("b", ""), ("z", "|| a.o b.o"):
                file.write(f"build {name}.o: cc {here}/{name}.c {after}\n name = {name}\n")
        if "HOLD" in os.environ:
            subprocess.run(f"ninja -C build a.o b.o && touch {notes}/held && sleep 600", shell=True, check=True)
        subprocess.run(["ninja", "-C", "build"], check=True)
        with zipfile.ZipFile(f"{directory}/kern-1.0-py3-none-any.whl", "w") as wheel:
            wheel.write("z.c", "kern.c")
            wheel.writestr("kern-1.0.dist-info/METADATA", METADATA)
            wheel.writestr("kern-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr("kern-1.0.dist-info/RECORD", "")
        return "kern-1.0-py3-none-any.whl"
    '''


class Install:
    """`pip install kern`, which fails at the last of three files until late.h exists."""

    def __init__(self, project, temporary):
        self.project, self.temporary = project, temporary
        project.write("kern-1.0/backend.py", BACKEND)
        project.write("kern-1.0/pyproject.toml",
                      '[build-system]\nrequires = ["headers"]\nbuild-backend = "backend"\nbackend-path = ["."]\n')
        for name, text in ("a", "int a;"), ("b", "int b;"), ("z", "#include <late.h>"):
            project.write(f"kern-1.0/{name}.c", text + "\n")
        self.pack()
        project.env.update(TMPDIR=str(temporary), NOTES=str(project.dir), CPATH=str(project.dir), PIP_NO_INDEX="1",
                           PIP_FIND_LINKS=str(project.dir), PIP_CONFIG_FILE=os.devnull, CCACHE_DISABLE="1")
        self.command = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--target", "site", "kern"]

    def pack(self):
        with tarfile.open(self.project.dir / "kern-1.0.tar.gz", "w:gz") as archive:
            archive.add(self.project.dir / "kern-1.0", "kern-1.0")

    def isolate(self):
        info = "headers/headers-1.dist-info"
        self.project.write("headers/headers.py", "")
        self.project.write(f"{info}/METADATA", "Metadata-Version: 2.1\nName: headers\nVersion: 1\n")
        self.project.write(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        self.project.write(f"{info}/RECORD", "")
        archive = shutil.make_archive(str(self.project.dir / "headers"), "zip", self.project.dir / "headers")
        os.rename(archive, self.project.dir / "headers-1-py3-none-any.whl")
        self.command.remove("--no-build-isolation")

    def run(self, *flags):
        self.project.write("compiled", "")
        return self.project.build(*self.command, flags=flags)

    def compiled(self):
        return sorted((self.project.dir / "compiled").read_text().split())

    def left(self):
        return list(self.temporary.iterdir())

    def source(self):
        [source] = self.temporary.glob("*/*/*/z.c")
        return source.parent


@pytest.fixture
def install(project):
    pytest.importorskip("pip")
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        yield Install(project, Path(temporary).resolve())


def flags_of_run_next(report):
    [command] = [remedy["command"] for remedy in report["remedies"] if remedy["text"].startswith("Run next")]
    words = shlex.split(command)
    return words[1:words.index("--")]


@pytest.mark.parametrize("isolated", [False, True])
def test_run_next_compiles_only_what_is_missing(project, install, isolated):
    if isolated:
        install.isolate()
    failed = install.run()
    assert any(re.fullmatch(f"the source is kept in `{install.source()}`: 2 of 3 files, .*s", note)
               for note in failed.report["notes"])
    assert not os.path.exists((project.dir / "temporary").read_text())
    replay = project.tbuild("replay")
    assert "late.h: No such file" in replay.stdout + replay.stderr

    project.write("late.h", "")
    assert install.run(*flags_of_run_next(failed.report)).returncode == 0
    assert install.compiled() == ["z"]
    assert (project.dir / "site/kern.c").exists() and not list(project.dir.glob("site/*/direct_url.json"))
    assert install.left() == [] and list(project.state.glob("kept/*")) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_is_taken_up_again(project, install, number):
    project.write("late.h", "")
    process = project.start("--", *install.command, env={"HOLD": "1"})
    wait_for((project.dir / "held").exists)
    await_rounds(project.record(), 1)  # or the last object may still count as half written
    wait_for(lambda: "source_kept" in (project.record() / "draft.json").read_text())
    process.send_signal(number)
    said = process.communicate()[1]
    [kept] = install.left()
    assert (f"--resume={kept}" in said) == (number == signal.SIGINT)
    wait_for(lambda: subprocess.run(["flock", "-n", kept, "true"]).returncode == 0)
    assert f"--resume={kept}" in project.tbuild("status").stdout
    assert install.run("--resume", kept).returncode == 0
    assert install.compiled() == ["z"] and install.left() == []


def test_files_are_counted_over_extensions_that_share_a_ninja_file(project, install):
    second = """with open("build/build.ninja", "w") as file:
            file.write("rule cc\\n command = cc -c $in -o $out\\n"
                       f"build {here}/build/c$ c.o: cc ../a.c\\nbuild z.o: cc ../z.c || {here}/build/c$ c.o\\n")
        subprocess.run(["ninja", "-C", "build"], check=True)"""
    project.write("kern-1.0/backend.py", BACKEND.replace(
        'subprocess.run(["ninja", "-C", "build"], check=True)',
        f'subprocess.run(["ninja", "-C", "build", "a.o", "b.o"], check=True)\n        {second}'))
    install.pack()
    assert any(": 3 of 4 files, " in note for note in install.run().report["notes"])


def test_fix_goes_on_from_the_kept_objects(project, install):
    project.write("kern-1.0/backend.py", BACKEND.replace("&& cc ", "&& c++ "))
    project.write("kern-1.0/z.c", "std::uint32_t z;\n")
    install.pack()
    assert install.run("--fix").returncode == 0
    assert install.compiled() == ["a", "b", "z", "z"] and install.left() == []
    assert not list(project.home.glob(".cache/pip/**/kern*.whl")) and list(project.home.glob(".cache/tbuild/**/kern*.whl"))


def test_another_standard_compiles_the_kept_objects_again(project, install):
    project.write("kern-1.0/backend.py", BACKEND.replace("&& cc ", "&& c++ -std=c++14 -x c++ ").replace("{name}.c ", "{name}.cc "))
    for name, text in ("a", ""), ("b", ""), ("z", "#if __cplusplus < 201703L\n#error This requires C++17\n#endif\n"):
        project.write(f"kern-1.0/{name}.cc", text)
    install.pack()
    assert install.run("--fix").returncode == 0
    assert install.compiled() == ["a", "a", "b", "b", "z", "z"]


def test_an_edit_is_built_and_never_removed(project, install):
    failed = install.run()
    (install.source() / "z.c").write_text("int mended;\n")
    done = install.run(*flags_of_run_next(failed.report))
    assert (project.dir / "site/kern.c").read_text() == (install.source() / "z.c").read_text() == "int mended;\n"
    assert any("has been edited" in note for note in done.report["notes"])
    assert not list(project.home.glob(".cache/**/kern*.whl"))


def publish_with_setuptools(project, install, setup, **files):
    shutil.rmtree(project.dir / "kern-1.0")
    for name, text in {"setup.py": "from setuptools import *\n" + setup, **files}.items():
        project.write(f"kern-1.0/{name}", text)
    install.pack()


def test_an_edited_header_reaches_a_library_that_was_linked(project, install):
    publish_with_setuptools(project, install, "setup(name='kern', version='1.0', ext_modules=[Extension(n, [n + '.c']) for n in 'az'])",
                            **{"a.c": '#include "h.h"\nchar a[] = WORD;\n', "z.c": '#include "h.h"\nint z = LATE;\n',
                               "h.h": '#define WORD "first-word"\n'})
    install.command[-1] = "./kern-1.0.tar.gz"
    install.run()
    [header] = install.temporary.glob("*/*/h.h")
    header.write_text('#define WORD "second-word"\n#define LATE 1\n')
    assert install.run("--resume", install.left()[0]).returncode == 0
    assert b"second-word" in next(project.dir.glob("site/a.*.so")).read_bytes()


def test_cmake_takes_the_variables_of_the_run_that_resumes(project, install):
    publish_with_setuptools(project, install, """import subprocess, sys
if "bdist_wheel" in sys.argv:
    subprocess.run("cmake -B build -GNinja && ninja -C build", shell=True, check=True)
setup(name='kern', version='1.0', py_modules=[])""", **{"z.c": "int z = Z;\n", "CMakeLists.txt": "project(kern C)\nadd_library(z z.c)\n"})
    install.command.append("--use-pep517")
    assert install.run().returncode == 1
    project.env["CFLAGS"] = "-DZ=1"
    assert install.run("--resume", install.left()[0]).returncode == 0


def test_no_clean_leaves_the_trees_where_pip_put_them(project, install):
    project.write("late.h", "")
    install.command.append("--no-clean")
    assert install.run().returncode == 0 and list(install.temporary.glob("pip-install-*/*/z.c"))


def test_retries_do_not_pile_up_and_a_success_clears_them(project, install):
    install.run()
    install.run()
    assert len(install.left()) == 1
    project.write("late.h", "")
    assert install.run().returncode == 0
    assert (project.dir / "temporary").read_text().startswith(f"{install.temporary}/") and install.left() == []


@pytest.mark.parametrize("change, stays", [((r"date=\d+", "date=1"), False), ((r"kib=\d+", "kib=9000000"), False),
                                           ((r"(?s)kept 1(.*)date=\d+", r"kept 2\1date=1"), True),
                                           ((r"(?s)path=(.*)date=\d+", r"path=/other\1date=1"), True)])
def test_any_later_build_applies_the_bounds_to_what_is_provably_tbuilds(project, install, change, stays):
    install.run()
    manifest = install.left()[0] / ".tbuild/manifest"
    text, count = re.subn(*change, manifest.read_text())
    manifest.write_text(text)
    notes = project.build("true").report["notes"]
    assert count == 1 and bool(install.left()) == stays != any("removed the source" in note for note in notes)


@pytest.mark.parametrize("flag", ["--no-cache", "--no-env"])
def test_nothing_is_kept_on_request(install, flag):
    assert install.run(flag).returncode == 1
    assert list(install.temporary.glob("**/z.c")) == list(install.temporary.glob("tb-*")) == []


def test_a_pip_inside_the_build_can_remove_files_of_the_source(project, install):
    install.isolate()
    install.command.append("--no-build-isolation")
    project.write("late.h", "")
    project.env["NESTED"] = "1"
    assert install.run().returncode == 0


def test_a_long_tmpdir_is_not_made_longer(project, install):
    directory = install.temporary / ("x" * (70 - len(str(install.temporary))))
    directory.mkdir()
    project.env["TMPDIR"] = str(directory)
    install.run()
    assert Path((project.dir / "temporary").read_text()).parent == directory
    assert list(directory.glob("tb-*/*/*/build/a.o"))
