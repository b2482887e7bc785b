"""Faults that several tools report, each in its own words, and the one kind that all of them must get.

The kinds are model-labelled, from the fault that was planted.
"""
from typing import Dict, List, NamedTuple


class Fault(NamedTuple):
    kind: str
    source: str
    commands: List[str]
    files: Dict[str, str] = {}


def compilers(flags: str = "", nvcc_flags: str = "") -> List[str]:
    return [f"g++ -fsyntax-only {flags} a.cpp", f"clang++ -fsyntax-only {flags} a.cpp",
            f"cp a.cpp a.cu && nvcc -cuda {nvcc_flags} a.cu"]


def linkers(arguments: str, before: str = "c++ -c a.cpp") -> List[str]:
    return [f"{before} && c++ -fuse-ld={linker} {arguments}" for linker in ("bfd", "gold", "lld", "mold")]


def cmake(text: str) -> Dict[str, str]:
    return {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\n" + text}


CUDA = "-I/usr/local/cuda/include"
NO_HALF = "-D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__"
MAIN = "int main() { return 0; }"

FAULTS = [
    Fault("header-missing", "#include <lmdb_nope.h>", compilers()),
    Fault("generated-file-missing", '#include "model.pb.h"', compilers()),
    Fault("include-missing", "uint32_t x;", compilers()),
    Fault("include-missing", "float f() { return FLT_MAX; }", compilers()),
    Fault("include-missing", "namespace std {}\nstd::vector<int> v;", compilers()),
    Fault("cxx-standard", "#include <cstddef>\nstd::optional<int> v;", compilers("-std=c++14", "-std=c++14")),
    Fault("cxx-standard", "#error C++20 or later compatible compiler is required to use ATen.", compilers()),
    Fault("cxx-standard", "void f() throw(int);", compilers("-std=c++17", "-std=c++17")),
    Fault("werror", "int f() { int unused; return 0; }", compilers("-Wall -Werror", "-Werror all-warnings")),
    Fault("extension-torch-mismatch", "namespace at { struct Tensor {}; }\nvoid f(at::Tensor t) { t.gone(); }", compilers()),
    Fault("extension-torch-mismatch", "namespace c10 {}\nc10::optional<int> x;", compilers()),
    Fault("extension-too-old-for-torch", "void f() { AT_CHECK(1); }", compilers()),
    Fault("extension-too-old-for-torch", "namespace at { struct DeprecatedTypeProperties {}; }\n"
          "namespace c10 { enum class ScalarType {}; }\n"
          "c10::ScalarType f(const at::DeprecatedTypeProperties &t) { c10::ScalarType s = t; return s; }", compilers()),
    Fault("python-too-new", "typedef struct _ts {} PyThreadState;\nvoid f(PyThreadState *t) { t->curexc_type = 0; }",
          compilers()),
    Fault("python-too-new", "typedef struct _frame PyFrameObject;\nvoid f(PyFrameObject *g) { g->f_lineno = 0; }", compilers()),
    Fault("ffmpeg-too-new", "typedef struct AVFrame {} AVFrame;\nvoid f(AVFrame *p) { p->key_frame = 1; }", compilers()),
    Fault("ffmpeg-too-new", "struct AVCodec;\nconst AVCodec *find();\nAVCodec *c = find();", compilers()),
    Fault("cudnn-version", "int x = CUDNN_DATA_INT64;", compilers()),
    Fault("nccl-version", "int x = ncclBfloat16;", compilers()),
    Fault("cuda-too-old", "__nv_fp4_e2m1 x;", compilers()),
    Fault("cuda-too-new", "#include <cuda_runtime.h>\nint f(cudaDeviceProp p) { return p.clockRate; }", compilers(CUDA)),
    Fault("cuda-too-new", "texture<float, 2> t;", compilers()),
    Fault("half-precision", "#include <cuda_fp16.h>\nbool f(__half h) { return h != 1.0; }", compilers(CUDA)),
    Fault("half-precision", "#include <cuda_fp16.h>\nvoid f(__half h) { h + h; }", compilers(f"{CUDA} {NO_HALF}", NO_HALF)),
    Fault("bad-compiler-flag", MAIN, [*compilers("-mnope", "--nope"), "cp a.cpp a.cu && nvcc -c -Xptxas -nope a.cu",
                                      *linkers("a.o -Wl,--nope"), "CXXFLAGS=-mnope cmake -B b"], cmake("")),
    Fault("compiler-missing", MAIN, ["nvcc -ccbin g++-4 a.cpp", "make CXX=g++-4 a.o", "sh -c g++-4", "CXX=g++-4 cmake -B b"],
          cmake("")),
    Fault("input-missing", MAIN, ["g++ -c gone.cpp", "clang++ -c gone.cpp", "nvcc -c gone.cu", *linkers("a.o gone.o"),
                                  "make gone.o", "cmake -B b"], cmake("add_library(l gone.cpp)\n")),
    Fault("undefined-reference", "int gone();\nint main() { return gone(); }", [*linkers("a.o"), "nvcc a.cpp"]),
    Fault("library-missing", MAIN, [*linkers("a.o -lnope"), "LDFLAGS=-lnope cmake -B b"], cmake("")),
    Fault("cudnn-missing", MAIN, linkers("a.o -lcudnn_nope")),
    Fault("link-error", "int twice = 1;", linkers("-shared a.o b.o", "c++ -c a.cpp && cp a.o b.o")),
    Fault("not-position-independent", "int v;\nint *f() { return &v; }", linkers("-shared a.o", "c++ -fno-pic -c a.cpp")),
    Fault("wrong-processor", "int v;", linkers("m.cpp a.o", "clang++ --target=aarch64-linux-gnu -c a.cpp"), {"m.cpp": MAIN}),
    Fault("relocation-overflow", "char a[3000000000u], b[9];\nint main() { return a[0] + b[0]; }",
          linkers("a.o", "c++ -fno-toplevel-reorder -c a.cpp")),
    Fault("cuda-too-new", "template <class T> __global__ void k(T *);\nvoid f(float *p) { k<<<1, 1>>>(p); }",
          linkers("-shared a.o -Wl,-z,defs -L/usr/local/cuda/lib64 -lcudart", "nvcc -w -x cu -Xcompiler -fPIC -c a.cpp")),
    Fault("gpu-arch-too-old", '__global__ void k() { asm("cp.async.commit_group;"); }', ["nvcc -x cu -arch=sm_75 -cubin a.cpp"]),
    Fault("gpu-arch-too-old", "__global__ void k(int *p) { *p = __reduce_add_sync(1, *p); }",
          ["nvcc -x cu -arch=sm_75 -cubin a.cpp"]),
    Fault("unsupported-gpu-arch", '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }',
          ["nvcc -x cu -arch=sm_90 -cubin a.cpp", "nvcc -x cu -arch=sm_52 -cubin a.cpp"]),
]
