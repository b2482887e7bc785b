/* The errors that a build went on from. */
#include "diagnosis.h"

#include <string.h>

#define ERROR "a.c:1:1: error: x\n"
#define STEP "cc -c m.c\n"

static char *list_passed_over(const struct tb_diagnosis *diagnosis)
{
    struct tb_buf list = {0};

    for (size_t i = 0; i < diagnosis->passed_over_count; i++) {
        const struct tb_passed_error *passed = &diagnosis->passed_over[i];

        tb_buf_printf(&list, "%d %s%s%s;", (int)passed->error.line, passed->error.kind,
                      passed->from_compiler ? " compiler" : "", passed->probe ? " probe" : "");
    }
    return tb_buf_take(&list);
}

static const struct {
    const char *log;
    enum tb_build_result result;
    const char *passed_over;
} logs[] = {
    {STEP, TB_BUILD_UNKNOWN, ""},
    {ERROR "gcc --version\n", TB_BUILD_UNKNOWN, "1 compile-error compiler;"},
    {ERROR "a.c:2:1: error: y\nmake: *** [a.o] Error 1\n" STEP, TB_BUILD_UNKNOWN, "1 compile-error compiler;"},
    {ERROR "make: *** [a.o] Error 1\n", TB_BUILD_UNKNOWN, ""},
    {ERROR "make: *** [a.o] Error 1\n", TB_BUILD_SUCCEEDED, "1 compile-error compiler;"},
    {ERROR "make: [a.o] Error 1 (ignored)\nKeyError: k\n", TB_BUILD_FAILED, "1 compile-error compiler;"},
    {ERROR "make: [a.o] Error 1 (ignored)\nmake: *** [b.o] Error 1\n", TB_BUILD_FAILED, "1 compile-error compiler;"},
    {"a.c:1:1: fatal error: z.h: No such file or directory\n" STEP, TB_BUILD_UNKNOWN, "1 header-missing compiler;"},
    {"gen: error: x\n" STEP "gen: cannot y\n" STEP, TB_BUILD_UNKNOWN, "1 error;"},
    {"gen: error: x\nKeyError: k\n" STEP, TB_BUILD_UNKNOWN, "2 python-exception;"},
    {"CMake Error at a:1 (b):\n  First\n  " ERROR STEP, TB_BUILD_SUCCEEDED, "3 compile-error compiler;"},
    {"row 7\nmake: *** [t] Error 1\n" STEP, TB_BUILD_UNKNOWN, "1 last-output;"},
    {"words\nmake: *** [a.o] Error 1\n" STEP, TB_BUILD_UNKNOWN, "2 failed-job;"},
    {"FAILED: a.o\ncc\nninja: build stopped: x\n" STEP, TB_BUILD_UNKNOWN, "1 failed-job;"},
    {"make: *** [a.o] Error 1\n", TB_BUILD_UNKNOWN, ""},
    {"make: *** [a.o] Error 1\n" STEP ERROR, TB_BUILD_UNKNOWN, ""},
    {"b.c:1:1: error: y\n" ERROR "make: *** [b.o] Error 1\nmake: *** Waiting for unfinished jobs....\n"
     "make: *** [a.o] Error 1\n",
     TB_BUILD_UNKNOWN, ""},
    {ERROR STEP "b.c:1:1: error: y\nmake: *** [cmTC_1/fast] Error 1\n" STEP, TB_BUILD_UNKNOWN,
     "1 compile-error compiler;3 compile-error compiler probe;4 failed-job probe;"},
    {"/b/meson-private/tmp/t.c:1:1: error: x\n" STEP, TB_BUILD_UNKNOWN, "1 compile-error compiler probe;"},
    {"In file included from conftest.c:1:\nh.h:1:1: error: x\n" STEP, TB_BUILD_UNKNOWN,
     "2 compile-error compiler probe;"},
};

START_TEST(what_was_passed_over)
{
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis got = diagnosis_of(logs[_i].log, logs[_i].result);
    TB_AUTO_FREE char *list = list_passed_over(&got);

    ck_assert_str_eq(list, logs[_i].passed_over);
}
END_TEST

/* Each is stronger than the one before. */
static const char *const by_strength[] = {
    "<stdin>:1:1: error: x\n",
    "gen: error: x\n",
    "KeyError: k\n",
    ERROR,
    "b.c:1:1: error: y\nmake: *** [b.o] Error 1\n",
};

START_TEST(a_full_list_keeps_the_first_the_last_and_the_strongest)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf log = {0};
    bool strongest = false;

    for (int i = 0; i < 100; i++)
        tb_buf_printf(&log, "%s" STEP, by_strength[_i + (i == 50)]);
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis got = diagnosis_of(log.data, TB_BUILD_SUCCEEDED);
    for (size_t i = 0; i < got.passed_over_count; i++)
        strongest |= got.passed_over[i].error.line == 101;
    ck_assert_uint_eq(got.passed_over_count, 20);
    ck_assert(strongest && got.passed_over[0].error.line == 1 && got.passed_over[19].error.line >= 199);
}
END_TEST

START_TEST(an_error_is_kept_although_hints_have_taken_all_the_room)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf log = {0};

    for (int i = 0; i < 20; i++)
        tb_buf_printf(&log, "f%d.c:1: cannot be read\n", i);
    tb_buf_puts(&log, ERROR STEP);
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis got = diagnosis_of(log.data, TB_BUILD_UNKNOWN);
    TB_AUTO_FREE char *list = list_passed_over(&got);
    ck_assert_str_eq(list, "21 compile-error compiler;");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, what_was_passed_over, logs);
    tcase_add_loop_test(tests, a_full_list_keeps_the_first_the_last_and_the_strongest, 0, TB_COUNT(by_strength) - 1);
    tcase_add_test(tests, an_error_is_kept_although_hints_have_taken_all_the_room);
}
