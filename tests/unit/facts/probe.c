#include "probe.h"
#include "suite.h"

#include <unistd.h>

/* Longer than a test may take. */
enum { AMPLE_MS = 600000 };

static const struct {
    const char *script;
    unsigned limit_ms;
    const char *answer;
    bool cut_short;
} scripts[] = {
    {"echo out; echo error >&2", AMPLE_MS, "out\nerror\n"},
    {"read line || echo no input", AMPLE_MS, "no input\n"},
    {"echo out; exit 2", AMPLE_MS, ""},
    {"echo out; sleep 1000", 50, "", true},
    {"exec >&- 2>&-; sleep 1000", 50, "", true},
    {"sleep 1000 & echo out", AMPLE_MS, "out\n"},
    {"yes", AMPLE_MS, ""},
    {"kill $PPID; sleep 1000", AMPLE_MS, "", true},
};

START_TEST(run_script)
{
    struct tb_strv vars = {0};
    struct probe probe = {0};
    int held[2];
    char byte;

    tb_signals_catch();
    /* Every process of the probe inherits this pipe, which ends only when the last is gone. */
    ck_assert_int_eq(pipe(held), 0);
    tb_strv_add(&vars, "PATH=/usr/bin:/bin");
    probe_start(&probe, &(struct probe_setting){&vars, ".", scripts[_i].limit_ms},
                (const char *const[]){"/bin/sh", "-c", scripts[_i].script, NULL});
    close(held[1]);
    const char *answer = probe_answer(&probe);
    ck_assert_str_eq(answer, scripts[_i].answer);
    ck_assert_int_eq(probe.cut_short, scripts[_i].cut_short);
    ck_assert_int_eq(read(held[0], &byte, 1), 0);
    probe_done(&probe);
    tb_strv_done(&vars);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, run_script, scripts);
}
