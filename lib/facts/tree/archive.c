/* The setup.py inside an sdist. */
#include "../reader.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    BLOCK = 512,
    NAME_SIZE = 100, /* the first field of a tar header */
    SIZE_AT = 124,
    SETUP_PY_MAX = 1 << 20,
    SEARCH_MS = 300, /* it is usually among the last members, and some archives take seconds to unpack */
};

static char *read_member(gzFile archive, size_t size)
{
    char *text = tb_alloc(size + 1);

    gzread(archive, text, size);
    return text;
}

const char *read_archived_setup_py(struct reader *reader, const char *path)
{
    struct stat info;
    gzFile archive = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? gzopen(path, "rbe") : NULL;
    uint64_t deadline_ms = tb_clock_ms() + SEARCH_MS;
    char header[BLOCK + 1] = "", *text = NULL;

    if (!archive)
        return NULL;
    while (!text && tb_clock_ms() < deadline_ms && gzread(archive, header, BLOCK) == BLOCK && header[0]) {
        unsigned long size = strtoul(header + SIZE_AT, NULL, 8);

        header[NAME_SIZE] = '\0';
        if (tb_equal(strchr(header, '/'), "/setup.py") && size < SETUP_PY_MAX)
            text = read_member(archive, size);
        else if (size > INT32_MAX - BLOCK || gzseek(archive, (size + BLOCK - 1) / BLOCK * BLOCK, SEEK_CUR) < 0)
            break;
    }
    gzclose(archive);
    return reader_lend(reader, text);
}
