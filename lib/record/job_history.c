/* The file is a header and then a line for each job, appended as it ends: "KEY PEAK_KIB DURATION_MS CHECK". The last
 * line of a key counts. A line that a crash has torn fails its check, and costs only itself. */
#include "tbuild/record.h"
#include "trees.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char header_start[] = "tbuild-sizes ", header[] = "tbuild-sizes 1\n";

enum { MOST_JOBS = 32768, LINE_SIZE = 64 }; /* PyTorch with CUDA and tests has about 8,000 */

struct entry {
    struct tb_job_size size;
    bool stored_now;
};

struct tb_job_history {
    char *path;
    int fd;
    enum { APPEND, REWRITE, LEAVE_ALONE } plan; /* for the file, at the first store */
    struct entry *entries;                      /* sorted by key */
    size_t count;
};

static size_t place_of(const struct tb_job_history *sizes, uint64_t key)
{
    size_t low = 0, high = sizes->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (sizes->entries[middle].size.key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct tb_job_size *tb_job_history_find(const struct tb_job_history *sizes, uint64_t key)
{
    size_t at = place_of(sizes, key);

    return at < sizes->count && sizes->entries[at].size.key == key ? &sizes->entries[at].size : NULL;
}

/* In a full table, a new job takes the place of its neighbour, which is as good as one at random. */
static void put(struct tb_job_history *sizes, struct entry entry)
{
    size_t at = place_of(sizes, entry.size.key);

    if (!tb_job_history_find(sizes, entry.size.key) && sizes->count < MOST_JOBS) {
        memmove(&sizes->entries[at + 1], &sizes->entries[at], (sizes->count - at) * sizeof entry);
        sizes->count++;
    }
    sizes->entries[TB_MIN(at, MOST_JOBS - 1)] = entry;
}

static void format_line(const struct tb_job_size *size, char line[LINE_SIZE])
{
    int length =
        snprintf(line, LINE_SIZE, "%016" PRIx64 " %" PRIu32 " %" PRIu32, size->key, size->peak_kib, size->duration_ms);

    snprintf(line + length, LINE_SIZE - length, " %04x\n", (unsigned)(tb_hash(line) & 0xffff));
}

static bool parse_line(char *line, struct tb_job_size *ret)
{
    char expected[LINE_SIZE], *at = line;

    ret->key = strtoull(at, &at, 16);
    ret->peak_kib = strtoul(at, &at, 10);
    ret->duration_ms = strtoul(at, &at, 10);
    format_line(ret, expected);
    return tb_equal(line, expected);
}

static void load(struct tb_job_history *sizes, FILE *file)
{
    char line[LINE_SIZE];
    size_t lines = 0;
    bool damaged = false;

    if (!fgets(line, sizeof line, file) || !tb_after(line, header_start))
        return;
    if (!tb_equal(line, header)) {
        sizes->plan = strtol(line + strlen(header_start), NULL, 10) > 1 ? LEAVE_ALONE : REWRITE; /* a later release's */
        return;
    }
    for (struct entry entry = {0}; fgets(line, sizeof line, file); lines++) {
        if (parse_line(line, &entry.size))
            put(sizes, entry);
        else
            damaged = true;
    }
    sizes->plan = damaged || lines > 2 * sizes->count ? REWRITE : APPEND;
}

struct tb_job_history *tb_job_history_open(const char *state_folder, const char *tree)
{
    struct tb_job_history *sizes = tb_alloc(sizeof *sizes);

    *sizes = (struct tb_job_history){
        .path = tb_tree_file_path(state_folder, tree, "sizes"),
        .fd = -1,
        .plan = REWRITE,
        .entries = tb_resize(NULL, MOST_JOBS, sizeof *sizes->entries), /* untouched pages cost nothing */
    };
    FILE *file = fopen(sizes->path, "re");
    if (file) {
        load(sizes, file);
        fclose(file);
    }
    return sizes;
}

static void open_for_appending(struct tb_job_history *sizes)
{
    struct tb_buf content = {0};
    char line[LINE_SIZE];

    sizes->fd = tb_tree_file_open(sizes->path, O_WRONLY | O_APPEND);
    if (sizes->fd >= 0 && sizes->plan == REWRITE) {
        tb_buf_puts(&content, header);
        for (size_t i = 0; i < sizes->count; i++) {
            format_line(&sizes->entries[i].size, line);
            tb_buf_puts(&content, line);
        }
        close(sizes->fd);
        tb_write_atomically(sizes->path, content.data, content.length);
        sizes->fd = tb_tree_file_open(sizes->path, O_WRONLY | O_APPEND);
        tb_buf_done(&content);
    }
    sizes->plan = LEAVE_ALONE;
}

void tb_job_history_store(struct tb_job_history *sizes, struct tb_job_size size)
{
    char line[LINE_SIZE];

    if (sizes->plan != LEAVE_ALONE)
        open_for_appending(sizes);
    put(sizes, (struct entry){size, true});
    format_line(&size, line);
    if (sizes->fd >= 0)
        tb_write_all(sizes->fd, line, strlen(line));
}

size_t tb_job_history_outstanding(const struct tb_job_history *sizes, uint64_t *ret_ms)
{
    size_t count = 0;

    *ret_ms = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        if (!sizes->entries[i].stored_now) {
            *ret_ms += sizes->entries[i].size.duration_ms;
            count++;
        }
    }
    return count;
}

void tb_job_history_free(struct tb_job_history *sizes)
{
    if (!sizes)
        return;
    if (sizes->fd >= 0)
        close(sizes->fd);
    free(sizes->entries);
    free(sizes->path);
    free(sizes);
}
