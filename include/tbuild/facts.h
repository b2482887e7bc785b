/* facts.h: reads a command, its source tree and the machine into plain facts. Nothing here changes anything.
 *
 * What cannot be read is unknown: a version of 0, a NULL string, a false flag. */
#ifndef TBUILD_FACTS_H
#define TBUILD_FACTS_H

#include "tbuild/sys.h"

/* Versions, and CUDA architectures such as 6.2, as numbers that compare. */

typedef uint32_t tb_version;

#define TB_V(major, minor) ((tb_version)((major)*1000000 + (minor)*1000))
#define TB_MAJOR(version) ((version) / 1000000)
#define TB_MINOR(version) ((version) / 1000 % 1000)
#define TB_SERIES(version) ((version) / 1000 * 1000) /* without its third number */

tb_version tb_version_parse(const char *text); /* from its leading digits and dots */
struct tb_label tb_version_label(tb_version version);

/* A set, in rising order. */
struct tb_versions {
    tb_version items[40];
    size_t count;
};

void tb_versions_add(struct tb_versions *set, tb_version version);
bool tb_versions_has(const struct tb_versions *set, tb_version version);
char *tb_versions_join(const struct tb_versions *set, const char *separator);

/* Whether a variable, or an option as -DNAME, holds architectures for nvcc, going by its name. */
enum tb_arch_role { TB_ARCHS_NONE, TB_ARCHS_LISTED, TB_ARCHS_IN_FLAGS };
enum tb_arch_role tb_arch_role(const char *name);

/* Prefixes: programs such as sudo, env and nice, which run the rest of their argv as a command. */

struct tb_prefix {
    enum { TB_PREFIX_SUDO, TB_PREFIX_ENV, TB_PREFIX_PLAIN } kind;
    size_t assignments;    /* its own options are the words from 1 to here, with any closing "--" */
    size_t command;        /* from `assignments` to here come NAME=value words, and here the command starts */
    bool clears_vars;      /* env -i, and sudo without -E */
    const char *directory; /* where it runs the command, or NULL */
    const char *user;      /* sudo -u, or NULL */
};

/* False unless the words start with a prefix that runs a command, with options that are all understood. */
bool tb_prefix_split(char *const *argv, struct tb_prefix *ret);

/* The command */

enum tb_entry {
    TB_ENTRY_UNKNOWN, /* anything else, run inside a tree */
    TB_ENTRY_SCRIPT,  /* a script that mentions one of those below, and may set its own variables first */
    TB_ENTRY_ASSUMED, /* no command was given: the tree's usual one */
    TB_ENTRY_SETUP_PY,
    TB_ENTRY_PIP,      /* and the installers that stand in for it */
    TB_ENTRY_BUILD,    /* python -m build, and its like */
    TB_ENTRY_LIBTORCH, /* tools/build_libtorch.py */
};

/* How pip or `uv pip install` will choose releases. Zeroed for any other command. */
struct tb_resolution {
    bool is_open;                      /* it may add dependencies, and takes a constraint on them */
    bool other_index;                  /* than PyPI */
    bool ignores_installed;            /* so it fetches every dependency again */
    bool names_torch;                  /* on its command line, or with a pin in one of its files */
    tb_version torch_floor;            /* in those files */
    const char *displaced_constraints; /* uv's variable, which a --constraint would replace */
};

struct tb_command {
    enum tb_entry entry;
    enum { TB_BY_OTHER, TB_BY_PIP, TB_BY_UV, TB_BY_POETRY, TB_BY_BUILD } installer;
    const char *text;        /* its words, with those of a script that it runs and the options of its requirements */
    struct tb_strv defines;  /* -DNAME=value, from that text and from the variables that are handed to CMake */
    struct tb_strv settings; /* NAME=value and -DNAME=value that it is certain to set; empty where it only may */
    struct tb_strv vars;     /* as the command sees them, after its prefixes */
    size_t start;            /* the first word after the prefixes */
    const char *directory;   /* where it runs */
    const char *python;      /* the interpreter that it runs */
    const char *verb;        /* of setup.py */
    const char *cache;       /* the installer's, as far as options and variables tell; NULL if they turn it off */
    const char *virtualenvs; /* Poetry's directory of them, which by default moves with its cache */
    const char *unread_toml; /* "FILE: why", for the first TOML file that could not be read */
    struct tb_resolution resolution;
    bool sudo, clears_vars;
    bool installs, editable;
    bool chooses_target;      /* --user, --prefix and the like */
    bool installs_elsewhere;  /* any of those but --user, so that Python will not find it */
    bool isolated;            /* pip fetches the build's requirements itself */
    bool resets_cache;        /* setup.py --cmake and the like */
    bool loses_options;       /* it has such options, and the tree's setup.py drops them */
    bool makes_wheel;         /* for the user to keep */
    bool builds_from_sdist;   /* which it first makes of the tree */
    bool reinstalls;          /* or upgrades */
    bool syncs;               /* it first installs what the project lists, as `uv run` does */
    bool fetches_source;      /* it may build a package from a name, a URL or an sdist */
    bool fixes_cache;         /* a script or a setting chooses where wheels are kept, so tbuild cannot */
    bool brings_torch;        /* torch is among its requirements */
    bool skips_requirements;  /* python -m build -x */
    bool changes_tools;       /* it may run another cmake, compiler or nvcc than the facts have */
    bool script_builds_first; /* the first thing that it has Python do is a build without isolation */
    bool nested;              /* inside `conda run` or its like */
};

/* The packages that it installs */

char *tb_package_normal_name(const char *name); /* as PyPI normalises it; NULL for none */

/* How a package is recognised. Each list is separated by spaces, or NULL. */
struct tb_signature {
    const char *title;
    const char *names;        /* in an index, and in a tree's own files */
    const char *repositories; /* patterns for owner/name, or owner/name/directory */
    const char *files;        /* that its tree has, all of them */
    bool prebuilt;            /* the index has wheels of it, and no source */
    bool without_torch;       /* it is never built against torch */
    bool is_default;          /* its title is no package's name */
};

enum tb_via { TB_VIA_INDEX, TB_VIA_URL, TB_VIA_ARCHIVE, TB_VIA_TREE };

struct tb_requirement {
    const char *name;        /* as PyPI normalises it */
    const char *description; /* the title of the signature that it has */
    const char *version;     /* that is asked for, or at hand */
    enum tb_via via;
    const char *repository, *tree;
    const char *source;          /* the text of its setup.py and pyproject.toml */
    const char *code;            /* the lines of C, C++ and CUDA that its tree is sure to compile; or NULL */
    tb_version min_cuda;         /* that this source enforces */
    const char *requires_python; /* as ">=3.9,<3.13" */
    const char *own_archs;       /* that its setup.py puts in TORCH_CUDA_ARCH_LIST under no condition; or NULL */
    unsigned own_archs_line;
    const char *build_requires; /* as "setuptools>=61 ninja"; one with a marker or a URL is "name;" */
    bool guessed;               /* to be an extension, since it is built without isolation beside a torch */
    bool prebuilt;              /* it comes from an index that has only wheels of it */
    bool uses_torch;            /* as far as is known before the plan */
    bool conditional;           /* it has a marker */
    bool has_bounds;            /* on its version, other than one exact value */
    bool isolated, no_binary, only_binary;
    const char *installed; /* the version that the Python already has */
    const char *cached_wheel;
    bool cached_for_cpu; /* that wheel is known to hold no code for a GPU */
};

/* The source tree */

enum tb_project { TB_PROJECT_OTHER, TB_PROJECT_PYTORCH, TB_PROJECT_EXTENSION };

/* Who runs CMake, which decides what each variable does. */
enum tb_era {
    TB_ERA_SHELL,    /* to 1.0: tools/build_pytorch_libs.sh */
    TB_ERA_PYTHON,   /* 1.1: tools/build_pytorch_libs.py */
    TB_ERA_CMAKE_PY, /* 1.2 to 2.13: tools/setup_helpers/cmake.py */
    TB_ERA_SCIKIT,   /* from 2.14: scikit-build-core */
};

struct tb_source {
    enum tb_project project;
    const char *path, *build_path; /* NULL for an extension that the installer fetches */
    bool temporary;                /* the installer builds in a directory that it then removes */
    const char *folder_in_ram;     /* with that, the directory for temporary files, if it is kept in memory */
    enum tb_era era;
    tb_version version;
    tb_version min_python, max_python, min_cmake, min_cuda, min_cudnn, min_gcc, min_clang;
    const char *build_requires; /* of PyTorch, as a requirement has them */
    struct tb_strv defaults;    /* NAME=value for each option in CMakeLists.txt */
    struct tb_strv modules;     /* module=package for the Python modules that it cannot be built without */

    struct tb_strv missing_submodules;
    bool needs_missing_submodule, fetches_submodules, is_checkout;

    enum { TB_SETUP_PY_BUILDS, TB_SETUP_PY_FORWARDS, TB_SETUP_PY_RETIRED } setup_py;
    bool installs_with_pip;     /* even for setup.py install */
    unsigned nccl_line;         /* of tools/setup_helpers/nccl.py, where only an edit there turns NCCL off */
    bool nccl_edited;           /* that edit was made */
    bool system_libs_is_switch; /* else any value of USE_SYSTEM_LIBS is a yes */
    bool hipified;              /* its CUDA code has been translated for ROCm */
    bool clones_nccl;           /* it has no NCCL yet, and will fetch one */
    bool one_digit_archs;       /* it rejects 10.0 and later */
    bool half_atomic_patched, defines_cusparse_error, needs_neon_patch, needs_thread_patch;

    const char *unwritable; /* a directory that the build must write and cannot */
    bool has_build_folder, knows_disk;
    uint64_t free_disk_kib;
};

/* What the command has CMake configure, whichever project it is. Its oldest CMake is the source's `min_cmake`. */
struct tb_cmake_project {
    const char *path, *text; /* its directory, or NULL; its CMakeLists.txt */
    const char *program;     /* the cmake, where the command runs it itself */
    const char *archs;       /* that it sets under no condition, or NULL */
    struct tb_strv cache;    /* NAME=value, from an earlier run of that command */
    tb_version policies;     /* the newest CMake that it was written for */
    unsigned standard;       /* of C++, as 17 */
    bool archs_are_cached;   /* so an option replaces them, and an edit does not */
    bool prefers_module;     /* Python's cmake, to the one on PATH */
    bool may_use_cuda, enables_cuda, is_switched_to_cuda;
    bool hands_nvcc_cc; /* it compiles through FindCUDA, which names the C compiler as the host compiler */
    bool finds_torch;   /* and that torch was found */
};

/* build/CMakeCache.txt. Compilers and directories are compared here, since that takes the file system. */
struct tb_cache {
    const char *path;       /* NULL when there is none, or the command discards it */
    struct tb_strv entries; /* NAME=value */
    struct tb_strv hidden;  /* the names of options that CMake has put out of force */
    struct tb_strv unused;  /* the names that were passed in and never declared */
    struct tb_strv asked;   /* NAME=value: the switches in force when tbuild last moved a cache aside */
    const char *other_tree; /* where it was made, unless here */
    const char *other_tool; /* a variable that names another compiler or toolkit than the cache does */
    bool makefiles, unfinished, built_nccl;
    struct tb_versions archs, ptx_archs; /* in the generated build files */
};

char *tb_cmake_build_folder(char *const *command, const char *directory);        /* NULL unless it configures one */
int tb_cache_read_entries(const char *build_directory, struct tb_strv *entries); /* of any project */

#define TB_CACHE_ASKED_FILE "tbuild-switches.txt"

/* The machine */

struct tb_board {
    const char *model, *soc; /* soc, such as "tegra186", is NULL unless this is a Jetson */
    const char *jetpack, *power_mode;
    tb_version l4t, arch;
    unsigned cores_online, cores_present;
};

struct tb_toolkit {
    const char *home, *nvcc;
    const char *debian_libraries; /* in Debian's layout, the directory of libcudart */
    bool bad_home;                /* CUDA_HOME is set, and is not a toolkit */
    bool wants_path;              /* its nvcc is not the first on PATH, and its bin directory can safely go first */
    bool is_doubtful;             /* the command may choose another */
    tb_version version, cudnn, max_gcc, max_clang;
    struct tb_versions archs; /* empty where nvcc is too old to list them */
    const char *math_clashes; /* of sinpi and rsqrt, those that it declares without glibc's noexcept */
};

struct tb_rocm {
    const char *home;
    const char *archs; /* of the GPUs here, as "gfx90a;gfx942" */
    tb_version version;
};

struct tb_compiler {
    const char *name, *path;
    const char *chosen_by; /* a variable's name, -DNAME, or NULL */
    bool cached;           /* the cache chose it */
    tb_version gcc, clang;
};

struct tb_tools {
    struct tb_compiler cxx, cuda_host;
    struct tb_compiler plain_gcc; /* the `gcc` on PATH, read only where a variable has chosen another */
    struct tb_versions gccs;      /* each N for which gcc-N and g++-N are on PATH */
    struct tb_strv gcc_paths;     /* gcc-N=path and g++-N=path, and the same for Clang 8 */
    tb_version cmake;
    tb_version glibc;      /* whose headers nvcc's compiler takes */
    const char *processor; /* as uname has it */
    bool has_cmake, has_ninja;
};

struct tb_python {
    const char *path;
    tb_version version;
    struct tb_strv missing; /* of the modules that matter here */
    const char *unwritable; /* its site-packages, if the user cannot write there */
    bool virtual, lacks_headers;
    bool is_on_network;    /* what it installs goes to a file system that other machines may share */
    const char *other_pip; /* the pip on PATH, when it belongs to another Python */
    tb_version pip, numpy, setuptools, packaging;
    bool has_own_ninja; /* beside it, whether or not that is on PATH */

    struct tb_strv distributions; /* name=path of its metadata, for each that is installed */
    struct tb_strv stamps;        /* name=when that was written, which shows a reinstall */
    struct tb_strv versions;      /* name=version, for those of them that the build requires */

    /* The installed torch, but for a build of PyTorch */
    const char *torch_release; /* as an installer knows it: 2.5.0a0+872d972 */
    const char *torch_code;    /* that it holds: "sm_80 sm_90 compute_90" */
    bool torch_is_outside;     /* the Python's own site-packages */
    bool has_torch, torch_lacks_cuda;
    tb_version torch, torch_cuda, torch_rocm;
    unsigned torch_standard; /* the C++ that its headers demand, as 17 or 20 */
    struct tb_versions torch_archs;
    struct tb_strv torch_arch_names; /* the same as it spells them, with 9.0a and its like */
};

/* What the torch that is compiled against says in its headers, its builder and its files for CMake. */
struct tb_torch_needs {
    unsigned standard;
    bool raises_standard; /* of a CMake project that links it */
    tb_version min_gcc, min_clang, min_cuda;
    const char *gcc_bounds;     /* the text of its builder's table, with a row for each CUDA */
    struct tb_strv named_archs; /* Pascal=6.0;6.1+PTX */
};

struct tb_facts {
    struct tb_command command;
    struct tb_requirement *requirements; /* those that are, or may be, built against torch or CUDA */
    size_t requirement_count;
    struct tb_requirement *others; /* those whose source shows that they are not */
    size_t other_count;
    struct tb_source source;
    struct tb_cache cache;
    struct tb_cmake_project cmake;
    bool make_runs_nvcc; /* the command is a make that is seen to compile with the nvcc on PATH */
    struct tb_board board;
    struct tb_versions gpus, all_gpus; /* those that the build sees; and with the hidden ones */
    struct tb_toolkit toolkit;
    struct tb_rocm rocm;
    struct tb_tools tools;
    struct tb_python python;
    struct tb_python script_python; /* the first that a script runs, which says nothing of what it installs for */
    struct tb_torch_needs torch_needs;
    struct tb_memory memory;
    uint64_t address_limit_kib; /* of `ulimit -v`; 0 unless it is less than the memory */
    unsigned cores;
    struct tb_strv strings; /* owns every `const char *` above */
};

struct tb_facts_query {
    char *const *command; /* NULL for the usual one of the current directory's tree */
    const struct tb_strv *vars;
    char *const *overrides;                /* NAME=value words that beat even the command's own, or NULL */
    const char *sysroot;                   /* or NULL */
    const struct tb_signature *signatures; /* ending in a zeroed row; or NULL */
    /* When to run programs. Those facts that need one are otherwise unknown. */
    enum { TB_PROBE_FOR_TORCH, TB_PROBE_ALWAYS, TB_PROBE_NEVER } probing;
};

void tb_facts_read(struct tb_facts *facts, const struct tb_facts_query *query);
void tb_facts_list(const struct tb_facts *facts, struct tb_strv *list); /* adds a report's `facts`, as NAME=value */
/* The name of the package that is built, or of several the first that is likely to be compiled; or NULL. */
const char *tb_facts_package(const struct tb_facts *facts);
/* The same cache after the installer's own settings, for which that is asked; NULL if it uses none. */
char *tb_installer_cache(const struct tb_facts *facts, char *const *command);
void tb_facts_done(struct tb_facts *facts);

/* One of a Python's `distributions`. */
struct tb_distribution {
    char *version;
    char *module; /* that has its name, or NULL */
    bool needs_torch, from_index, from_directory;
    bool from_source; /* for certain */
    bool is_local;    /* its wheel has the tag that pip gives its own builds, as some indexes' wheels have too */
};

struct tb_distribution tb_distribution_read(const char *path, const char *name);
void tb_distribution_done(struct tb_distribution *distribution);

/* Looking for what a failed build has missed. It only reads, uses no network, and takes 3 s at most. */

struct tb_search {
    struct tb_strv roots; /* in the order of preference */
    struct tb_strv names; /* patterns for a file's name */
    /* Says whether the search can end. It runs in a child. */
    bool (*is_enough)(void *data, const char *path);
    void *data;
};

struct tb_survey_query {
    struct tb_search search;     /* none without names */
    const char *python, *module; /* either may be NULL */
    struct tb_strv packages;     /* to ask apt about */
    const char *word;            /* to look for below `include_directory`; either may be NULL */
    char *include_directory;
    const char *source; /* to ask git about, or NULL */
    const struct tb_strv *vars;
};

struct tb_survey {
    struct tb_strv files;
    bool searched_all;
    struct tb_strv headers; /* that hold the word */
    bool read_all_headers, source_is_edited;
    enum { TB_MODULE_UNKNOWN, TB_MODULE_ABSENT, TB_MODULE_PRESENT } module;
    struct tb_strv packages; /* NAME=installed, available or lacking, for those of which that is known */
};

struct tb_survey tb_survey(const struct tb_survey_query *query);
void tb_survey_done(struct tb_survey *survey);
tb_version tb_toolkit_version(const char *home); /* by its files alone */

/* What a Python's pip would install. */
struct tb_wheel_target {
    char *python, *pip;  /* the interpreter's path, and pip's version or NULL */
    struct tb_strv tags; /* python-abi-platform, best first */
};

/* `program` is a Python or a pip. -ENOENT when it does not lead to a Python that answers. */
int tb_wheel_target_read(struct tb_wheel_target *target, const char *program, const struct tb_strv *vars);
void tb_wheel_target_done(struct tb_wheel_target *target);

#define TB_IMPORT_CUT_SHORT "Python was interrupted" /* starts the last line of such an import's output */

/* As far as Python got with an installed torch. */
struct tb_torch_import {
    char *version, *file;
    char *cuda;      /* that it was built for */
    char *cpu, *gpu; /* "ok", or the operation that was wrong */
    bool finished;
};

/* Imports torch from outside any source directory and tries a few operations. `output` gets whatever else Python
 * printed, and how it died. */
struct tb_torch_import tb_try_torch(const char *python, const struct tb_strv *vars, struct tb_buf *output);
void tb_torch_import_done(struct tb_torch_import *imported);

/* The same for any other package. */
struct tb_package_query {
    const char *python, *package;
    const char *wheel;   /* to unpack and try in place of what is installed, or NULL */
    const char *modules; /* separated by spaces; for NULL, those of the package that hold a library are imported */
    enum { TB_IMPORT_ALONE, TB_IMPORT_AFTER_TORCH, TB_IMPORT_NOTHING } manner;
    const struct tb_strv *vars;
};

struct tb_package_import {
    bool found, finished, is_wheel;
    char *version;
    char *module;             /* the last that it set out to import */
    char *undefined_symbol;   /* for want of which one of its own libraries did not load */
    bool lacks_dependency;    /* a module of another package */
    struct tb_strv libraries; /* its own: those with code for a GPU, or if none has any, all */
    bool has_device_code;
    bool has_loose_code; /* for a GPU, in files of its own */
    bool calls_cuda;     /* or one of its libraries, which takes no kernel of one's own */
    char *tools;         /* a directory in which its Python may have a cuobjdump: Triton's */
    char *unpacked;      /* the wheel's directory, which is removed with this struct */
};

struct tb_package_import tb_try_package(const struct tb_package_query *query, struct tb_buf *output);
void tb_package_import_done(struct tb_package_import *imported);

/* The code for GPUs in some libraries. */
struct tb_gpu_code {
    struct tb_strv targets; /* as nvcc names them: sm_90a, compute_80 */
    bool has_tool;          /* cuobjdump */
    bool complete;
};

/* The two directories in which to look for that tool may be NULL. */
struct tb_gpu_code tb_read_gpu_code(const struct tb_strv *libraries, const char *cuda_home, const char *other_tools,
                                    const struct tb_strv *vars);
void tb_gpu_code_done(struct tb_gpu_code *code);
/* The same for a wheel. It runs none of the wheel's code. */
struct tb_gpu_code tb_read_wheel_code(const char *wheel, const char *python, const char *cuda_home,
                                      const struct tb_strv *vars);

/* What a build was made from, and what it made */

/* Adds `commit` and `dirty` to a list of facts, as far as git knows them. */
void tb_read_revision(const char *directory, const struct tb_strv *vars, struct tb_strv *facts);

int tb_copy_tree(const char *from, const char *to); /* with its dates and links, to a new name */

/* The ccache on PATH. Zeroed where there is none. */
struct tb_ccache {
    char *path;
    char *version;   /* what --version prints */
    char *directory; /* of its cache */
    bool has_file;   /* of settings, with one or more in force */
    bool is_disabled;
};

void tb_read_ccache(const struct tb_strv *vars, struct tb_ccache *ret);
void tb_ccache_done(struct tb_ccache *ccache);

struct tb_ccache_counts {
    uint64_t hits, misses;
};

bool tb_read_ccache_counts(const struct tb_strv *vars, struct tb_ccache_counts *ret);

struct tb_artifacts {
    struct tb_artifact {
        char *path;
        uint64_t bytes;
        char *sha256;             /* NULL if it could not be read */
        struct tb_strv gpu_archs; /* as 8.7 and 9.0a+PTX; empty if they cannot be told */
    } * items;
    size_t count;
};

struct tb_wheel_search {
    const char *directory, *tree;
    char *const *command; /* any directory that it names is searched too */
    const struct tb_strv *vars;
};

/* Before a build, stamps the wheels that are there. After it, finds those that have none of these stamps. */
void tb_stamp_wheels(const struct tb_wheel_search *search, struct tb_strv *stamps);
void tb_find_wheels(const struct tb_wheel_search *search, const struct tb_strv *stamps, struct tb_artifacts *artifacts);
void tb_artifacts_done(struct tb_artifacts *artifacts);

#endif
