/* The source files and line numbers that messages name. */
#include "tbuild/log.h"

#include <ctype.h>
#include <string.h>

static const char *const introductions[] = {"In file included from ", "from ", "--> ", "CMake Error at "};

static const char *read_number(const char *text, unsigned *number)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > 9)
        return NULL;
    *number = strtoul(text, NULL, 10);
    return text + digits;
}

bool tb_location_read(const char *text, struct tb_source_location *ret)
{
    bool drive = isalpha((unsigned char)text[0]) && text[1] == ':' && text[2] == '\\';
    const char *end = text + 2 * drive + strcspn(text + 2 * drive, ":( ");
    unsigned line, column;
    const char *rest = end > text && *end && *end != ' ' ? read_number(end + 1, &line) : NULL;

    if (!rest || strspn(text, "0123456789.") == (size_t)(end - text))
        return false;
    const char *after_column = *rest == ':' || *rest == ',' ? read_number(rest + 1, &column) : NULL;
    rest = after_column ? after_column : rest;
    if (*end == '(' && *rest++ != ')')
        return false;
    *ret = (struct tb_source_location){text, end - text, line, rest};
    return true;
}

/* File "setup.py", line 40, in <module> */
static bool read_frame(const char *text, struct tb_source_location *ret)
{
    const char *file = tb_after(text, "File \""), *end = file ? strstr(file, "\", line ") : NULL;
    const char *rest = end ? read_number(end + strlen("\", line "), &ret->line) : NULL;

    if (rest)
        *ret = (struct tb_source_location){file, end - file, ret->line, rest};
    return rest != NULL;
}

bool tb_location_read_introduced(const char *text, struct tb_source_location *ret)
{
    for (size_t i = 0; i < TB_COUNT(introductions); i++)
        if (tb_after(text, introductions[i]))
            return tb_location_read(text + strlen(introductions[i]), ret);
    return read_frame(text, ret) || tb_location_read(text, ret);
}

bool tb_starts_with_location(const char *text)
{
    struct tb_source_location location;

    return tb_location_read(text, &location) && memchr(text, '.', location.file_length) &&
           tb_after(location.rest, ": ");
}

bool tb_location_is_unit(const struct tb_source_location *location)
{
    const char *dot = memrchr(location->file, '.', location->file_length);
    TB_AUTO_FREE char *extension = dot ? tb_strndup(dot, location->file + location->file_length - dot) : NULL;

    return extension && tb_is_one_of(extension, ".c .cc .cpp .cxx .C .cu .hip .m .mm .f .f90 .F .F90 .S");
}
