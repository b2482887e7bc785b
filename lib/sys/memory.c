#include "cgroup.h"
#include "fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct tb_memory_reader {
    char *proc;
    struct tb_cgroups cgroups;
};

struct tb_memory_reader *tb_memory_reader_new(const char *root)
{
    struct tb_memory_reader *reader = tb_alloc(sizeof *reader);

    reader->proc = tb_format("%s/proc", root);
    tb_cgroups_find(&reader->cgroups, root);
    return reader;
}

/* meminfo counts zram as swap. Rows of /proc/swaps are "NAME TYPE SIZE USED PRIORITY". */
static void separate_zram(const char *swaps, struct tb_memory *memory)
{
    for (const char *row = strchr(swaps, '\n'); row; row = strchr(row + 1, '\n')) {
        char *used;

        if (!tb_after(row + 1, "/dev/zram") && !tb_after(row + 1, "/zram")) /* the second, inside a container */
            continue;
        uint64_t size_kib = strtoull(row + strcspn(row, "\t"), &used, 10);
        memory->zram_kib += size_kib;
        memory->zram_free_kib += tb_less(size_kib, strtoull(used, NULL, 10));
    }
    memory->disk_swap_kib = tb_less(memory->disk_swap_kib, memory->zram_kib);
    memory->disk_swap_free_kib = tb_less(memory->disk_swap_free_kib, memory->zram_free_kib);
}

/* The "full" line counts the time in which nothing could run for want of memory. */
static bool read_psi(const char *folder, const char *file, uint64_t *ret_us)
{
    char text[TB_FIELDS_SIZE];
    const char *full = tb_fields_read(folder, file, text) ? strstr(text, "full ") : NULL;
    const char *total = full ? strstr(full, "total=") : NULL;

    if (total)
        *ret_us = strtoull(total + strlen("total="), NULL, 10);
    return total != NULL;
}

int tb_memory_read(const struct tb_memory_reader *reader, struct tb_memory *ret)
{
    char text[TB_FIELDS_SIZE];

    if (!tb_fields_read(reader->proc, "meminfo", text) || !strstr(text, "MemAvailable:"))
        return -ENODATA;
    *ret = (struct tb_memory){
        .total_kib = tb_field(text, "MemTotal:"),
        .available_kib = tb_field(text, "MemAvailable:"),
        .disk_swap_kib = tb_field(text, "SwapTotal:"),
        .disk_swap_free_kib = tb_field(text, "SwapFree:"),
    };
    if (ret->disk_swap_kib > 0 && tb_fields_read(reader->proc, "swaps", text))
        separate_zram(text, ret);

    const char *cgroup = tb_cgroups_read(&reader->cgroups, ret);
    struct stat folder;
    if (cgroup && stat(cgroup, &folder) == 0) /* its path differs between containers */
        ret->limit_id = folder.st_ino;
    ret->has_psi = (cgroup && read_psi(cgroup, "memory.pressure", &ret->stalled_us)) ||
                   read_psi(reader->proc, "pressure/memory", &ret->stalled_us);
    if (!ret->has_psi && tb_fields_read(reader->proc, "vmstat", text))
        ret->major_faults = tb_field(text, "pgmajfault ");
    return 0;
}

void tb_memory_reader_free(struct tb_memory_reader *reader)
{
    if (!reader)
        return;
    tb_cgroups_done(&reader->cgroups);
    free(reader->proc);
    free(reader);
}
