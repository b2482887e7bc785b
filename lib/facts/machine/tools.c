/* The compilers and CMake that the build would use. */
#include "../reader.h"

#include <string.h>

enum { OLDEST_GCC = 5, NEWEST_GCC = 30 };

/* Of a compiler's two usual names, the one that comes first on PATH. */
static const char *find_default(struct reader *reader, const char *generic, const char *gnu)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv folders = {0};
    const char *path = command_variable(reader, "PATH"), *found = NULL;

    /* conda's compilers have long names, and its activation chooses them. */
    if (reader->environment)
        found = last_match(reader, reader->environment, TEXT(reader, "*-conda*-linux-gnu-%s", gnu));
    tb_strv_split(&folders, path ? path : "/usr/bin", ":");
    for (size_t i = 0; i < folders.count && !found; i++) {
        found = reader_lend(reader, tb_find_program(generic, folders.items[i]));
        found = found ? found : reader_lend(reader, tb_find_program(gnu, folders.items[i]));
    }
    return found;
}

/* The value may carry a launcher and flags, as in "ccache g++-9 -m64". */
static const char *find_compiler(struct reader *reader, const char *value)
{
    const char *first = match_first(reader, value, "[^ ]+"), *second = match_first(reader, value, "[^ ] +([^ -][^ ]*)");
    const char *name = second && tb_is_one_of(tb_basename(first), "ccache sccache distcc") ? second : first;

    return name ? find_program(reader, name) : NULL;
}

/* Takes a choice from a variable, else from the cache. */
static bool choose(struct reader *reader, struct tb_compiler *compiler, const char *variables, const char *entry)
{
    const char *name = first_variable_set(reader, variables);
    const char *value = name ? command_variable(reader, name) : tb_vars_get(&reader->facts->cache.entries, entry);

    if (!value || !*value)
        return false;
    compiler->chosen_by = reader_keep(reader, name);
    compiler->cached = !name;
    compiler->name = reader_keep(reader, value);
    compiler->path = reader_keep(reader, find_compiler(reader, value));
    return true;
}

/* nvcc is handed the C compiler unless it is given its own, and extensions never give it one. */
static void choose_compilers(struct reader *reader)
{
    struct tb_tools *tools = &reader->facts->tools;
    const struct tb_strv *entries = &reader->facts->cache.entries;
    bool extension = reader->facts->source.project == TB_PROJECT_EXTENSION;
    bool cached_own = !tb_equal(tb_vars_get(entries, "CUDA_HOST_COMPILER"), tb_vars_get(entries, "CMAKE_C_COMPILER"));

    if (!choose(reader, &tools->cxx, "CMAKE_CXX_COMPILER CXX", "CMAKE_CXX_COMPILER"))
        tools->cxx.name = tools->cxx.path = reader_keep(reader, find_default(reader, "c++", "g++"));
    if ((extension || !choose(reader, &tools->cuda_host, "CUDA_HOST_COMPILER CMAKE_CUDA_HOST_COMPILER CUDAHOSTCXX",
                              cached_own ? "CUDA_HOST_COMPILER" : "")) &&
        !choose(reader, &tools->cuda_host, "CMAKE_C_COMPILER CC", "CMAKE_C_COMPILER"))
        tools->cuda_host.name = tools->cuda_host.path = reader_keep(reader, find_default(reader, "cc", "gcc"));
    if (tools->cuda_host.chosen_by)
        tools->plain_gcc.name = tools->plain_gcc.path = reader_keep(reader, find_program(reader, "gcc"));
}

static void find_versioned_gccs(struct reader *reader)
{
    struct tb_tools *tools = &reader->facts->tools;

    for (int major = OLDEST_GCC; major <= NEWEST_GCC; major++) {
        const char *cc = TEXT(reader, "gcc-%d", major), *cxx = TEXT(reader, "g++-%d", major);
        const char *cc_path = find_program(reader, cc), *cxx_path = cc_path ? find_program(reader, cxx) : NULL;

        if (!cxx_path)
            continue;
        tb_versions_add(&tools->gccs, TB_V(major, 0));
        tb_vars_set(&tools->gcc_paths, cc, cc_path);
        tb_vars_set(&tools->gcc_paths, cxx, cxx_path);
    }
}

void start_tools(struct reader *reader)
{
    struct tb_tools *tools = &reader->facts->tools;
    const char *cmake = find_program(reader, "cmake"), *cmake3 = find_program(reader, "cmake3");

    choose_compilers(reader);
    START_PROBE(reader, PROBE_CMAKE, cmake, "--version");
    START_PROBE(reader, PROBE_CMAKE3, cmake3, "--version");
    START_PROBE(reader, PROBE_CXX, tools->cxx.path, "--version");
    START_PROBE(reader, PROBE_CUDA_HOST, tools->cuda_host.path, "--version");
    START_PROBE(reader, PROBE_PLAIN_GCC, tools->plain_gcc.path, "--version");
    tools->has_cmake = cmake || cmake3;
    tools->has_ninja = find_program(reader, "ninja");
    find_versioned_gccs(reader);
}

/* "c++ (Ubuntu/Linaro 7.5.0-3ubuntu1~18.04) 7.5.0", "Debian clang version 14.0.6" */
static void identify(struct reader *reader, struct tb_compiler *compiler, const char *output)
{
    compiler->clang = match_version(reader, output, "clang version " VERSION_PATTERN);
    if (!compiler->clang &&
        match_first(reader, output, "Free Software Foundation|^[^ ]*(gcc|g\\+\\+|\\<cc|c\\+\\+)[^ ]* \\("))
        compiler->gcc = match_version(reader, output, "\\) " VERSION_PATTERN);
}

void finish_tools(struct reader *reader)
{
    struct tb_tools *tools = &reader->facts->tools;
    tb_version cmake = match_version(reader, await_answer(reader, PROBE_CMAKE), "version " VERSION_PATTERN);
    tb_version cmake3 = match_version(reader, await_answer(reader, PROBE_CMAKE3), "version " VERSION_PATTERN);

    tools->cmake = TB_MAX(cmake, cmake3);
    identify(reader, &tools->cxx, await_answer(reader, PROBE_CXX));
    identify(reader, &tools->cuda_host, await_answer(reader, PROBE_CUDA_HOST));
    identify(reader, &tools->plain_gcc, await_answer(reader, PROBE_PLAIN_GCC));
}
