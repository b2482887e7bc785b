#include "reader.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static void read_capacity(struct tb_facts *facts)
{
    struct tb_memory_reader *memory = tb_memory_reader_new("");
    unsigned quota = tb_cpu_limit("");
    cpu_set_t allowed;

    tb_memory_read(memory, &facts->memory);
    tb_memory_reader_free(memory);
    facts->cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    if (quota > 0)
        facts->cores = TB_MIN(facts->cores, quota);
    if (facts->board.cores_online > 0)
        facts->cores = TB_MIN(facts->cores, facts->board.cores_online);
}

static void probe_machine(struct reader *reader)
{
    start_python(reader);
    start_tools(reader);
    start_toolkit(reader);
    start_gpus(reader);
    finish_gpus(reader);
    infer_board(reader);
    finish_toolkit(reader);
    finish_tools(reader);
    finish_python(reader);
}

void tb_facts_read(struct tb_facts *facts, const struct tb_facts_query *query)
{
    struct reader reader;

    reader_init(&reader, facts, query->vars);
    if (query->sysroot && !same_file(&reader, query->sysroot, "/"))
        reader.sysroot = resolved_path(&reader, query->sysroot);
    read_command(&reader, query->command);
    for (char *const *override = query->overrides; override && *override; override++)
        tb_vars_put(&facts->command.vars, *override);
    read_board(&reader);
    read_capacity(facts);
    if (facts->source.project != TB_PROJECT_OTHER)
        read_source(&reader);
    if (facts->source.project == TB_PROJECT_PYTORCH)
        read_cache(&reader);
    if (query->probing == TB_PROBE_ALWAYS || (query->probing == TB_PROBE_FOR_TORCH && facts->source.path))
        probe_machine(&reader);
    reader_done(&reader);
}

void tb_facts_done(struct tb_facts *facts)
{
    struct tb_strv *lists[] = {
        &facts->command.vars,    &facts->source.defaults, &facts->source.modules, &facts->source.missing_submodules,
        &facts->cache.entries,   &facts->cache.hidden,    &facts->cache.unused,   &facts->cache.asked,
        &facts->tools.gcc_paths, &facts->python.missing,  &facts->strings,
    };

    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_strv_done(lists[i]);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, tb_json_text(text));
}

static void set_version(json_t *object, const char *key, tb_version version)
{
    if (version)
        set_text(object, key, tb_version_label(version).text);
}

static void set_versions(json_t *object, const char *key, const struct tb_versions *versions)
{
    char *text = tb_versions_join(versions, ";");

    set_text(object, key, *text ? text : NULL);
    free(text);
}

static void describe_machine(json_t *object, const struct tb_facts *facts)
{
    const struct tb_memory *memory = &facts->memory;

    set_text(object, "board", facts->board.model);
    set_text(object, "soc", facts->board.soc);
    set_text(object, "jetpack", facts->board.jetpack);
    set_version(object, "l4t", facts->board.l4t);
    set_text(object, "power_mode", facts->board.power_mode);
    set_versions(object, "gpu_archs", &facts->gpus);
    json_object_set_new(object, "cores", json_integer(facts->cores));
    if (memory->total_kib == 0)
        return;
    json_object_set_new(
        object, "memory_kib",
        json_integer(memory->limit_kib ? TB_MIN(memory->limit_kib, memory->total_kib) : memory->total_kib));
    json_object_set_new(object, "swap_kib", json_integer(memory->disk_swap_kib));
    json_object_set_new(object, "zram_kib", json_integer(memory->zram_kib));
}

static void describe_tools(json_t *object, const struct tb_facts *facts)
{
    set_version(object, "cuda", facts->toolkit.version);
    set_text(object, "cuda_home", facts->toolkit.home);
    set_versions(object, "cuda_archs", &facts->toolkit.archs);
    if (facts->toolkit.max_gcc)
        json_object_set_new(object, "cuda_max_gcc", json_sprintf("%u", TB_MAJOR(facts->toolkit.max_gcc)));
    set_version(object, "cudnn", facts->toolkit.cudnn);
    set_text(object, "compiler", facts->tools.cxx.path);
    set_version(object, "gcc", facts->tools.cxx.gcc);
    set_version(object, "clang", facts->tools.cxx.clang);
    set_version(object, "cmake", facts->tools.cmake);
    set_version(object, "python", facts->python.version);
    set_text(object, "python_path", facts->python.path);
}

static void describe_source(json_t *object, const struct tb_source *source)
{
    static const char *const projects[] = {[TB_PROJECT_PYTORCH] = "pytorch", [TB_PROJECT_EXTENSION] = "extension"};

    set_text(object, "project", projects[source->project]);
    set_text(object, "tree", source->path);
    set_version(object, "pytorch", source->version);
    set_version(object, "min_python", source->min_python);
    set_version(object, "min_cmake", source->min_cmake);
    set_version(object, "min_cuda", source->min_cuda);
    set_version(object, "min_cudnn", source->min_cudnn);
    set_version(object, "min_gcc", source->min_gcc);
    if (source->knows_disk)
        json_object_set_new(object, "free_disk_kib", json_integer(source->free_disk_kib));
}

json_t *tb_facts_json(const struct tb_facts *facts)
{
    json_t *object = json_object();

    describe_machine(object, facts);
    describe_tools(object, facts);
    describe_source(object, &facts->source);
    return object;
}
