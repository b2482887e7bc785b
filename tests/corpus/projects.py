"""Small projects, broken or healthy, and the right answer for the log of each.

The answers are model-labelled, from the fault that was planted and not from what tbuild says. `cause` is a pattern for
the line of the cause, and `remedy` one for the advice; both must suit Python and POSIX alike.
"""
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional


class Source(NamedTuple):
    """One source file, which is built beside healthy, noisy ones. With no cause, it is healthy too."""
    name: str
    file: str
    text: str
    cause: Optional[str]
    remedy: Optional[str] = None
    flags: str = ""
    link: str = ""


class Script(NamedTuple):
    """A whole project. With no cause, it is healthy however it looks."""
    name: str
    command: str
    files: Dict[str, str]
    cause: Optional[str]
    remedy: Optional[str] = None


SOURCES: List[Source] = [
    Source("syntax", "bad.c", "int f(void) { return 1 }", r"error: expected"),
    Source("header", "bad.c", "#include <lmdb_nope.h>", r"lmdb_nope\.h.*(No such|not found)", r"-dev|install"),
    Source("in-header", "bad.cpp", '#define BROKEN\n#include "shared.h"', r"shared\.h.*error"),
    Source("template", "bad.cpp", "template<class T> int n(T t) { return t.size(); }\nint f() { return n(3); }",
           r"error: (request for member|member reference)"),
    Source("static-assert", "bad.cpp", 'static_assert(sizeof(int) == 3, "odd size");', r"error: static.assert"),
    Source("werror", "bad.c", "int f(void) { int unused; return 0; }", r"error: unused variable", r"Wno-error",
           flags="-Werror=unused-variable"),
    Source("flag", "bad.c", "int x;", r"error: (unrecognized|unknown)", r"FLAGS", flags="-mno-such-thing"),
    Source("undefined", "bad.c", "int gone(void);\nint f(void) { return gone(); }", r"undefined reference to .gone"),
    Source("undefined-gold", "bad.c", "int gone(void);\nint f(void) { return gone(); }", r"undefined reference to .gone",
           link="-fuse-ld=gold"),
    Source("undefined-lld", "bad.c", "int gone(void);\nint f(void) { return gone(); }", r"undefined symbol: gone",
           link="-fuse-ld=lld"),
    Source("duplicate", "bad.c", "int main(void) { return 1; }", r"multiple definition"),
    Source("library", "bad.c", "int x;", r"cannot find -lnope", r"LIBRARY_PATH|-dev", link="-lnope"),
    Source("assembler", "bad.c", '__asm__("frobnicate %eax");', r"no such instruction|invalid instruction"),
    Source("pic", "bad.c", "int v; int *f(void) { return &v; }", r"recompile with -fPI", r"fPIC", flags="-fno-pic",
           link="-pie"),
    Source("ok-quiet", "good.c", "int x;", None),
    Source("ok-unused", "good.c", "int f(void) { int error, failed; return 0; }", None, flags="-Wall"),
    Source("ok-pragma", "good.c", '#pragma message "a.c:1:1: error: not really"\nint x;', None),
    Source("ok-deprecated", "good.cpp", '[[deprecated("fatal error: use g")]] int f();\nint g() { return 1; }\n'
           "int f() { return 0; }\nint h() { return f(); }", None),
    Source("ok-snippet", "good.c", '#include <stdio.h>\nvoid f(void) { printf("make: *** [all] Error %d\\n"); }', None,
           flags="-Wall"),
    Source("ok-template", "good.cpp", "template<class T> int error(T t) { return t < 1u; }\nint f() { return error(3); }",
           None, flags="-Wall"),
    Source("ok-link-warning", "good.c", "#include <stdio.h>\nchar *f(void) { return tmpnam(0); }", None),
    Source("ok-assembler", "good.c", '__asm__(".warning \\"cannot find a faster way\\"");', None),
    Source("ok-no-error", "good.c", "int f(void) { int unused; return 0; }", None,
           flags="-Werror=unused-variable -Wno-error=unused-variable"),
    Source("ok-lld", "good.c", "int x;", None, link="-fuse-ld=lld -Wl,-z,nope"),
    Source("ok-gold", "good.c", "#include <stdio.h>\nchar *f(void) { return tmpnam(0); }", None, link="-fuse-ld=gold"),
    Source("ok-lto", "good.c", "extern char old; int f(void) { return old; }", None, flags="-flto", link="-flto"),
]

PROBE = "int f(void) { return missing; }\n"
MAIN = "int main(void) { return 0; }\n"
CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(p NONE)\n"
CARGO = '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n'
PIP = "/usr/bin/python3 -m pip wheel --no-build-isolation --no-deps --no-index ."
SETUP = "from setuptools import setup, Extension\n"
AUTOCONF = "AC_INIT([p], [1])\nAC_PROG_CC\nAC_CHECK_FUNCS([nope])\n"
UV = "uv pip install --target t . --no-build-isolation --offline --no-cache -p /usr/bin/python3"
NIX = ("NIX_STORE_DIR=$PWD/store NIX_STATE_DIR=$PWD/state NIX_LOG_DIR=$PWD/log nix --extra-experimental-features nix-command "
       "--option sandbox false --option build-users-group '' --option substituters '' build -L -f d.nix")
DERIVATION = ('derivation { name = "python3.11-demo-1.0"; system = builtins.currentSystem; builder = "/bin/sh";\n'
              'PATH = "/usr/bin"; args = ["-c" "echo \'%s\' >a.c; make a.o && cp a.o $out"]; }\n')
EXTERNAL = CMAKE + 'include(ExternalProject)\nExternalProject_Add(e SOURCE_DIR ${CMAKE_SOURCE_DIR}/e INSTALL_COMMAND "" %s)\n'
LIBRARY = CMAKE + "enable_language(C)\nadd_library(l a.c)\n"
LONG_NAME = "a_source_file_whose_name_is_long_enough_to_wrap.c"
NINJA = "rule run\n  command = $c\n"

SCRIPTS: List[Script] = [
    Script("nvcc-undefined", "make", {"Makefile": "k.o:\n\tnvcc -c k.cu\n", "k.cu": "__global__ void k() { y = 1; }\n"},
           r'identifier "y" is undefined'),
    Script("nvcc-arch", "make", {"Makefile": "k.o:\n\tnvcc -arch=sm_52 -c k.cu\n", "k.cu": ""}, r"nvcc fatal", r"older CUDA"),
    Script("ptxas-shared", "make", {"Makefile": "k.o:\n\tnvcc -c k.cu\n", "k.cu":
           "__global__ void k(int *o) { __shared__ int s[99999]; s[*o] = 1; *o = s[o[1]]; }\n"}, r"too much shared"),
    Script("nvlink", "make", {"Makefile": "d.o:\n\tnvcc -dc k.cu\n\tnvcc -dlink k.o -o d.o\n", "k.cu":
           "__device__ int g(); __global__ void k(int *o) { *o = g(); }\n"}, r"nvlink error"),
    Script("fortran", "make", {"Makefile": "a.o:\n\tgfortran -c a.f90\n", "a.f90": "program a\nimplicit none\nx = 1\nend\n"},
           r"^Error: Symbol|a\.f90:3"),
    Script("fortran-module", "make", {"Makefile": "a.o:\n\tgfortran -c a.f90\n", "a.f90": "program a\nuse gone\nend\n"},
           r"Cannot open module|a\.f90:2"),
    Script("javac", "make", {"Makefile": "A.class:\n\tjavac A.java\n", "A.java": "class A { int f() { return y; } }\n"},
           r"error: cannot find symbol"),
    Script("cargo-type", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs":
           'fn main() { let unused = 1; let x: i32 = "a"; }\n'}, r"error\[E0308\]"),
    Script("cargo-syntax", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs": "fn main() { let = ; }\n"},
           r"^error: expected"),
    Script("cargo-script", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs": "fn main() {}\n", "build.rs":
           'fn main() { panic!("no protoc here"); }\n'}, r"panicked at|no protoc here"),
    Script("cargo-link", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs":
           '#[link(name = "nope")] extern "C" { fn g(); }\nfn main() { unsafe { g() } }\n'}, r"find (library )?-lnope"),
    Script("node", "make", {"Makefile": "out:\n\tnode gen.js\n", "gen.js": 'require("left-pad-nope");\n'},
           r"^Error: Cannot find module"),
    Script("perl", "make", {"Makefile": "out:\n\tperl gen.pl\n", "gen.pl": "use Nope::Gone;\n"}, r"Can't locate Nope"),
    Script("cmake-package", "cmake -B b", {"CMakeLists.txt": CMAKE + "find_package(Nope REQUIRED)\n"},
           r"CMake Error|By not providing", r"CMAKE_PREFIX_PATH"),
    Script("cmake-parse", "cmake -B b", {"CMakeLists.txt": CMAKE + "if(\n"}, r"CMake Error|Parse error"),
    Script("cmake-command", "cmake -B b", {"CMakeLists.txt": CMAKE + "message(WARNING \"error: x\")\nnope()\n"},
           r"CMake Error|Unknown CMake command"),
    Script("cmake-source", "cmake -B b", {"CMakeLists.txt": CMAKE + "enable_language(C)\nadd_library(l gone.c)\n"},
           r"Cannot find source|gone\.c"),
    Script("cmake-custom", "cmake -B b && make -C b", {"CMakeLists.txt": CMAKE +
           "add_custom_target(g ALL sh ${CMAKE_SOURCE_DIR}/g.sh)\n", "g.sh": "echo reading\necho row 7 is short\nexit 2\n"},
           r"row 7 is short"),
    Script("cmake-external", "cmake -GNinja -B b && ninja -C b", {"CMakeLists.txt": CMAKE + "include(ExternalProject)\n"
           "ExternalProject_Add(e SOURCE_DIR ${CMAKE_SOURCE_DIR}/e)\n", "e/CMakeLists.txt": CMAKE +
           "enable_language(C)\nadd_library(l a.c)\n", "e/a.c": PROBE}, r"error: .+missing"),
    Script("cmake-install", "cmake -B b && make -C b install", {"CMakeLists.txt": CMAKE +
           "install(FILES gone.txt DESTINATION ${CMAKE_BINARY_DIR}/i)\n"}, r"CMake Error|INSTALL cannot find"),
    Script("ctest", "cmake -B b && make -C b test", {"CMakeLists.txt": CMAKE +
           "enable_testing()\nadd_test(good true)\nadd_test(bad false)\n"}, r"bad .*Failed"),
    Script("meson-dependency", "meson setup b", {"meson.build": "project('p')\ndependency('nope')\n"}, r"ERROR: Dependency",
           r"-dev|PKG_CONFIG_PATH"),
    Script("meson-syntax", "meson setup b", {"meson.build": "project('p')\nx = [\n"}, r"ERROR"),
    Script("configure", "autoconf && ./configure", {"configure.ac": AUTOCONF +
           "AC_CHECK_HEADER([nope.h], [], [AC_MSG_ERROR([nope.h is required])])\n"}, r"configure: error", r"-dev"),
    Script("autoconf-macro", "autoconf", {"configure.ac": AUTOCONF + "AM_NOPE\n"}, r"undefined macro"),
    Script("pip-compile", PIP, {"setup.py": SETUP + "setup(name='p', ext_modules=[Extension('m', ['m.c'])])\n", "m.c": PROBE},
           r"error: .+missing"),
    Script("pip-verbose", PIP + " -v", {"setup.py": SETUP + "setup(name='p', ext_modules=[Extension('m', ['m.c'])])\n",
           "m.c": "#include <nope.h>\n"}, r"nope\.h: No such"),
    Script("pip-import", PIP, {"setup.py": "import cffi_nope\n"}, r"No module named", r"pip install"),
    Script("pip-exit", PIP, {"setup.py": "import sys\nsys.exit('this needs libfoo 2')\n"}, r"this needs libfoo"),
    Script("pip-requirement", "/usr/bin/python3 -m pip download --no-index nope", {}, r"Could not find a version|No matching"),
    Script("python-chained", "make", {"Makefile": "out:\n\tpython3 g.py\n", "g.py":
           "try:\n    {}['k']\nexcept KeyError:\n    int('x')\n"}, r"^ValueError"),
    Script("python-syntax", "make", {"Makefile": "out:\n\tpython3 g.py\n", "g.py": "def f(:\n"}, r"^SyntaxError"),
    Script("python-wrapper", "python3 b.py", {"a.c": PROBE, "b.py":
           "import os\nif os.system('make a.o'):\n    raise RuntimeError('the native part did not build')\n"}, r"error: .+missing"),
    Script("tool-missing", "make", {"Makefile": "out:\n\tbisonx g.y\n"}, r"bisonx: No such", r"[Ii]nstall"),
    Script("tool-missing-sh", "ninja", {"build.ninja": NINJA + "build o: run\n  c = flexx l.l\n"}, r"flexx: not found", r"[Ii]nstall"),
    Script("not-executable", "make", {"Makefile": "out:\n\t./g.txt\n", "g.txt": ""}, r"Permission denied", r"chmod"),
    Script("no-rule", "make", {"Makefile": "app: gone.o\n"}, r"No rule to make"),
    Script("make-error", "make", {"Makefile": "$(error set PREFIX first)\n"}, r"set PREFIX first"),
    Script("ninja-input", "ninja", {"build.ninja": NINJA + "build o: run gone\n"}, r"missing and no known"),
    Script("segfault", "make", {"Makefile": "out:\n\tcc g.c -o g\n\t./g\n", "g.c": "int main(void) { return *(volatile int *)0; }\n"},
           r"Segmentation fault"),
    Script("ulimit", "ulimit -v 40000; make", {"Makefile": "a.o:\n\tg++ -c a.cpp\n", "a.cpp": "#include <regex>\n"},
           r"memory|failed to map", r"ulimit|swap"),
    Script("disk-full", "make", {"Makefile": "a.s:\n\tcc -S a.c -o /dev/full\n", "a.c": MAIN}, r"No space left", r"\bdf\b"),
    Script("patch", "make", {"Makefile": "out:\n\tpatch a.c p.diff\n", "a.c": MAIN,
           "p.diff": "--- a.c\n+++ a.c\n@@ -1 +1 @@\n-old\n+new\n"}, r"FAILED"),
    Script("tar", "make", {"Makefile": "out:\n\ttar xzf a.tgz\n", "a.tgz": "<html>\n"}, r"not in gzip format"),
    Script("german", "LC_ALL=C.UTF-8 LANGUAGE=de make -j2", {"Makefile": "all: a.o s\ns:\n\tsleep 0.3\n", "a.c": PROBE},
           r"(error|Fehler): .+missing"),
    Script("keep-going", "make -k", {"Makefile": "all: a.o b.o\n", "a.c": PROBE, "b.c": "int g(\n"}, r"a\.c.*error"),
    Script("after-ignored", "make", {"Makefile": "all:\n\t-cc -c p.c\n\tcc -c b.c\n", "p.c": PROBE, "b.c": "int g(;\n"}, r"b\.c.*error"),
    Script("after-or-true", "make", {"Makefile": "all:\n\t@cc -c p.c || true\n\t@cc b.c -o app\n", "p.c": PROBE,
           "b.c": "int g(;\n"}, r"b\.c.*error"),
    Script("after-sub-make", "make", {"Makefile": "all:\n\t$(MAKE) p.o || true\n\t$(MAKE) b.o\n", "p.c": PROBE,
           "b.c": "int g(;\n"}, r"b\.c.*error"),
    Script("after-fallback", "make p.o || make out", {"Makefile": "out:\n\t@echo table is empty; exit 1\n", "p.c": PROBE},
           r"table is empty"),
    Script("after-traceback", "make", {"Makefile": "all:\n\tpython3 -c 'import nope' || true\n\tsh g.sh\n",
           "g.sh": "echo checksum differs; exit 1\n"}, r"checksum differs"),
    Script("link-script", "make", {"Makefile": "app:\n\tcc m.c -Wl,-T,l.ld\n", "m.c": MAIN, "l.ld": "SECTIONS { .text\n"}, r"syntax error"),
    Script("link-empty", "make", {"Makefile": "app:\n\tcc m.c e.a\n", "m.c": MAIN, "e.a": "garbage\n"}, r"e\.a"),
    Script("link-version", "make", {"Makefile": "l.so:\n\tcc -shared m.c -Wl,--version-script=gone.map\n", "m.c": MAIN}, r"gone\.map: No"),
    Script("link-vtable", "make", {"Makefile": "app:\n\tc++ -g m.cpp\n", "m.cpp": "struct A { virtual ~A(); };\nint main() { A a; }\n"}, r"undefined reference"),
    Script("link-lto", "make", {"Makefile": "app:\n\tcc -flto m.c\n", "m.c": "int g(void);\nint main(void) { return g(); }\n"}, r"undefined reference"),
    Script("archive", "make", {"Makefile": "l.a:\n\tar rc l.a gone.o\n"}, r"gone\.o: No such"),
    Script("concept", "make", {"Makefile": "a.o:\n\tc++ -std=c++20 -c a.cpp\n", "a.cpp": "template<class T> requires (sizeof(T) > 9) void f(T);\nvoid g() { f(1); }\n"}, r"error: no matching"),
    Script("preprocessor", "make a.o", {"a.c": '#error "pick a backend"\n'}, r"error: #error"),
    Script("source-missing", "make", {"Makefile": "a.o:\n\tcc -c gone.c\n"}, r"gone\.c: No such"),
    Script("nvcc-header", "make", {"Makefile": "k.o:\n\tnvcc -c k.cu\n", "k.cu": "#include <nccl_nope.h>\n"}, r"nccl_nope\.h: No such"),
    Script("nvcc-host", "make", {"Makefile": "k.o:\n\tnvcc -ccbin gcc-4.1 -c k.cu\n", "k.cu": ""}, r"gcc-4\.1: No such"),
    Script("ptxas-asm", "make", {"Makefile": "k.o:\n\tnvcc -c k.cu\n", "k.cu": '__global__ void k() { asm("frob.u32;"); }\n'}, r"^ptxas .*line"),
    Script("cmake-compiler", "CC=gcc-4.1 cmake -B b", {"CMakeLists.txt": CMAKE + "enable_language(C)\n"}, r"Could not find compiler", r"\bCC\b"),
    Script("cmake-link-flag", "LDFLAGS=-lnope cmake -B b", {"CMakeLists.txt": CMAKE + "enable_language(C)\n"}, r"cannot find -lnope", r"-dev"),
    Script("cmake-target", "cmake -B b", {"CMakeLists.txt": CMAKE + "enable_language(C)\nadd_library(l m.c)\ntarget_link_libraries(l No::Such)\n", "m.c": MAIN}, r"links to"),
    Script("cmake-fetch", "cmake -B b", {"CMakeLists.txt": CMAKE + "include(FetchContent)\nFetchContent_Declare(d GIT_REPOSITORY ${CMAKE_SOURCE_DIR}/gone GIT_TAG main)\nFetchContent_MakeAvailable(d)\n"}, r"^fatal: repository|Failed to clone"),
    Script("cmake-pkg-config", "cmake -B b", {"CMakeLists.txt": CMAKE + "find_package(PkgConfig)\npkg_check_modules(N REQUIRED nope)\n"}, r"required package", r"development"),
    Script("cmake-no-project", "cmake -B b", {}, r"does not appear to contain"),
    Script("meson-compile", "meson setup b && ninja -C b", {"meson.build": "project('p', 'c')\nlibrary('l', 'p.c')\n", "p.c": PROBE}, r"error: .+missing"),
    Script("meson-test", "meson setup b && meson test -C b", {"meson.build": "project('p')\ntest('t', find_program('false'))\n"}, r"t +FAIL"),
    Script("meson-program", "meson setup b", {"meson.build": "project('p')\nfind_program('nope')\n"}, r"ERROR: Program", r"[Ii]nstall"),
    Script("configure-compiler", "autoconf && CFLAGS=-mnope ./configure", {"configure.ac": AUTOCONF}, r"cannot create executables", r"config\.log"),
    Script("pip-toml", PIP, {"pyproject.toml": "[project\n"}, r"TOMLDecodeError"),
    Script("pip-backend", PIP, {"pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "nope"\n'}, r"No module named|BackendUnavailable"),
    Script("pip-version", PIP, {"setup.py": SETUP + "setup(name='p', install_requires=['a >< 1'])\n"}, r"error in p setup"),
    Script("pip-cmake", PIP, {"CMakeLists.txt": CMAKE + "message(FATAL_ERROR \"needs a GPU\")\n", "setup.py": "import subprocess\nsubprocess.check_call(['cmake', '-B', 'b'])\n"}, r"needs a GPU"),
    Script("pytest", "make", {"Makefile": "check:\n\t/usr/bin/python3 -m pytest -q\n", "test_a.py": "def test_a():\n    assert 1 == 2\n"}, r"assert 1 == 2|AssertionError"),
    Script("unittest", "make", {"Makefile": "check:\n\tpython3 -m unittest\n", "test_a.py": "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(1, 2)\n"}, r"^FAIL: |^AssertionError"),
    Script("shell-syntax", "make", {"Makefile": "all:\n\tbash g.sh\n", "g.sh": "echo start\nif true; then\n"}, r"syntax error"),
    Script("shell-unset", "bash -eux g.sh", {"g.sh": "echo start\ncd $PREFIX_NOPE\n"}, r"unbound variable"),
    Script("shell-directory", "make", {"Makefile": "all:\n\tcd gone && $(MAKE)\n"}, r"can't cd"),
    Script("make-directory", "make", {"Makefile": "all:\n\t$(MAKE) -C gone\n"}, r"gone: No such"),
    Script("make-include", "make", {"Makefile": "include gone.mk\n"}, r"gone\.mk"),
    Script("ninja-cycle", "ninja", {"build.ninja": NINJA + "build a: run b\nbuild b: run a\ndefault a\n"}, r"dependency cycle"),
    Script("node-throw", "node g.js", {"g.js": "null.x;\n"}, r"^TypeError"),
    Script("java-exception", "java A.java", {"A.java": 'class A { public static void main(String[] a) { throw new IllegalStateException("no"); } }\n'}, r"^Exception in thread"),
    Script("cargo-test", "cargo test --offline", {"Cargo.toml": CARGO, "src/lib.rs": "#[test]\nfn t() { assert_eq!(1, 2); }\n"}, r"panicked at|t \.\.\. FAILED"),
    Script("cargo-dependency", "cargo build --offline", {"Cargo.toml": CARGO + '[dependencies]\nd = { path = "gone" }\n', "src/lib.rs": ""}, r"^error: failed to (get|load)|failed to read"),
    Script("uv-header", UV, {"setup.py": SETUP +
           f"setup(name='p', ext_modules=[Extension('m', ['{LONG_NAME}'])])\n",
           LONG_NAME: "#include <lmdb_nope.h>\n"}, r"fatal error", r"lmdb_nope"),
    Script("uv-wrapped-header", "COLUMNS=80 " + UV, {"setup.py": SETUP +
           f"setup(name='p', ext_modules=[Extension('m', ['{LONG_NAME}'])])\n", LONG_NAME: "#include <lmdb_nope.h>\n"},
           r"wrap\.c:1:10: fatal", r"apt-file search lmdb_nope\.h"),
    Script("uv-wrapped-exception", "COLUMNS=80 " + UV, {"setup.py":
           "open('/a/folder/with/a/long/name/for/the/toolkit/bin/nvcc')\n"}, r"^ *FileNotFoundError", r"CUDA_HOME"),
    Script("nix", NIX, {"d.nix": DERIVATION % "#include <nope.h>"}, r"nope\.h: No such", r"-dev"),
    Script("cmake-external-shown", "cmake -B b && make -C b", {"CMakeLists.txt": EXTERNAL % "LOG_BUILD 1 LOG_OUTPUT_ON_FAILURE 1",
           "e/CMakeLists.txt": LIBRARY, "e/a.c": PROBE}, r"error: .+missing"),
    Script("cmake-cuda-id", "PATH=/usr/bin:/usr/local/cuda/bin NVCC_APPEND_FLAGS='-include gone.h' cmake -B b",
           {"CMakeLists.txt": CMAKE + "enable_language(CUDA)\n"},
           r"error: gone\.h", r"gone\.h"),
    Script("tidies-up", "make p.o; s=$?; for c in 'gcc --version' 'cd /tmp'; do echo $c; $c; done; exit $s", {"p.c": PROBE},
           r"error: .+missing"),
    Script("make-after-cmake", "cmake .; make", {"CMakeLists.txt": CMAKE + "find_package(Nope REQUIRED)\n"},
           r"By not providing", r"CMAKE_PREFIX_PATH"),
    Script("loop-then-link", "for d in gui app; do make -C $d; done", {"gui/Makefile": "libgui.a: w.o\n", "gui/w.c": PROBE,
           "app/Makefile": "app:\n\tcc m.c -L../gui -lgui\n", "app/m.c": MAIN}, r"error: .+missing"),
    Script("summary-below", "python3 b.py", {"b.py": "import os\nif os.system('bisonx g.y'):\n"
           "    raise RuntimeError('making the parser failed')\n"}, r"bisonx: not found", r"[Ii]nstall"),
    Script("ok-uv", UV, {"m.c": "static int error;\n", "setup.py": SETUP +
           "setup(name='p', ext_modules=[Extension('m', ['m.c'])])\n"}, None),
    Script("ok-nix", NIX, {"d.nix": DERIVATION % "#warning error: old"}, None),
    Script("ok-cmake-external-logged", "cmake -B b && make -C b", {"CMakeLists.txt": EXTERNAL % "LOG_BUILD 1",
           "e/CMakeLists.txt": LIBRARY, "e/a.c": MAIN}, None),
    Script("ok-loop", "for d in gui app; do make -C $d; done", {"gui/Makefile": "libgui.a: w.o\n", "gui/w.c": PROBE,
           "app/Makefile": "app:\n\tcc m.c\n", "app/m.c": MAIN}, None),
    Script("ok-cmake-noisy", "cmake -B b && make -C b", {"m.c": "#warning cannot find error\n", "CMakeLists.txt": CMAKE + "enable_language(C)\nfind_package(Nope)\nexecute_process(COMMAND python3 -c \"import nope\")\nadd_library(l m.c)\nadd_custom_target(t ALL ls gone || true DEPENDS l)\n"}, None),
    Script("ok-meson", "meson setup b && ninja -C b", {"meson.build": "project('p')\ndependency('nope', required: false)\nwarning('error: old')\n"}, None),
    Script("ok-clean", "make", {"Makefile": "all:\n\t-rm gone.o\n\twhich nope || ls gone || true\n"}, None),
    Script("ok-ninja-noisy", "ninja", {"build.ninja": NINJA + "build o: run\n  c = cc -c p.c || true\n", "p.c": PROBE}, None),
    Script("ok-tests", "/usr/bin/python3 -m pytest -v", {"test_error.py": "import pytest\n@pytest.mark.xfail\ndef test_error():\n    assert 0\n"}, None),
    Script("ok-ignored", "make", {"Makefile": "all:\n\t-cc -c p.c\n", "p.c": PROBE}, None),
    Script("ok-or-true", "make", {"Makefile": "all:\n\tcc -c p.c || true\n\tcc -c m.c\n", "p.c": PROBE, "m.c": MAIN}, None),
    Script("ok-fallback", "make p.o || make m", {"p.c": PROBE, "m.c": MAIN}, None),
    Script("ok-sub-make", "make", {"Makefile": "all:\n\t-$(MAKE) p.o\n\t@echo linked\n", "p.c": PROBE}, None),
    Script("ok-sub-make-or", "make", {"Makefile": "all:\n\t$(MAKE) -j2 p.o s || true\n\tcc m.c\ns:\n\tsleep 0.2\n",
           "p.c": PROBE, "m.c": MAIN}, None),
    Script("ok-ninja-fallback", "ninja || make m", {"build.ninja": NINJA + "build o: run\n  c = cc -c p.c\n", "p.c": PROBE,
           "m.c": MAIN}, None),
    Script("ok-traceback", "python3 b.py", {"b.py": "import traceback\ntry:\n    import nope\nexcept ImportError:\n"
           "    traceback.print_exc()\nprint('going on without it')\nprint('wrote 3 files')\n"}, None),
    Script("ok-names", "git describe; make error.o failed.o", {"error.c": "#warning error: old\n", "failed.c": MAIN}, None),
    Script("ok-configure", "autoconf && ./configure", {"configure.ac": AUTOCONF + "AC_OUTPUT\n"}, None),
    Script("ok-try-compile", "cmake -B b", {"p.c": PROBE, "CMakeLists.txt": CMAKE + "enable_language(C)\n"
           "try_compile(R ${CMAKE_BINARY_DIR}/t ${CMAKE_SOURCE_DIR}/p.c OUTPUT_VARIABLE O)\nmessage(\"${O}\")\n"}, None),
    Script("ok-cargo", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs": "fn main() { let error = 1; }\n"}, None),
    Script("ok-pip", PIP + " -v", {"setup.py": SETUP + "import os\nos.system('cc -c p.c')\nsetup(name='p')\n", "p.c": PROBE}, None),
    Script("ok-nvcc", "make", {"Makefile": "k.o:\n\tnvcc -Xptxas -v -c k.cu\n", "k.cu": "__global__ void k() { int error; }\n"}, None),
    Script("ok-nvcc-probe", "make", {"Makefile": "k.o:\n\tnvcc -arch=sm_20 -c k.cu || echo no Fermi\n\tnvcc -c k.cu\n", "k.cu": ""}, None),
    Script("ok-nvlink", "make", {"Makefile": "d.o:\n\tnvcc -dc k.cu\n\tnvcc -dlink k.o -o d.o\n", "k.cu":
           "__device__ int g(int n) { return n ? g(n - 1) * g(n - 2) : 1; } __global__ void k(int *o) { *o = g(*o); }\n"}, None),
    Script("ok-fortran", "make", {"Makefile": "a.o:\n\tgfortran -Wall -c a.f90\n", "a.f90": "program a\ninteger error\nend\n"}, None),
    Script("ok-javac", "make", {"Makefile": "A.class:\n\tjavac -Xlint A.java\n", "A.java": "class A { java.util.List error; }\n"}, None),
    Script("ok-cargo-script", "cargo build --offline", {"Cargo.toml": CARGO, "src/main.rs": "fn main() {}\n", "build.rs":
           'fn main() { println!("cargo:warning=error: protoc not found, using the bundled one"); }\n'}, None),
    Script("ok-cargo-test", "cargo test --offline -- --nocapture", {"Cargo.toml": CARGO, "src/lib.rs":
           "#[test]\n#[should_panic]\nfn t() { assert_eq!(1, 2); }\n"}, None),
    Script("ok-go", "go build -v m.go", {"m.go": "package main\nfunc main() {}\n"}, None),
    Script("ok-cmake-checks", "cmake -GNinja -B b && ninja -C b", {"m.c": MAIN, "CMakeLists.txt": CMAKE + "enable_language(C)\n"
           "include(CheckCSourceCompiles)\ninclude(CheckIncludeFile)\ncheck_c_source_compiles(nope HAS_ERROR)\n"
           "check_include_file(nope.h HAS_NOPE)\nadd_executable(m m.c)\n"}, None),
    Script("ok-cmake-warning", "cmake -B b", {"CMakeLists.txt": CMAKE +
           'message(WARNING "a.c:1:1: error: quoted\\nmake: *** [a.o] Error 1")\nmessage(DEPRECATION "cannot last")\n'}, None),
    Script("ok-cmake-git", "cmake -B b", {"CMakeLists.txt": CMAKE + "execute_process(COMMAND git describe)\n"}, None),
    Script("ok-cmake-install", "cmake -GNinja -B b && ninja -C b install", {"error.h": "", "CMakeLists.txt": CMAKE +
           "install(FILES error.h DESTINATION ${CMAKE_BINARY_DIR}/i)\n"}, None),
    Script("ok-cmake-external", "cmake -GNinja -B b && ninja -C b", {"CMakeLists.txt": CMAKE + "include(ExternalProject)\n"
           'ExternalProject_Add(e SOURCE_DIR ${CMAKE_SOURCE_DIR}/e INSTALL_COMMAND "")\n', "e/CMakeLists.txt": CMAKE +
           "enable_language(C)\nadd_library(l a.c)\n", "e/a.c": "#warning failed\n"}, None),
    Script("ok-ctest", "cmake -B b && make -C b test", {"CMakeLists.txt": CMAKE + "enable_testing()\nadd_test(error false)\n"
           "set_tests_properties(error PROPERTIES WILL_FAIL ON)\n"}, None),
    Script("ok-meson-test", "meson setup b && meson test -C b", {"meson.build":
           "project('p')\ntest('t', find_program('false'), should_fail: true)\n"}, None),
    Script("ok-meson-checks", "meson setup b && ninja -C b", {"m.c": MAIN, "meson.build": "project('p', 'c')\n"
           "meson.get_compiler('c').has_header('error/nope.h')\nfind_program('nope', required: false)\nexecutable('m', 'm.c')\n"}, None),
    Script("ok-configure-warning", "autoconf && ./configure", {"configure.ac": AUTOCONF +
           "AC_CHECK_HEADER([nope.h], [], [AC_MSG_WARN([cannot find nope.h])])\nAC_OUTPUT\n"}, None),
    Script("ok-pip-optional", PIP + " -v", {"m.c": "#include <nope.h>\n", "setup.py": SETUP +
           "setup(name='p', ext_modules=[Extension('m', ['m.c'], optional=True)])\n"}, None),
    Script("ok-pip-extension", PIP + " -v", {"m.c": "static int error;\n", "setup.py": SETUP +
           "setup(name='p', ext_modules=[Extension('m', ['m.c'])])\n"}, None),
    Script("ok-pip-fallback", PIP + " ./gone || " + PIP, {"setup.py": SETUP + "setup(name='p')\n"}, None),
    Script("ok-python-warning", "make", {"Makefile": "out:\n\tpython3 g.py\n", "g.py":
           "import warnings\nwarnings.warn('Failed to load image extension: undefined symbol')\n"}, None),
    Script("ok-retry", "make out || make out", {"Makefile": "out:\n\ttest -e seen || { touch seen; exit 1; }\n\tcc m.c\n",
           "m.c": MAIN}, None),
    Script("ok-ignore-all", "make -i", {"Makefile": "all: p.o m.o\n", "p.c": PROBE, "m.c": MAIN}, None),
    Script("ok-dry-run", "make -n", {"Makefile": 'all:\n\tcc m.c || echo "error: cannot compile"\n'}, None),
    Script("ok-shell-trace", "sh -x g.sh", {"g.sh": "message='error: No space left on device'\ncc m.c\n", "m.c": MAIN}, None),
    Script("ok-patch", "make", {"Makefile": "out:\n\tpatch a.c p.diff || true\n\tcc a.c\n", "a.c": MAIN,
           "p.diff": "--- a.c\n+++ a.c\n@@ -1 +1 @@\n-old\n+new\n"}, None),
]

# Healthy logs that read as failed: each has a tolerated error near its end, and a saved log has no exit status.
MISREAD = {"ok-clean", "ok-pip-fallback", "ok-traceback"}

NEIGHBOURS = {
    "main.c": MAIN,
    "error.c": '#warning "error: this interface is old"\nint old;\n',
    "failed.c": "int noisy(void) { int *p = 0; return p == (char *)1; }\n",
    "shared.h": "#ifdef BROKEN\nunknown_type value;\n#endif\n",
}
BUILD_COMMANDS = [
    "make -j3 CC='clang -fcolor-diagnostics' CXX=clang++",
    "make -j3",
    "cmake -B b && cmake --build b -j3",
    "cmake -GNinja -B b && ninja -C b -j3",
]


def project_around(source: Source, command: str) -> Script:
    sources = ["error.c", source.file, "failed.c", "main.c"]
    objects = " ".join(str(Path(name).with_suffix(".o")) for name in sources)
    files = {
        **NEIGHBOURS,
        source.file: source.text + "\n",
        "Makefile": f"CFLAGS = {source.flags}\napp: {objects}\n\t$(CC) $^ -o $@ {source.link}\n",
        "CMakeLists.txt": f"{CMAKE}enable_language(C CXX)\nadd_compile_options({source.flags})\n"
                          f"add_executable(app {' '.join(sources)})\ntarget_link_libraries(app {source.link})\n",
    }
    return Script(source.name, command, files, source.cause, source.remedy)


PROJECTS = [project_around(source, BUILD_COMMANDS[i % len(BUILD_COMMANDS)]) for i, source in enumerate(SOURCES)] + SCRIPTS
