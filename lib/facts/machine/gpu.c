/* Which GPUs are here: from the board, from nvidia-smi, from the driver's library, or last from a card's name. */
#include "../reader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

/* The drivers that run these cards are too old to be asked. Names that were given to several chips are left out. */
#define SM_30_CARDS "GTX (6[5-9]0|7[67]0)\\>|Quadro K(2000|4000|4200|5000)\\>|GRID K520|Tesla K10\\>"

/* Runs in a child. */
static void ask_driver(void *unused)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    (void)unused;
    if (!driver)
        return;
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*get_device)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int count, device, major, minor;

    if (!init || !get_count || !get_device || !get_attribute || init(0) != 0 || get_count(&count) != 0)
        return;
    for (int i = 0; i < count; i++)
        if (get_device(&device, i) == 0 && get_attribute(&major, ATTRIBUTE_MAJOR, device) == 0 &&
            get_attribute(&minor, ATTRIBUTE_MINOR, device) == 0)
            dprintf(STDOUT_FILENO, "%d.%d\n", major, minor);
}

static void add_gpus(struct reader *reader, enum probe_name probe)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv archs = {0};

    match_all(await_answer(reader, probe), "^ *([0-9]+\\.[0-9]) *\r?$", &archs);
    for (size_t i = 0; i < archs.count; i++)
        tb_versions_add(&reader->facts->gpus, tb_version_parse(archs.items[i]));
}

void start_gpus(struct reader *reader)
{
    const char *smi = find_program(reader, "nvidia-smi");

    if (reader->facts->board.soc) {
        START_PROBE(reader, PROBE_POWER_MODE, find_program(reader, "nvpmodel"), "-q");
    } else {
        START_PROBE(reader, PROBE_GPU_ARCHS, smi, "--query-gpu=compute_cap", "--format=csv,noheader");
        START_PROBE(reader, PROBE_GPU_NAMES, smi, "--query-gpu=name", "--format=csv,noheader");
    }
}

void finish_gpus(struct reader *reader)
{
    struct tb_facts *facts = reader->facts;
    struct probe_setting setting = probe_setting(reader, PROBE_DRIVER);

    facts->board.power_mode =
        reader_keep(reader, match_first(reader, await_answer(reader, PROBE_POWER_MODE), "Power Mode: *([^\r\n]+)"));
    tb_versions_add(&facts->gpus, facts->board.arch);
    add_gpus(reader, PROBE_GPU_ARCHS);
    if (facts->gpus.count > 0 || reader->probes[PROBE_GPU_ARCHS].cut_short)
        return;
    probe_start_function(&reader->probes[PROBE_DRIVER], &setting, ask_driver, NULL);
    add_gpus(reader, PROBE_DRIVER);
    if (facts->gpus.count == 0 && match_first(reader, await_answer(reader, PROBE_GPU_NAMES), SM_30_CARDS))
        tb_versions_add(&facts->gpus, TB_V(3, 0));
}
