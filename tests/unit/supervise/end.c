#include "end.h"
#include "suite.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static const struct {
    struct tb_end end;
    struct tb_exit exit;
} rows[] = {
    {{TB_END_EXITED, 0, .interrupted_make = true}, {TB_OK, 0}},
    {{TB_END_EXITED, W_EXITCODE(2, 0), .interrupted_make = true}, {TB_FAILED, 2}},
    {{TB_END_EXITED, W_EXITCODE(0, SIGTERM), .interrupted_make = true}, {TB_FAILED, 1}},
    {{TB_END_EXITED, W_EXITCODE(130, 0), .interrupted_ninja = true}, {TB_FAILED, 1}},
    {{TB_END_EXITED, W_EXITCODE(0, SIGTERM), .interrupted_ninja = true}, {TB_FAILED, 1}},
    {{TB_END_EXITED, W_EXITCODE(130, 0)}, {TB_FAILED, 130}},
    {{TB_END_EXITED, W_EXITCODE(0, SIGTERM)}, {TB_FAILED, 143, "signal"}},
    {{TB_END_CANNOT_RUN, ENOENT}, {TB_FAILED, 127, "cannot-run"}},
    {{TB_END_CANNOT_RUN, EACCES}, {TB_FAILED, 126, "cannot-run"}},
    {{TB_END_CANCELLED, SIGINT}, {TB_CANCELLED, 130}},
    {{TB_END_TIMEOUT}, {TB_TIMED_OUT, 124}},
};

START_TEST(exit_status)
{
    struct tb_exit got = tb_end_exit(&rows[_i].end);

    ck_assert_int_eq(got.outcome, rows[_i].exit.outcome);
    ck_assert_int_eq(got.status, rows[_i].exit.status);
    ck_assert(tb_equal(got.stop_kind, rows[_i].exit.stop_kind));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, exit_status, rows);
}
