#include "tbuild/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_SIZE = 65536 };

static bool find_bounds(pid_t pid, struct tb_heap *heap)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv maps = {0};

    tb_process_words(pid, "maps", &maps);
    char *text = maps.count > 0 ? maps.items[0] : NULL;
    for (char *label = text; label && (label = strstr(label, "[heap]")); label++) {
        char *row = memrchr(text, '\n', label - text);
        uintptr_t start = strtoull(row ? row + 1 : text, &row, 16);

        heap->start = heap->start > 0 ? heap->start : start;
        heap->end = strtoull(row + 1, NULL, 16);
    }
    return heap->start > 0;
}

int tb_heap_open(pid_t pid, struct tb_heap *ret)
{
    struct tb_heap heap = {0};
    char path[32];

    if (!find_bounds(pid, &heap))
        return -ENOENT;
    snprintf(path, sizeof path, "/proc/%d/mem", (int)pid);
    heap.fd = open(path, O_RDONLY | O_CLOEXEC);
    if (heap.fd < 0)
        return -errno;
    *ret = heap;
    return 0;
}

bool tb_heap_contains(const struct tb_heap *heap, uintptr_t address)
{
    return address >= heap->start && address < heap->end;
}

size_t tb_heap_read(const struct tb_heap *heap, uintptr_t address, void *bytes, size_t length)
{
    ssize_t got = pread(heap->fd, bytes, length, address);

    return TB_MAX(got, 0);
}

bool tb_heap_holds(const struct tb_heap *heap, const char *bytes, size_t length)
{
    char chunk[CHUNK_SIZE];

    for (uintptr_t at = heap->start; at < heap->end && length <= sizeof chunk / 2; at += sizeof chunk - length)
        if (memmem(chunk, tb_heap_read(heap, at, chunk, TB_MIN(sizeof chunk, heap->end - at)), bytes, length))
            return true;
    return false;
}

bool tb_heap_search(const struct tb_heap *heap, bool (*visit)(void *data, const uintptr_t *words), void *data)
{
    uintptr_t words[CHUNK_SIZE / sizeof(uintptr_t) + TB_HEAP_WINDOW];

    for (uintptr_t at = heap->start; at < heap->end; at += CHUNK_SIZE) {
        size_t length = tb_heap_read(heap, at, words, TB_MIN(sizeof words, heap->end - at));

        memset((char *)words + length, 0, sizeof words - length);
        for (size_t i = 0; i < TB_MIN(length, CHUNK_SIZE) / sizeof *words; i++)
            if (visit(data, words + i))
                return true;
    }
    return false;
}

void tb_heap_close(struct tb_heap *heap)
{
    close(heap->fd);
}
