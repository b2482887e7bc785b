/* ninja's lines, and the steps of CMake's makefiles, which look much the same. */
#include "../line.h"

static const char *read_count(const char *text, unsigned *count)
{
    while (*text == ' ')
        text++;
    const char *start = text;
    for (*count = 0; *text >= '0' && *text <= '9' && text - start < 9; text++)
        *count = *count * 10 + (*text - '0');
    return text > start ? text : NULL;
}

/* [ 12%], [3/14], and [3/14 0.2s] under a custom NINJA_STATUS. */
bool parse_progress(struct tb_line *line)
{
    unsigned done, total;
    const char *at = line->key[0] == '[' ? read_count(line->key + 1, &done) : NULL;

    if (at && at[0] == '%' && at[1] == ']' && done <= 100) {
        line->kind = TB_LINE_STEP;
        line->progress.percent = done;
        return true;
    }
    at = at && *at == '/' ? read_count(at + 1, &total) : NULL;
    if (!at || (*at != ']' && *at != ' ') || done > total || total == 0)
        return false;
    line->kind = TB_LINE_NINJA_STEP;
    line->progress = (struct tb_progress){done, total, 100ULL * done / total};
    return true;
}

/* FAILED: [code=1] first-output other-outputs */
void parse_ninja_failure(struct tb_line *line)
{
    const char *outputs = strchr(line->key, ' ') + 1;

    if (tb_after(outputs, "[code=") && strchr(outputs, ' '))
        outputs = strchr(outputs, ' ') + 1;
    set_target(line, outputs, strchrnul(outputs, ' '));
}
