#include "html.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Keeps the page small whatever the report holds. The log has the whole line. */
enum { LONGEST_TEXT = 2000 };

static void add_escaped(struct tb_buf *page, const char *text)
{
    static const char special[] = "&<>\"'";
    TB_CLEANUP(tb_buf_done) struct tb_buf printable = {0};

    tb_buf_add_printable(&printable, text);
    const char *at = tb_buf_text(&printable);
    for (size_t shown = 0; *at && shown < LONGEST_TEXT; shown++) {
        size_t length = tb_utf8_length(at, strnlen(at, 4));

        if (strchr(special, *at))
            tb_buf_printf(page, "&#%d;", *at);
        else
            tb_buf_add(page, at, length);
        at += length;
    }
    if (*at)
        tb_buf_puts(page, "&hellip;");
}

void html_add(struct tb_buf *page, const char *markup, ...)
{
    va_list arguments;

    va_start(arguments, markup);
    for (const char *slot; (slot = strstr(markup, "%s")); markup = slot + 2) {
        const char *text = va_arg(arguments, const char *);

        tb_buf_add(page, markup, slot - markup);
        add_escaped(page, text ? text : "");
    }
    va_end(arguments);
    tb_buf_puts(page, markup);
}

struct tb_label html_count_label(uint64_t count)
{
    struct tb_label label;

    snprintf(label.text, sizeof label.text, "%" PRIu64, count);
    return label;
}
