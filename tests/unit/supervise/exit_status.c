#include "exit_status.h"
#include "suite.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static const struct {
    struct tb_fate fate;
    struct tb_verdict verdict;
} rows[] = {
    {{TB_REASON_EXITED, 0, .interrupted_make = true}, {"ok", 0}},
    {{TB_REASON_EXITED, W_EXITCODE(2, 0), .interrupted_make = true}, {"failed", 2}},
    {{TB_REASON_EXITED, W_EXITCODE(0, SIGTERM), .interrupted_make = true}, {"failed", 1}},
    {{TB_REASON_EXITED, W_EXITCODE(130, 0), .interrupted_ninja = true}, {"failed", 1}},
    {{TB_REASON_EXITED, W_EXITCODE(0, SIGTERM), .interrupted_ninja = true}, {"failed", 1}},
    {{TB_REASON_EXITED, W_EXITCODE(130, 0)}, {"failed", 130}},
    {{TB_REASON_EXITED, W_EXITCODE(0, SIGTERM)}, {"failed", 143, "signal"}},
    {{TB_REASON_CANNOT_RUN, ENOENT}, {"failed", 127, "cannot-run"}},
    {{TB_REASON_CANNOT_RUN, EACCES}, {"failed", 126, "cannot-run"}},
    {{TB_REASON_CANCELLED, SIGINT}, {"cancelled", 130}},
    {{TB_REASON_TIMEOUT}, {"timeout", 124}},
};

START_TEST(verdict)
{
    struct tb_verdict got = tb_verdict_of(&rows[_i].fate);

    ck_assert_str_eq(got.outcome, rows[_i].verdict.outcome);
    ck_assert_int_eq(got.exit_status, rows[_i].verdict.exit_status);
    ck_assert(tb_equal(got.stop_kind, rows[_i].verdict.stop_kind));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, verdict, rows);
}
