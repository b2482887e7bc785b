#include "excerpt.h"

#include <string.h>

static const char *text_at(const struct tb_error *cause, size_t i)
{
    return i < cause->context_count ? cause->context[i].text : "";
}

/* The cause's own place in its context. Lines that a carriage return separates share a number. */
static size_t own_index(const struct tb_error *cause)
{
    size_t i = 0;

    while (i < cause->context_count &&
           (cause->context[i].number != cause->line || strncmp(text_at(cause, i), cause->text, 64) != 0))
        i++;
    return i;
}

static bool starts_the_story(const char *text)
{
    text += strspn(text, " ");
    return tb_after(text, "File \"") || tb_after(text, "CMake Error") || strstr(text, ": in function ");
}

struct excerpt excerpt_before(const struct tb_error *cause)
{
    struct excerpt excerpt = {0};
    size_t own = own_index(cause), first = own, earliest = tb_less(own, EXCERPT_MAX - 1);

    /* In a template error, this is the line to change. */
    for (size_t i = own; i-- > 0;)
        if (strstr(text_at(cause, i), "required from here"))
            return (struct excerpt){{text_at(cause, i)}, 1};

    for (size_t i = earliest; i < own; i++)
        if (starts_the_story(text_at(cause, i)))
            first = i;
    /* An unknown tool's last words, and gfortran's and others' errors, follow what they are about. */
    if (tb_equal(cause->kind, "last-output") || (own > 0 && first == own && tb_after(text_at(cause, own), "Error: ")))
        first = earliest;
    for (; first < own; first++)
        excerpt.lines[excerpt.count++] = text_at(cause, first);
    return excerpt;
}

static bool goes_on(const struct tb_error *cause, const char *text, size_t shown)
{
    if (!*text || tb_after(text, "Call Stack") || strstr(text, "is reported only once"))
        return false;
    /* A source line and its caret, or a note; but CMake's messages, and those that stop in mid-sentence, just go on. */
    return text[0] == ' ' || (shown == 0 && tb_ends_with(cause->text, ":")) || strstr(text, ": note: ") ||
           strstr(text, " | ") || tb_after(text, ">>> ") || tb_after(text, "File \"");
}

struct excerpt excerpt_after(const struct tb_error *cause)
{
    struct excerpt excerpt = {0};
    size_t own = own_index(cause);
    bool cmake = own > 0 && tb_after(text_at(cause, own - 1), "CMake Error");

    excerpt.is_message = cmake || tb_ends_with(cause->text, ":");
    for (size_t i = own + 1; excerpt.count < (cmake ? MESSAGE_LINES_MAX : EXCERPT_MAX); i++) {
        const char *text = text_at(cause, i);

        if (!goes_on(cause, text, excerpt.count) &&
            !(cmake && *text && !tb_after(text, "Call Stack") && !tb_after(text, "CMake ")))
            break;
        excerpt.lines[excerpt.count++] = text;
    }
    return excerpt;
}

static bool is_librarys(const char *file, size_t length)
{
    TB_AUTO_FREE char *path = tb_strndup(file, length);

    return tb_after(path, "/usr/include/") || tb_after(path, "/usr/lib") || tb_after(path, "/usr/bin/../") ||
           tb_after(path, "/usr/local/include/") || tb_after(path, "/usr/local/cuda") || strstr(path, "-packages/") ||
           strstr(path, "/include/c++/");
}

static bool is_own_request(const char *text, struct tb_source_location *ret)
{
    return (strstr(text, "required from ") || strstr(text, " requested here")) && tb_location_read(text, ret) &&
           !is_librarys(ret->file, ret->file_length);
}

/* GCC tells of the instantiations before the error, and Clang after it. Both begin with the innermost. */
bool excerpt_own_location(const struct tb_error *cause, struct tb_source_location *ret)
{
    size_t own = own_index(cause), first = own;

    if (!cause->file || !is_librarys(cause->file, strlen(cause->file)))
        return false;
    while (first > 0 && !strstr(text_at(cause, first), ": In instantiation of "))
        first--;
    for (size_t i = first; i < cause->context_count && (i <= own || !strstr(text_at(cause, i), " error: ")); i++)
        if (is_own_request(text_at(cause, i), ret))
            return true;
    return false;
}
