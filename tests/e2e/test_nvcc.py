"""Real nvcc. Compiling needs no GPU."""
import shutil
import subprocess

import pytest

from conftest import HELD

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA toolkit")

KERNEL = 'extern "C" __global__ void scale(float *x) { x[threadIdx.x] *= __sinf(x[0]); }\n'


@pytest.fixture(scope="module")
def archs():
    """The two oldest that this nvcc has."""
    codes = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    return sorted(int(code[3:]) for code in codes if code[3:].isdigit())[:2]


def compile_command(archs, folder):
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
    return ["nvcc", *targets, "--keep", "--keep-dir", folder, "-fatbin", "kernel.cu", "-o", f"{folder}/kernel.fatbin"]


def machine_code(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.cubin")}


def test_a_job_that_outgrows_the_limit_runs_again_on_one_thread(project, archs):
    project.write("kernel.cu", KERNEL)
    # nvcc runs the host's preprocessor once in each thread. This one is large for as long as there are two.
    project.write("host/gcc", f"""
        #!/bin/sh
        case "$NVCC_APPEND_FLAGS $*" in
            "--threads 2"*__CUDA_ARCH__*) exec python3 -c 'import signal; held = b"x" * (620 << 20); signal.pause()' ;;
        esac
        exec {shutil.which("gcc")} "$@"
        """)
    for folder in "bare", "governed":
        (project.dir / folder).mkdir()
    subprocess.check_call([*compile_command(archs, "bare"), "--threads", "2"], cwd=project.dir)
    done = project.build(*compile_command(archs, "governed"), "-ccbin", "host/gcc", flags=["--memory", "1200M"],
                         env={"NVCC_APPEND_FLAGS": "--threads 2"})
    assert (done.returncode, done.stdout, done.report["memory"]["evictions"]) == (0, "", 1)
    assert ["kernel.cu and perhaps others ran on one" in note for note in done.report["notes"]] == [True]
    assert len(machine_code(project.dir / "bare")) == 2
    assert machine_code(project.dir / "governed") == machine_code(project.dir / "bare")


def test_threads_that_cannot_fit_are_lowered_before_they_start(project, archs):
    project.write("kernel.cu", KERNEL)
    done = project.build(*compile_command(archs, "."), "--threads", "4", flags=["--memory", "600M"])
    assert (done.returncode, done.stdout, done.report["memory"]["evictions"]) == (0, "", 0)
    assert "kernel.cu will run on one thread: on 2 it may need 1.0 GiB" in done.stderr


def test_the_regcount_error_of_nccl_is_stopped_and_named(project, archs):
    """A kernel that is held to few registers calls, across files, a function that uses more."""
    project.write("kernel.cu", """
        __device__ void ncclReduce(float *x);
        __global__ void __launch_bounds__(1024, 1) ncclAllReduceKernel(float *x) { ncclReduce(x); }
        """)
    project.write("reduce.cu", """
        __device__ __noinline__ void ncclReduce(float *x)
        {
            float held[96];
        #pragma unroll
            for (int i = 0; i < 96; i++)
                held[i] = ((volatile float *)x)[i];
        #pragma unroll
            for (int i = 0; i < 96; i++)
                ((volatile float *)x)[i] = held[95 - i];
        }
        """)
    project.write("Makefile", f"""
        all: unrelated linked.o
        unrelated:
        \t{HELD}
        linked.o: kernel.o reduce.o
        \tnvcc -arch=sm_{archs[0]} -dlink $^ -o $@
        %.o: %.cu
        \tnvcc -arch=sm_{archs[0]} -dc $< -o $@
        """)
    done = project.build("make", "-j2")
    assert (done.returncode, done.report["cause"]["kind"], done.report["target"]) == (2, "nccl-on-tegra", "linked.o")
    assert "with max regcount of 64 calls function" in done.report["cause"]["text"]
    assert any("USE_NCCL=0" in advice for advice in done.report["advice"])
