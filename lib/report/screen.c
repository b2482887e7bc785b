#include "screen.h"

#include <stdlib.h>
#include <string.h>

static const char *const style_codes[] = {
    [STYLE_STRONG] = "1", [STYLE_FAINT] = "2", [STYLE_GOOD] = "1;32", [STYLE_BAD] = "1;31", [STYLE_COMMAND] = "1;36",
};

void screen_add(struct screen *screen, enum style style, const char *text)
{
    bool styled = screen->colour && style != STYLE_PLAIN;

    if (styled)
        tb_buf_printf(screen->out, "\033[%sm", style_codes[style]);
    tb_buf_add_printable(screen->out, text);
    if (styled)
        tb_buf_puts(screen->out, "\033[0m");
}

/* The length in bytes of the first so many characters. */
static size_t bytes_of(const char *text, size_t characters)
{
    const char *at = text;

    for (; *at && characters > 0; characters--)
        do
            at++;
        while ((*at & 0xc0) == 0x80);
    return at - text;
}

void screen_row(struct screen *screen, const char *label, enum style style, const char *text, size_t most)
{
    bool labelled = *label && !tb_equal(label, screen->label), cut = text[bytes_of(text, most)] != '\0';
    TB_AUTO_FREE char *shown =
        tb_format("%.*s%s", (int)bytes_of(text, cut ? tb_less(most, 3) : most), text, cut ? "..." : "");

    screen->label = *label ? label : screen->label;
    tb_buf_printf(screen->out, "  %s%-*s", labelled ? label : "", 8 - (labelled ? (int)strlen(label) : 0),
                  labelled ? ":" : "");
    screen_add(screen, style, shown);
    tb_buf_puts(screen->out, "\n");
}

/* The length of the words that fit a row. A `command` counts as one word. */
static size_t row_length(const char *text)
{
    size_t limit = bytes_of(text, SCREEN_ROOM), fitting = 0;
    bool in_command = false;

    for (size_t i = 0; i <= limit || fitting == 0; i++) {
        if (text[i] == '\0' || text[i] == '\n')
            return i;
        in_command ^= text[i] == '`';
        if (text[i] == ' ' && !in_command)
            fitting = i;
    }
    return fitting;
}

void screen_prose(struct screen *screen, const char *label, const char *text)
{
    if (!text)
        return;
    char *prose = tb_strdup(text), *command = NULL;

    if (tb_ends_with(prose, "`") && (command = memrchr(prose, '`', strlen(prose) - 1))) {
        prose[strlen(prose) - 1] = '\0';
        *command++ = '\0';
    }
    for (char *row = tb_trim(prose), *next; *row; row = next + strspn(next, " ")) {
        char *end = row + row_length(row);

        next = end + (*end != '\0');
        *end = '\0';
        screen_row(screen, label, STYLE_PLAIN, row, SIZE_MAX);
    }
    if (command) {
        TB_AUTO_FREE char *indented = tb_format("  %s", command);

        screen_row(screen, label, STYLE_COMMAND, indented, SIZE_MAX);
    }
    free(prose);
}

void screen_printf(struct screen *screen, const char *label, const char *format, ...)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_buf_vprintf(&text, format, arguments);
    va_end(arguments);
    screen_prose(screen, label, tb_buf_text(&text));
}
