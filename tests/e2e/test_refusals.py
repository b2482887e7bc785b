"""Builds that cannot succeed are refused, and those that only look so are not."""
import os
import subprocess
import sys

import pytest

from conftest import TBUILD, wait_for
from standins import Machine

GITMODULES = '[submodule "a"]\n\tpath = third_party/gloo\n[submodule "b"]\n\tpath = third_party/onnx\n'
RETIRED = "# setup.py is no longer part of the build\n"


@pytest.fixture
def machine(project):
    made = Machine(project)
    made.cuda("10.2", max_gcc=8)
    return made


# The tree's version, its files, the variables, and the words that the screen must hold.
REFUSALS = {
    "cuda-too-new": ("0.5.0", {}, {}, ["0.4.1", "CUDA 10.2", "CUDA 9.2"]),
    "cuda-too-old": ("2.1.0", {"cmake/public/cuda.cmake": "PyTorch requires CUDA 11.0 or above."}, {}, ["CUDA 11.0"]),
    "gcc-too-new": ("1.10.0", {}, {"CC": "gcc-12"}, ["GCC 12.2", "g++-8"]),
    "gcc-too-old": ("2.6.0", {"CMakeLists.txt": "GCC-13.1 or newer is required"}, {"USE_CUDA": "0"}, ["GCC 13.1"]),
    "unknown-arch": ("1.10.0", {}, {"TORCH_CUDA_ARCH_LIST": "7.5;8.6+PTX"}, ["8.6"]),
    "python-too-old": ("2.6.0", {"pyproject.toml": 'requires-python = ">=3.99"'}, {}, ["3.99"]),
    "cmake-too-old": ("2.6.0", {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.30)"}, {}, ["cmake>=3.30"]),
    "missing-submodules": ("1.13.0", {".gitmodules": GITMODULES, ".git/HEAD": "", "third_party/gloo/LICENSE": ""}, {},
                           ["third_party/onnx", "git submodule update --init --recursive"]),
    "bad-arch-list": ("1.10.0", {}, {"TORCH_CUDA_ARCH_LIST": "7.0,7.5"}, ["'7.0;7.5'"]),
    "missing-modules": ("1.13.0", {"setup.py": "def f():\n    check_pydep('no_such_module', 'its-package')\n"}, {},
                        ["pip install its-package"]),
    "setup-py-retired": ("2.14.0", {"setup.py": RETIRED}, {}, ["-m build --wheel --no-isolation"]),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_refusal(machine, project, kind):
    version, files, variables, words = REFUSALS[kind]
    machine.gcc("12.2.0", "-12")
    machine.pytorch(version)
    for name, text in files.items():
        project.write(name, text)
    done = machine.build(env=variables)
    assert (done.returncode, done.report["outcome"], done.inherited) == (125, "refused", None)
    assert done.findings[kind]["level"] == "refusal"
    for word in words:
        assert word in " ".join(done.stderr.split())


CHECKS = """
def get_submodule_folders():
    default_modules_path = [
        os.path.join(third_party_path, name)
        for name in ["gloo", "fbgemm"]
    ]
def check_submodules():
    def check_for_files(folder, files):
        pass
    check_for_files(
        os.path.join(third_party_path, "fbgemm", "third_party", "asmjit"),
        ["CMakeLists.txt"],
    )
"""
STEPS = """
    set(_submodule_folders
      "${PROJECT_SOURCE_DIR}/third_party/gloo"
      "${PROJECT_SOURCE_DIR}/third_party/fbgemm"
    )
    if(NOT EXISTS "${PROJECT_SOURCE_DIR}/third_party/fbgemm/external/asmjit/CMakeLists.txt")
"""


@pytest.mark.parametrize("version, nested", [("2.6.0", "third_party"), ("2.14.0", "external")])
def test_submodules_that_gitmodules_does_not_list(machine, project, version, nested):
    machine.pytorch(version, CHECKS if version == "2.6.0" else "")
    project.write("cmake/PreBuildSteps.cmake", "" if version == "2.6.0" else STEPS)
    variables = {"USE_SYSTEM_LIBS": "" if version == "2.6.0" else "0"}
    for missing in "gloo", "fbgemm", f"fbgemm/{nested}/asmjit":
        finding = machine.doctor(env=variables).findings["missing-submodules"]
        assert finding["level"] == "refusal" and f": third_party/{missing}" in finding["text"]
        project.write(f"third_party/{missing}/CMakeLists.txt", "")
    assert "missing-submodules" not in machine.doctor(env=variables).findings


def test_setup_py_install_drops_its_options_from_2_9(machine):
    machine.pytorch("2.9.1")
    machine.cache("USE_MPI:BOOL=ON")
    done = machine.doctor("--", "python3", "setup.py", "install", "--cmake", "--prefix=/x", env={"USE_MPI": "0"})
    assert "--prefix" in done.findings["setup-py-retired"]["text"] and done.report["environment"]["repairs"]


@pytest.mark.parametrize("command", ["spin develop", "uv build --wheel", "uv run python setup.py build",
                                     "conda run -n ml python setup.py build"])
def test_every_front_end_is_refused(machine, project, command):
    machine.pytorch("2.1.0")
    project.write("cmake/public/cuda.cmake", "PyTorch requires CUDA 11.0 or above.")
    assert machine.doctor("--", *command.split()).findings["cuda-too-old"]["level"] == "refusal"


def test_force_goes_ahead(machine):
    machine.pytorch("0.5.0")
    assert machine.doctor().returncode == 125
    done = machine.build(flags=["--force"])
    assert done.returncode == 0 and done.inherited and done.findings["cuda-too-new"]["level"] == "warning"


NO_REFUSALS = {
    "built without CUDA": ("0.5.0", {}, {"NO_CUDA": "1"}, []),
    "patched for CUDA 10": ("0.5.0", {"aten/src/THC/THCAtomics.cuh": "#if CUDA_VERSION < 10000\n"}, {}, []),
    "a script may see to it": ("0.5.0", {"b.sh": "export NO_CUDA=1\npython3 setup.py build\n"}, {}, ["sh", "b.sh"]),
    "only cleaning": ("0.5.0", {}, {}, ["python3", "setup.py", "clean"]),
    "it fetches submodules": ("1.13.0", {".gitmodules": GITMODULES, ".git/HEAD": ""}, {}, []),
    "it uses the system's libraries": ("1.13.0", {".gitmodules": GITMODULES}, {"USE_SYSTEM_LIBS": "1"}, []),
    "it does without that one": ("1.4.0", {".gitmodules": GITMODULES, "third_party/gloo/x": "",
                                           "setup.py": "def f():\n    check_file('gloo')\n"}, {}, []),
    "pip fetches what it needs": ("2.14.0", {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.30)"}, {},
                                  ["python3", "-m", "pip", "install", "."]),
}


@pytest.mark.parametrize("why", NO_REFUSALS)
def test_no_refusal(machine, project, why):
    version, files, variables, command = NO_REFUSALS[why]
    machine.pytorch(version)
    for name, text in files.items():
        project.write(name, text)
    done = machine.doctor("--", *(command or ["python3", "setup.py", "build"]), env=variables)
    assert (done.returncode, done.report["outcome"]) == (0, "ok"), done.findings


def test_fix_runs_the_command_that_the_tree_takes(machine, project):
    machine.pytorch("2.18.0")
    (project.dir / "setup.py").unlink()
    machine.file("site/scikit_build_core.py")
    machine.file("site/pip.py", "import sys; print('pip', *sys.argv[1:])")
    done = machine.build("python3", "setup.py", "develop", flags=["--fix"], env={"PYTHONPATH": str(machine.root / "site")})
    assert "pip install --no-build-isolation -v -e ." in done.stdout


def test_a_second_build_in_the_tree(machine, project):
    machine.pytorch("1.10.0")
    project.write("then.py", "open('started', 'w'); sys.stdin.read()")
    first = project.start("--sysroot", machine.root, "--", "python3", "setup.py", "build", stdin=subprocess.PIPE)
    wait_for((project.dir / "started").exists)
    assert "tree-busy" in machine.doctor().findings
    second = machine.build()
    assert (second.returncode, second.inherited) == (125, None) and "tree-busy" in second.findings

    first.communicate(timeout=60)
    assert first.returncode == 0
    nested = machine.build("sh", "-c", f"'{TBUILD}' --sysroot '{machine.root}' -- python3 setup.py build")
    assert nested.returncode == 0 and nested.inherited


@pytest.mark.parametrize("folder, kind", [("project/torch", "unwritable-build-folder"),
                                          ("root/venv/lib", "unwritable-install-target")])
def test_a_folder_that_the_user_cannot_write(machine, project, folder, kind):
    machine.pytorch("1.10.0")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", machine.root / "venv"], check=True)
    for parent, _, _ in os.walk(project.dir.parent / folder):
        os.chmod(parent, 0o555)
    # Root is made to obey permissions like anyone else.
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    if subprocess.run([*as_user, "true"]).returncode != 0:
        pytest.skip("cannot give up root's rights")
    done = subprocess.run([*as_user, TBUILD, "doctor", "--json", "--", machine.root / "venv/bin/python", "setup.py", "install"],
                          cwd=project.dir, env={**project.env, "USE_CUDA": "0"}, stdout=subprocess.PIPE, text=True)
    assert done.returncode == 125 and kind in done.stdout
