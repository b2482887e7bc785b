#include "source_location.h"

#include <ctype.h>
#include <stdlib.h>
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

bool location_read(const char *text, struct source_location *location)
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
    *location = (struct source_location){text, end - text, line, rest};
    return true;
}

/* File "setup.py", line 40, in <module> */
static bool read_frame(const char *text, struct source_location *location)
{
    const char *file = tb_after(text, "File \""), *end = file ? strstr(file, "\", line ") : NULL;
    const char *rest = end ? read_number(end + strlen("\", line "), &location->line) : NULL;

    if (rest)
        *location = (struct source_location){file, end - file, location->line, rest};
    return rest != NULL;
}

bool location_read_introduced(const char *text, struct source_location *location)
{
    for (size_t i = 0; i < TB_COUNT(introductions); i++)
        if (tb_after(text, introductions[i]))
            return location_read(text + strlen(introductions[i]), location);
    return read_frame(text, location) || location_read(text, location);
}

bool starts_with_location(const char *text)
{
    struct source_location location;

    return location_read(text, &location) && memchr(text, '.', location.file_length) && tb_after(location.rest, ": ");
}

bool location_is_unit(const struct source_location *location)
{
    const char *dot = memrchr(location->file, '.', location->file_length);
    char *extension = dot ? tb_strndup(dot, location->file + location->file_length - dot) : NULL;
    bool unit = extension && tb_is_one_of(extension, ".c .cc .cpp .cxx .C .cu .hip .m .mm .f .f90 .F .F90 .S");

    free(extension);
    return unit;
}

bool target_is_made_from(const char *target, const char *unit)
{
    const char *name = tb_basename(target), *stem = tb_basename(unit);
    size_t length = strcspn(stem, ".");

    for (const char *at = name; length > 0 && *at; at++)
        if ((at == name || at[-1] == '_' || at[-1] == '-') && strncmp(at, stem, length) == 0 &&
            (at[length] == '.' || at[length] == '\0'))
            return true;
    return false;
}

bool target_is_object(const char *target)
{
    return tb_ends_with(target, ".o") || tb_ends_with(target, ".lo") || tb_ends_with(target, ".obj");
}

bool target_is_probe(const char *target)
{
    return strstr(target, "cmTC_") || strstr(target, "cmTryCompileExec");
}

bool target_gathers_others(const char *target)
{
    static const char *const endings[] = {"all",       "install", "default", "rule", "build",
                                          "recursive", "-am",     "lib",     ".a"};

    for (size_t i = 0; i < TB_COUNT(endings); i++)
        if (tb_ends_with(target, endings[i]))
            return true;
    return false;
}
