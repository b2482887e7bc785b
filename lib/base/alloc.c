#include "tbuild/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *granted(void *memory)
{
    if (!memory) {
        fputs("tbuild: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *tb_alloc(size_t size)
{
    return granted(calloc(1, size > 0 ? size : 1));
}

void *tb_resize(void *items, size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size))
        return granted(NULL);
    return granted(realloc(items, size > 0 ? size : 1));
}

char *tb_strdup(const char *text)
{
    return granted(strdup(text));
}

char *tb_strndup(const char *text, size_t length)
{
    return granted(strndup(text, length));
}

char *tb_strdup_or_null(const char *text)
{
    return text ? tb_strdup(text) : NULL;
}
