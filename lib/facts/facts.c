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
    start_rocm(reader);
    finish_gpus(reader);
    infer_board(reader);
    finish_toolkit(reader);
    finish_tools(reader);
    finish_rocm(reader);
    finish_python(reader);
    read_installed(reader);
}

void tb_facts_read(struct tb_facts *facts, const struct tb_facts_query *query)
{
    struct reader reader;

    reader_init(&reader, facts, query->vars);
    reader.signatures = query->signatures;
    if (query->sysroot && !same_file(&reader, query->sysroot, "/"))
        reader.sysroot = resolved_path(&reader, query->sysroot);
    read_command(&reader, query->command);
    for (char *const *override = query->overrides; override && *override; override++)
        tb_vars_put(&facts->command.vars, *override);
    settle_command(&reader);
    read_board(&reader);
    read_capacity(facts);
    if (facts->source.path)
        read_source(&reader);
    if (facts->source.project == TB_PROJECT_PYTORCH)
        read_cache(&reader);
    else if (facts->source.path)
        read_extension_archs(&reader);

    bool probes = query->probing == TB_PROBE_ALWAYS ||
                  (query->probing == TB_PROBE_FOR_TORCH && facts->source.project != TB_PROJECT_OTHER);
    if (probes)
        probe_machine(&reader);
    settle_build(&reader, probes);
    reader_done(&reader);
}

void tb_facts_done(struct tb_facts *facts)
{
    struct tb_strv *lists[] = {
        &facts->command.vars,    &facts->source.defaults, &facts->source.modules,  &facts->source.missing_submodules,
        &facts->cache.entries,   &facts->cache.hidden,    &facts->cache.unused,    &facts->cache.asked,
        &facts->tools.gcc_paths, &facts->python.missing,  &facts->command.defines, &facts->python.torch_arch_names,
        &facts->strings,
    };

    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_strv_done(lists[i]);
    free(facts->requirements);
}
