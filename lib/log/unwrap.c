/* uv quotes a failed build's output under "[stdout]" and "[stderr]", wrapped to the terminal's width. This puts such
 * lines together again. A wrapped part keeps the indent of the block, and its first word did not fit the line before.
 */
#include "line.h"

enum { NARROWEST = 72 };

/* Words that begin a line of their own far more often than they continue one. */
static const char *const line_starts[] = {
    "compilation terminated",
    "In file included ",
    "File \"",
    "cc1",
    "collect2:",
    "error: ",
    "hint: ",
    "ninja: ",
    "nvcc ",
    "ptxas ",
    "gcc: ",
    "g++: ",
    "c++: ",
    "clang: ",
    "/usr/bin/ld:",
    "sh: ",
    "/bin/sh: ",
    "Killed",
};

static bool begins_block(const struct tb_line *line)
{
    return line->key[0] == '[' && line->key[1] == 's' && tb_is_one_of(line->key, "[stdout] [stderr]");
}

static bool awaits_more(const char *text)
{
    return tb_ends_with(text, ":") || tb_ends_with(text, " fatal") || tb_ends_with(text, " catastrophic");
}

static bool starts_afresh(const struct tb_line *line, size_t word_length)
{
    for (size_t i = 0; i < TB_COUNT(line_starts); i++)
        if (tb_after(line->text, line_starts[i]))
            return true;
    return memmem(line->text, word_length, "Error:", strlen("Error:")) || strstr(line->text, " detected in the ");
}

static bool continues(const struct tb_wrapped *wrapped, const struct tb_line *line)
{
    size_t word_length = strcspn(line->text, " ");
    struct tb_source_location location;

    if (wrapped->length == 0 || line->indent != wrapped->block_indent ||
        wrapped->last_width + 1 + word_length <= wrapped->width)
        return false;
    if (line->kind != TB_LINE_TEXT || tb_location_read(line->text, &location))
        return false;
    return awaits_more(wrapped->text) || !starts_afresh(line, word_length);
}

static void hold(struct tb_wrapped *wrapped, const struct tb_line *line)
{
    if (wrapped->length == 0) {
        wrapped->number = line->number;
        wrapped->indent = line->indent;
    }
    /* Only a command is so long, and its start is what matters. */
    if (wrapped->length + 1 + line->text_length < sizeof wrapped->text) {
        if (wrapped->length > 0)
            wrapped->text[wrapped->length++] = ' ';
        memcpy(wrapped->text + wrapped->length, line->text, line->text_length + 1);
        wrapped->length += line->text_length;
    }
    wrapped->last_width = line->indent + line->text_length;
    if (strchr(line->text, ' ')) /* a single word is never broken, however long */
        wrapped->width = TB_MAX(wrapped->width, wrapped->last_width);
}

void unwrap_flush(struct tb_decoder *decoder)
{
    struct tb_wrapped *wrapped = &decoder->wrapped;
    char key[sizeof wrapped->text];

    if (wrapped->length == 0)
        return;
    struct tb_line line = {wrapped->number, wrapped->text, key, wrapped->length, 0, wrapped->indent};
    line.key_length = tb_fold_quotes(wrapped->text, key);
    parse_line(&line);
    wrapped->length = 0;
    decoder->on_line(decoder->data, &line);
}

void unwrap(struct tb_decoder *decoder, struct tb_line *line)
{
    struct tb_wrapped *wrapped = &decoder->wrapped;

    if (wrapped->block_indent > 0 && (begins_block(line) || !continues(wrapped, line)))
        unwrap_flush(decoder);
    if (begins_block(line)) {
        wrapped->block_indent = line->indent;
        wrapped->width = NARROWEST;
    } else if (wrapped->block_indent > 0 && line->kind != TB_LINE_BLANK) {
        if (line->indent >= wrapped->block_indent) {
            hold(wrapped, line);
            return;
        }
        wrapped->block_indent = 0;
    }
    decoder->on_line(decoder->data, line);
}
