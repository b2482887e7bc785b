#include "job.h"

struct tb_failed_job job_of(const char *command)
{
    struct tb_failed_job job = {.directory = tb_strdup("/src"), .exit_status = 1};

    tb_strv_split(&job.command, command, " ");
    return job;
}

void assert_joined(const struct tb_strv *list, const char *separator, const char *expected)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf joined = {0};

    for (size_t i = 0; i < list->count; i++)
        tb_buf_printf(&joined, "%s%s", i > 0 ? separator : "", list->items[i]);
    ck_assert_str_eq(tb_buf_text(&joined), expected);
}
