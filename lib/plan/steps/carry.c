/* Options from earlier runs live only in the cache. When it is moved aside they are set again, so that the objects
 * stay good. */
#include "../planner.h"

#include <string.h>

/* CMake turns these off itself while it has no CUDA. */
#define CUDA_SWITCHES "USE_CUDA USE_CUDNN USE_CUDSS USE_CUFILE USE_CUSPARSELT USE_MAGMA USE_NCCL USE_NVRTC"

/* Cached values other than switches that a user may have chosen, and the values that show that nobody did. */
static const struct {
    const char *entry, *variable, *usual;
} carried_values[] = {
    {"CMAKE_C_COMPILER", "CC"},
    {"CMAKE_CXX_COMPILER", "CXX"},
    {"CMAKE_C_FLAGS", "CFLAGS"},
    {"CMAKE_CXX_FLAGS", "CXXFLAGS"},
    {"CMAKE_SHARED_LINKER_FLAGS", "LDFLAGS"},
    {"CMAKE_BUILD_TYPE", "CMAKE_BUILD_TYPE", "Release"},
    {"CMAKE_C_FLAGS_RELEASE", "CMAKE_C_FLAGS_RELEASE", "-O3 -DNDEBUG"},
    {"CMAKE_CXX_FLAGS_RELEASE", "CMAKE_CXX_FLAGS_RELEASE", "-O3 -DNDEBUG"},
    {"CMAKE_C_COMPILER_LAUNCHER", "CMAKE_C_COMPILER_LAUNCHER"},
    {"CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"},
    {"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_CUDA_COMPILER_LAUNCHER"},
    {"GLIBCXX_USE_CXX11_ABI", "_GLIBCXX_USE_CXX11_ABI", "1"},
    {"BLAS", "BLAS", "MKL"},
};

static void carry(struct planner *planner, const char *name, const char *value)
{
    if (!planned_value(planner, name))
        force_value(planner, name, value, "kept from the old cache");
}

/* CMake itself writes ON and OFF, so any other spelling came from outside. */
static bool looks_chosen(struct planner *planner, const char *name, const char *value)
{
    const struct tb_facts *facts = planner->facts;
    const char *usual = tb_vars_get(&facts->source.defaults, name),
               *root = cached_value(planner, "CUDA_TOOLKIT_ROOT_DIR");
    bool by_cmake = tb_is_one_of(value, "ON OFF") && !tb_strv_has(&facts->cache.unused, name);
    bool cuda_returns = cached_setting(planner, "USE_CUDA") == TB_OFF &&
                        (given_setting(planner, "USE_CUDA") == TB_ON || (root && tb_ends_with(root, "NOTFOUND")));

    if (by_cmake && cuda_returns && tb_is_one_of(name, CUDA_SWITCHES))
        return false;
    if (tb_equal(name, "BUILD_TEST")) /* CMakeLists.txt says OFF, but setup.py turns it on */
        return tb_setting_parse(value) == TB_OFF;
    if (usual)
        return tb_setting_parse(value) != tb_setting_parse(usual) || tb_is_one_of(value, "0 1");
    return !by_cmake || facts->source.defaults.count == 0;
}

static void carry_switches(struct planner *planner)
{
    const struct tb_strv *entries = &planner->facts->cache.entries;

    for (size_t i = 0; i < entries->count; i++) {
        if (!tb_is_switch(entries->items[i]))
            continue;

        const char *name = name_of(planner, entries->items[i]);
        enum tb_setting wanted = given_setting(planner, name), before = cached_setting(planner, name);

        if (wanted == TB_UNSET && before != TB_UNSET && is_users_switch(name) &&
            looks_chosen(planner, name, cached_value(planner, name)))
            carry(planner, name, before == TB_ON ? "1" : "0");
        if (wanted == TB_ON)
            tb_vars_set(&planner->plan->asked, name, "1");
    }
}

static void carry_values(struct planner *planner)
{
    const char *host = cached_value(planner, "CUDA_HOST_COMPILER"),
               *prefixes = cached_value(planner, "CMAKE_PREFIX_PATH");
    bool compilers_gone = !planner->facts->tools.cxx.path;

    for (size_t i = 0; i < TB_COUNT(carried_values); i++) {
        const char *entry = carried_values[i].entry, *value = cached_value(planner, entry);
        const char *arguments = cached_value(planner, WORDS(planner, "%s_ARG1", entry));

        if (tb_equal(entry, "CMAKE_BUILD_TYPE") ? wanted_build_type(planner) != NULL
                                                : compilers_gone && tb_ends_with(entry, "_COMPILER"))
            continue;
        if (value && !tb_equal(value, carried_values[i].usual) && !given_value(planner, entry))
            carry(planner, carried_values[i].variable, arguments ? WORDS(planner, "%s %s", value, arguments) : value);
    }
    if (host && !tb_equal(host, cached_value(planner, "CMAKE_C_COMPILER")) && !planner->facts->cache.other_tool)
        carry(planner, "CUDAHOSTCXX", host);
    if (prefixes && strchr(prefixes, ';')) /* setup.py puts Python's own folder first */
        carry(planner, "CMAKE_PREFIX_PATH", strchr(prefixes, ';') + 1);
}

/* PyTorch takes ninja whenever it is installed, and CMake will not change a tree's generator. */
static void keep_generator(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const char *reason = "this tree was begun with make, and ninja would compile everything again";
    bool scikit = facts->source.era == TB_ERA_SCIKIT;

    if (!facts->cache.makefiles || facts->source.era == TB_ERA_SHELL || wants_ninja(planner) != TB_UNSET)
        return;
    if (planner->plan->stale_cache || (facts->tools.has_ninja && !planner->request->no_env))
        force_value(planner, scikit ? "CMAKE_GENERATOR" : "USE_NINJA", scikit ? "Unix Makefiles" : "0", reason);
}

void carry_options(struct planner *planner)
{
    keep_generator(planner);
    if (!planner->plan->stale_cache)
        return;
    carry_switches(planner);
    if (planner->facts->source.era >= TB_ERA_CMAKE_PY) /* before that, the scripts put flags of their own in them */
        carry_values(planner);
}
