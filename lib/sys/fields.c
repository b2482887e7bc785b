#include "fields.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool tb_fields_read(const char *folder, const char *file, char text[TB_FIELDS_SIZE])
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, file);
    return tb_read_into(path, text, TB_FIELDS_SIZE) > 0;
}

uint64_t tb_field(const char *text, const char *name)
{
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if (at == text || at[-1] == '\n')
            return strtoull(at + strlen(name), NULL, 10);
    return 0;
}
