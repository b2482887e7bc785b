/* Tables and lists. */
#include "html.h"

enum { MOST_ROWS = 100 };

static void add_value(struct tb_buf *page, const char *text, enum html_form form)
{
    html_add(page, form == HTML_CODE && *text ? "<code>%s</code>" : "%s", text);
}

static void add_heading(struct tb_buf *page, const char *heading)
{
    if (heading)
        html_add(page, "<h2>%s</h2>\n", heading);
}

static void note_rest(struct tb_buf *page, size_t rows)
{
    if (rows > MOST_ROWS)
        tb_buf_printf(page, "<p>The JSON report has %zu more.</p>\n", rows - MOST_ROWS);
}

static const char *alignment(const struct html_field *column)
{
    return column->form == HTML_NUMBER ? "number" : "text";
}

void html_add_table(struct tb_buf *page, const char *heading, const struct html_field *columns, struct tb_strv *cells)
{
    size_t width = 0;

    if (cells->count == 0)
        return;
    add_heading(page, heading);
    html_add(page, "<table><tr>");
    do
        html_add(page, "<th class=%s>%s", alignment(&columns[width]), columns[width].label);
    while (columns[++width].label);
    for (size_t i = 0; i < TB_MIN(cells->count, MOST_ROWS * width); i++) {
        html_add(page, i % width == 0 ? "\n<tr><td class=%s>" : "<td class=%s>", alignment(&columns[i % width]));
        add_value(page, cells->items[i], columns[i % width].form);
    }
    html_add(page, "\n</table>\n");
    note_rest(page, cells->count / width);
    tb_strv_done(cells);
}

void html_add_fields(struct tb_buf *page, const char *heading, const struct html_field *fields)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf items = {0};

    for (const struct html_field *field = fields; field->label; field++) {
        if (!field->text)
            continue;
        html_add(&items, "<div><dt>%s<dd>", field->label);
        add_value(&items, field->text, field->form);
        html_add(&items, "</div>\n");
    }
    if (items.length > 0) {
        add_heading(page, heading);
        tb_buf_printf(page, "<dl>\n%s</dl>\n", items.data);
    }
}

void html_add_list(struct tb_buf *page, const char *heading, const struct tb_strv *texts)
{
    if (texts->count == 0)
        return;
    add_heading(page, heading);
    html_add(page, "<ul>\n");
    for (size_t i = 0; i < TB_MIN(texts->count, MOST_ROWS); i++)
        html_add(page, "<li>%s\n", texts->items[i]);
    html_add(page, "</ul>\n");
    note_rest(page, texts->count);
}
