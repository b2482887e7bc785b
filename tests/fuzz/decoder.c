/* Every line is clean, and the lines do not depend on how the bytes were split. */
#include "fuzz.h"
#include "tbuild/log.h"

#include <string.h>

static void check_line(void *lines, struct tb_line *line)
{
    struct tb_buf printable = {0};

    tb_buf_add_printable(&printable, line->text);
    require(tb_equal(tb_buf_text(&printable), line->text));
    require(strlen(line->key) == line->key_length && strlen(line->text) == line->text_length);
    tb_buf_printf(lines, "%llu %u %s\n", (unsigned long long)line->number, line->indent, line->text);
    tb_buf_done(&printable);
}

static char *decode(const char *bytes, size_t size, size_t chunk)
{
    struct tb_buf lines = {0};
    struct tb_decoder decoder = {.on_line = check_line, .data = &lines};

    for (size_t at = 0; at < size; at += chunk)
        tb_decoder_feed(&decoder, bytes + at, TB_MIN(chunk, size - at));
    tb_decoder_finish(&decoder);
    return tb_buf_take(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *whole = decode((const char *)data, size, size);
    char *split = decode((const char *)data, size, 1 + size % 13 * (size % 97));

    require(tb_equal(whole, split));
    free(whole);
    free(split);
    return 0;
}
