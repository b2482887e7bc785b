"""What a build of an extension comes to: its wheels, the early warning, stale code and the installer's cache.

pip and setuptools are real. nvcc is a stand-in that writes the headers of a fat binary, except where a test says so."""
import json
import os
import shutil
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest

from conftest import HELD, wait_for
from standins import Machine
from test_torch import write_wheel

NVCC = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

    int main(int argc, char **argv)
    {
        char command[4096];

        if (argc < 6)
            return strcmp(argv[1], "--version") ? 1 : puts("Cuda tools, release 12.6, V12.6.85") < 0;
        snprintf(command, sizeof command, "echo >>$HOME/compiles; cc -xc -fPIC -DARCH=%s -c %s -o %s",
                 strrchr(argv[5], '_') + 1, argv[2], argv[4]);
        return system(command) != 0;
    }
"""
KERNEL = """
    __attribute__((section(".nv_fatbin"))) const unsigned fatbin[20] = {0xba55ed50, 0x100001, 64, 0, 2, 64, [11] = ARCH};
    void launch(void);
    #ifdef UNDEFINED
    void (*launcher)(void) = launch;
    #endif
"""
# As torch's builder without ninja: setuptools decides whether to compile.
SETUP_PY = """
    import os
    from setuptools import Extension as CUDAExtension, setup  # for torch.utils.cpp_extension
    from setuptools.command.build_ext import build_ext

    class Build(build_ext):
        def build_extensions(self):
            arch = os.environ.get("FIXED") or os.environ.get("TORCH_CUDA_ARCH_LIST", "7.5").replace(".", "")
            self.compiler.src_extensions.append(".cu")
            self.compiler._compile = lambda target, source, *_: self.compiler.spawn(
                [os.environ["NVCC"], "-c", source, "-o", target, f"-gencode=arch=compute_{arch},code=sm_{arch}"])
            super().build_extensions()

    setup(name="ops", version="1", ext_modules=[CUDAExtension("ops", ["k.cu"])], cmdclass={"build_ext": Build})
"""
WITHOUT_TORCH = SETUP_PY.replace("# for torch.utils.cpp_extension", "").replace("CUDAExtension", "Module")
PIP = "python3", "-m", "pip"
OFFLINE = "--no-index", "--no-build-isolation", "--use-pep517"


@pytest.fixture(scope="module")
def nvcc(tmp_path_factory):
    path = tmp_path_factory.mktemp("toolkit") / "nvcc"
    subprocess.run(["cc", "-xc", "-", "-o", path], input=NVCC, text=True, check=True)
    return path


@pytest.fixture
def orin(project, nvcc):
    machine = Machine(project)
    machine.board("orin")
    machine.cuda("12.6", max_gcc=99)
    for name in "gcc", "g++":
        (machine.bin / name).unlink()
    machine.file("site/torch/__init__.py")
    machine.file("site/torch/version.py", "__version__ = '2.6.0'\ncuda = '12.6'\nhip = None\n")
    project.env.update(PATH=f"{machine.bin}:/usr/bin:/bin", PYTHONPATH=str(machine.root / "site"), NVCC=str(nvcc),
                       TMPDIR=str(project.home), PIP_CONFIG_FILE=os.devnull, PIP_DISABLE_PIP_VERSION_CHECK="1")
    project.write("setup.py", SETUP_PY)
    project.write("k.cu", KERNEL)
    return machine


def compiles(project):
    return len((project.home / "compiles").read_text())


def make_wheel(machine, archs=None, **variables):
    variables.update({"TORCH_CUDA_ARCH_LIST": archs} if archs else {})
    return machine.build("python3", "setup.py", "bdist_wheel", env=variables)


def archs_of(done):
    return [wheel.get("gpu_archs") for wheel in done.report["artifacts"]]


def test_a_wheel_is_checked_and_shows_its_architectures(orin, project):
    done = make_wheel(orin, FIXED="80")
    assert (done.returncode, done.report["cause"]["kind"], archs_of(done)) == (1, "no-code-for-gpu", [["8.0"]])
    assert ", for 8.0)" in done.stderr and not list(project.home.glob("tbuild-wheel-*"))

    wheel = done.report["artifacts"][0]["path"]
    page = project.tbuild("doctor", "--sysroot", orin.root, wheel).stdout
    assert "8.0, and none for the GPU here (8.7)" in page.splitlines()[-1] and "install it with" not in page
    orin.gpu("8.6")
    assert project.tbuild("doctor", wheel).stdout.count("install it with") == 1
    report = json.loads(project.tbuild("doctor", "--json", wheel).stdout)
    assert (report["gpu_archs"], report["gpu_code"]) == (["8.0"], "ok")


def test_a_wheel_with_an_undefined_symbol_fails(orin, project):
    project.write("k.cu", "    #define UNDEFINED" + KERNEL)
    done = make_wheel(orin)
    assert (done.returncode, done.report["cause"]["kind"]) == (1, "undefined-symbol")


@pytest.mark.parametrize("archs, status", [("8.7", 1), (None, 0)])
def test_no_cuda_code_fails_only_where_it_was_asked_for(orin, project, archs, status):
    project.write("setup.py", SETUP_PY.replace('["k.cu"]', '["k.cu"] and ["k.c"]').replace("self.compiler._compile", "_"))
    project.write("k.c", "int a;\n")
    done = make_wheel(orin, archs)
    assert (done.returncode, done.report["import_check"]["gpu_code"]) == (status, "failed")


def test_code_for_another_list_is_compiled_again(orin, project):
    assert archs_of(make_wheel(orin)) == [["8.7"]]
    copied = next(project.dir.glob("build/lib.*")) / "copied.so"
    subprocess.run(["cc", "-xc", "-shared", "-DARCH=75", project.dir / "k.cu", "-o", copied], check=True)
    source_date = (project.dir / "k.cu").stat().st_mtime_ns

    done = make_wheel(orin, "9.0")
    assert (done.returncode, archs_of(done), compiles(project)) == (0, [["7.5", "9.0"]], 2)
    assert "another list (sm_87)" in done.stderr and (project.dir / "k.cu").stat().st_mtime_ns == source_date


def test_a_packages_own_answer_to_a_list_is_compiled_once(orin, project):
    assert [make_wheel(orin, "8.6", FIXED="80").returncode for _ in range(2)] == [0, 0]
    assert compiles(project) == 1


def test_the_warning_comes_while_the_build_runs(orin, project):
    compile_for = "$NVCC -c k.cu -o k.o -arch=sm_"
    project.write("setup.py", f"""
        # torch.utils.cpp_extension.CUDAExtension
        import os
        os.system("{compile_for}90; {HELD}; {compile_for}87; {HELD.replace("go", "end")}")
    """)
    with open(project.home / "said", "w") as said:
        process = project.start("--sysroot", orin.root, "--", "python3", "setup.py", "build_ext", stderr=said)
    wait_for(lambda: "9.0, 9.0+PTX, and none for the GPU here (8.7)" in (project.home / "said").read_text())
    project.write("go", "")
    wait_for(lambda: "after all" in (project.home / "said").read_text())
    project.write("end", "")
    assert process.wait(60) == 0


@pytest.fixture
def by_name(orin, project):
    """Returns a function that makes the wheel of an sdist with pip, and returns its architecture."""
    project.env["CCACHE_DISABLE"] = "1"  # ccache would run the stand-in twice, since it lists no headers
    (project.home / "index").mkdir()
    with tarfile.open(project.home / "index/ops-1.tar.gz", "w:gz") as sdist:
        sdist.add(project.dir, "ops-1")
    (project.dir / "setup.py").unlink()

    def fetch(*options, bare=False, **variables):
        command = *PIP, "wheel", *OFFLINE, *options, "-f", project.home / "index", "ops"
        if bare:
            subprocess.run(command, cwd=project.dir, env=project.env, check=True)
        else:
            assert orin.build(*command, env=variables).returncode == 0
        with zipfile.ZipFile(next(project.dir.glob("*.whl"))) as wheel:
            library = wheel.read(wheel.namelist()[0])
        next(project.dir.glob("*.whl")).unlink()
        return struct.unpack_from("<I", library, library.index(b"\x50\xed\x55\xba") + 44)[0]

    return fetch


def test_each_list_has_its_own_wheels(by_name, project):
    assert [by_name(), by_name(bare=True), by_name(TORCH_CUDA_ARCH_LIST="9.0"), compiles(project)] == [87, 75, 90, 3]
    assert [by_name(), by_name(TORCH_CUDA_ARCH_LIST="7.5"), compiles(project)] == [87, 75, 3]


def test_a_cache_of_the_users_choice_keeps_downloads_and_gets_no_narrow_wheel(by_name, project):
    theirs, ours = project.home / "theirs", project.home / ".cache/tbuild/wheels-v1"
    (theirs / "http").mkdir(parents=True)
    (ours / "pip-unused/wheels").mkdir(parents=True)
    os.utime(ours / "pip-unused", (0, 0))
    assert by_name("--cache-dir", theirs) == 87
    assert not list(theirs.rglob("*.whl")) and not (ours / "pip-unused/wheels").exists()
    assert [path.resolve() for path in ours.glob("*/http")] == [theirs / "http"]


@pytest.mark.parametrize("script, is_set", [
    ("pip install torch-scatter && true", True),
    ("pip install --no-cache-dir torch-scatter && true", True),
    ("pip install --cache-dir D torch-scatter", False),
    ("pip install --cache-dir D torch-scatter && true", False),
    ("export UV_CACHE_DIR=D; uv pip install torch-scatter", False),
    ("pip install torch-scatter; uv pip install torch-cluster", False),
])
def test_no_list_is_set_for_a_script_whose_wheels_cannot_be_kept_apart(orin, project, script, is_set):
    (project.dir / "setup.py").unlink()
    assert ("set TORCH_CUDA_ARCH_LIST" in project.tbuild("doctor", "--sysroot", orin.root, "--", "sh", "-c",
                                                         script).stdout) == is_set


@pytest.fixture
def install(by_name, orin, project):
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", "--system-site-packages", project.home / "venv"],
                   check=True)
    return lambda *wanted, **variables: orin.build(project.home / "venv/bin/python", "-m", "pip", "install", *OFFLINE,
                                                   "-f", project.home / "index", *wanted, env=variables)


def test_an_install_that_failed_its_check_fails_again(install):
    for done in install("ops", FIXED="90"), install("ops", FIXED="90"):
        assert (done.returncode, done.report["cause"]["kind"]) == (1, "no-code-for-gpu")
        assert "a list of its own" in done.report["advice"][0] and "--no-binary" not in " ".join(done.report["advice"])
    assert "already-installed" in done.findings


@pytest.mark.parametrize("arch, kernel, kind", [
    ("87", KERNEL, None), ("90", KERNEL, "no-code-for-gpu"), ("87", "    #define UNDEFINED" + KERNEL, "undefined-symbol")],
    ids=["sound", "other-gpu", "undefined"])
def test_a_package_that_does_not_use_torch_is_checked_too(install, project, arch, kernel, kind):
    project.write("setup.py", WITHOUT_TORCH)
    project.write("k.cu", kernel)
    done = install(".", FIXED=arch)
    assert "package" not in done.report["facts"]
    assert (done.returncode, (done.report.get("cause") or {}).get("kind")) == (int(bool(kind)), kind)


@pytest.mark.parametrize("first", [SETUP_PY, WITHOUT_TORCH], ids=["extension", "other"])
def test_every_package_of_a_command_is_checked(install, project, first):
    project.write("setup.py", first)
    project.write("second/setup.py", WITHOUT_TORCH.replace('"ops"', '"second"'))
    project.write("second/k.cu", "    #define UNDEFINED" + KERNEL)
    done = install(".", "./second", FIXED="87")
    assert (done.returncode, done.report["cause"]["kind"]) == (1, "undefined-symbol")
    assert done.report["cause"]["text"].startswith("second 1")


@pytest.mark.parametrize("wanted", [".", "v1.2.tar.gz", "ops"], ids=["again", "archive", "by-name"])
def test_a_package_without_torch_is_checked_however_it_was_built(install, project, wanted):
    project.write("setup.py", WITHOUT_TORCH)
    project.write("k.cu", "    #define UNDEFINED" + KERNEL)
    for path in project.dir / "v1.2.tar.gz", project.home / "index/ops-1.tar.gz":
        with tarfile.open(path, "w:gz") as archive:
            for name in "setup.py", "k.cu":
                archive.add(project.dir / name, f"ops-1/{name}")
    for _ in range(2 if wanted == "." else 1):
        done = install("--force-reinstall", wanted, FIXED="87")
        assert (done.returncode, done.report["cause"]["kind"]) == (1, "undefined-symbol")
    assert compiles(project) == 1
    assert install(write_wheel(project.dir, "unrelated", "1")).returncode == 0


def test_torchs_list_is_not_asked_of_a_package_that_does_not_use_torch(install, project):
    project.write("setup.py", WITHOUT_TORCH)
    done = install(".", FIXED="90", TORCH_CUDA_ARCH_LIST="7.5")
    assert done.returncode == 0 and "9.0, and none for the GPU here" in done.report["import_check"]["text"]


def test_a_wheel_file_for_another_gpu_is_warned_of(install, project):
    subprocess.run(["cc", "-xc", "-shared", "-DARCH=90", "k.cu", "-o", "ops.so"], cwd=project.dir, check=True)
    files = {"ops.so": (project.dir / "ops.so").read_bytes()}
    done = install(write_wheel(project.dir, "ops", "1", files=files))
    assert done.returncode == 0 and "9.0, and none for the GPU here" in done.findings["no-code-for-gpu"]["text"]


@pytest.mark.parametrize("wanted", ["own", "own-1.tar.gz"])
def test_an_undefined_symbol_fails_without_nvcc_and_behind_another_error(install, project, wanted):
    project.write("own-1/pyproject.toml", '[build-system]\nrequires = [\n  "setuptools",\n  "torch",\n]\n')
    project.write("own-1/setup.py", "from setuptools import Extension, setup\n"
                  "setup(name='own', version='1', packages=['own'], ext_modules=[Extension('own._C', ['c.c'])])\n")
    project.write("own-1/c.c", "void launch(void);\nvoid (*launcher)(void) = launch;\n")
    project.write("own-1/own/__init__.py", "try:\n  import own._C\nexcept ImportError:\n  raise RuntimeError('no')\n")
    shutil.make_archive(str(project.dir / "own-1"), "gztar", project.dir, "own-1")
    done = install("-f", ".", wanted)
    assert (done.returncode, done.report["cause"]["kind"]) == (1, "undefined-symbol")
    assert "launch" in done.report["cause"]["text"]


def test_uv_gets_its_downloads_and_not_its_products(orin, project):
    theirs = project.home / ".cache/uv"
    for name in ("wheels-v6/torch", "sdists-v9/pypi/ops/1/revision.http", "sdists-v9/pypi/ops/1/a/src/k.cu",
                 "sdists-v9/pypi/ops/1/a/ops-1-py3-none-any.whl", "sdists-v9/pypi/ops/1/a/src/build/lib.linux/ops.so",
                 "sdists-v9/pypi/pure/2/b/pure-2-py3-none-any.whl"):
        project.write(theirs / name, "")
    orin.program("uv", '[ $1 = cache ] && exit 2; cd "$UV_CACHE_DIR"; find -L * -type f; mkdir simple-v20; : >simple-v20/ops')
    done = orin.build("uv", "pip", "install", "--system", "--no-build-isolation", "ops")
    assert sorted(done.stdout.split()) == ["sdists-v9/pypi/ops/1/a/src/k.cu", "sdists-v9/pypi/ops/1/revision.http",
                                           "sdists-v9/pypi/pure/2/b/pure-2-py3-none-any.whl", "wheels-v6/torch"]
    assert (theirs / "simple-v20/ops").exists() and (theirs / "sdists-v9/pypi/ops/1/a/ops-1-py3-none-any.whl").exists()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA toolkit")
def test_the_headers_name_what_the_real_nvcc_made(project):
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    wanted = {"sm_75": "7.5", "compute_75": "7.5+PTX"}
    wanted.update({"sm_90a": "9.0a"} if "sm_100" in known else {})
    wanted.update({"sm_120f": "12.0f"} if "sm_121" in known else {})
    project.write("k.cu", "__global__ void k(float *x) { *x = 1; }\n")
    flags = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in wanted]
    subprocess.run(["nvcc", "-c", "k.cu", *flags], cwd=project.dir, check=True)
    with zipfile.ZipFile(project.dir / "ops-1-py3-none-any.whl", "w") as wheel:
        wheel.write(project.dir / "k.o", "ops.so")
    done = project.tbuild("doctor", "--json", "ops-1-py3-none-any.whl", env={"PATH": os.path.dirname(sys.executable)})
    assert json.loads(done.stdout)["gpu_archs"] == list(wanted.values())
