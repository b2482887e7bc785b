/* ROCm, and AMD's GPUs. */
#include "../reader.h"

/* The kernel writes gfx90a as 90010, and a processor as 0. */
static void read_topology(struct reader *reader, struct tb_strv *archs)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv nodes = {0};

    all_matches(reader->sysroot, "sys/class/kfd/kfd/topology/nodes/*", &nodes);
    for (size_t i = 0; i < nodes.count; i++) {
        const char *target = match_first(reader, read_text(reader, nodes.items[i], "properties"),
                                         "^gfx_target_version ([1-9][0-9]{4,5})$");
        unsigned long number = target ? strtoul(target, NULL, 10) : 0;

        if (number > 0)
            tb_strv_take(archs, tb_format("gfx%lu%lx%lx", number / 10000, number / 100 % 100, number % 100));
    }
}

static const char *find_rocm_program(struct reader *reader, const char *name)
{
    const char *home = reader->facts->rocm.home, *path = find_program(reader, name);

    return path || !home ? path : find_program(reader, TEXT(reader, "%s/bin/%s", home, name));
}

void start_rocm(struct reader *reader)
{
    struct tb_rocm *rocm = &reader->facts->rocm;
    const char *variable = first_variable_set(reader, "ROCM_HOME ROCM_PATH"), *hipcc = find_program(reader, "hipcc");
    const char *homes[] = {
        variable ? absolute_path(reader, command_variable(reader, variable)) : NULL,
        TEXT(reader, "%s/opt/rocm", reader->sysroot),
        last_match(reader, reader->sysroot, "opt/rocm-[0-9]*"),
        hipcc ? parent_folder(reader, parent_folder(reader, resolved_path(reader, hipcc))) : NULL,
    };

    for (size_t i = 0; i < TB_COUNT(homes) && !rocm->home; i++)
        if (homes[i] && has_any_file(reader, homes[i], "bin/hipcc .info/version"))
            rocm->home = reader_keep(reader, homes[i]);
    if (rocm->home)
        rocm->version = match_version(reader, read_text(reader, rocm->home, ".info/version"), VERSION_PATTERN);
    read_topology(reader, &reader->amd_gpus);
    if (reader->amd_gpus.count > 0)
        return;

    const char *lister = find_rocm_program(reader, "rocm_agent_enumerator");
    START_PROBE(reader, PROBE_ROCM_ARCHS, lister ? lister : find_rocm_program(reader, "rocminfo"));
}

void finish_rocm(struct reader *reader)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf list = {0};
    struct tb_strv *gpus = &reader->amd_gpus;

    match_all(await_answer(reader, PROBE_ROCM_ARCHS), "^[ Name:]*(gfx[1-9][0-9a-f]{2,3})(:.*)? *$", gpus);
    for (size_t i = 0; i < gpus->count; i++)
        if (!tb_strv_has(&(struct tb_strv){gpus->items, i}, gpus->items[i]))
            tb_buf_printf(&list, "%s%s", list.length > 0 ? ";" : "", gpus->items[i]);
    reader->facts->rocm.archs = reader_keep(reader, list.data);
}
