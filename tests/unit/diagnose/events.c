/* What the supervisor hears while a build runs, and the details of a cause. */
#include "diagnosis.h"

#include <stdlib.h>
#include <string.h>

static void note_event(void *heard, const struct tb_log_event *event)
{
    tb_buf_printf(heard, "%c%d", "EMWNS"[event->kind], (int)event -> line);
    if (event->target)
        tb_buf_printf(heard, "[%s]", event->target);
    if (event->cause)
        tb_buf_printf(heard, "(%s)", event->cause);
}

static const struct {
    const char *log, *heard;
} events[] = {
    {"a.c:1:1: error: x\nmake[2]: *** [Makefile:2: d/a.o] Error 1\n", "E1M2[d/a.o](a.c:1:1: error: x)"},
    {"Makefile:2: recipe for target 'x' failed\ngmake: *** [x] Error 1\n", "M2[x]"},
    {"make[1] : *** [Makefile:2 : x] Erreur 1\n", "M1[x]"},
    {"make: *** [Makefile:2：x] 错误 1\n", "M1[x]"},
    {"make: [Makefile:6: x] Error 1 (ignored)\nmake: [Makefile:6: x] Fejl 1(ignoreret)\n", ""},
    {"make: *** Waiting for unfinished jobs....\n", "W1"},
    {"make: *** 未完了のジョブを待っています....\n", "W1"},
    {"make: *** Ожидание завершения заданий…\n", "W1"},
    {"make: *** Inväntar oavslutade jobb...\n", "W1"},
    {"make: ••• Изчакване на незавършени задачи…\n", "W1"},
    {"make: ** Esperando que outros processos terminem.\n", "W1"},
    {"make: *** ...ומייתסנ םרטש תודובעל ןיתממ\n", "W1"},
    {"make: *** Deleting file 'a...'\nmake: *** Datei „a.o“ wird gelöscht\n*** Waiting...\n", ""},
    {"FAILED: [code=2] a.o b.o\ncc -Werror a.c\na.c:1:1: error: x\nninja: build stopped: x\n", "N1[a.o]E3S4"},
    {"CMake Error at a.cmake:1 (message):\n  No\n\n    FAILED: probe\n", "E2"},
    {"/usr/bin/ld: cannot find -lz\nnvlink error   : bad\na.s:1: Error: bad\n", "E1E2E3"},
    {"fatal: not a git repository\nerror: optional\nKeyError: 'x'\n-- Performing Test ERROR - Failed\n", ""},
    {"a.c:1:1: warning: x.c:1: error: y\n    1 | puts(\"a.c:1: error: x\");\nconftest.c:9:1: error: x\n", ""},
    {"c++: fatal error: Killed signal terminated program cc1plus\n", ""},
    {"a.c:1:1: error: the line has not ended", ""},
    {"row 7\nmake: *** [t] Error 1\n", "M2[t]"},
    {"KeyError: k\nmake: *** [t] Error 1\nKeyError: j\nmake: *** [all] Error 2\n",
     "M2[t](KeyError: k)M4[all](KeyError: j)"},
    {"KeyError: k\nmake[1]: *** [t] Error 1\nKeyError: j\nmake: *** [all] Error 2\n", "M2[t](KeyError: k)M4[all]"},
    {"In file included from a.c:1:\nh.h:1:1: error: x\nb.c:1:1: error: y\nh.h:2:1: error: z\nmake: *** [b.o] Error 1\n"
     "make: *** [a.o] Error 1\n",
     "E2E3E4M5[b.o](b.c:1:1: error: y)M6[a.o](h.h:1:1: error: x)"},
    {"make: *** No rule to make target 'a'.  Stop.\n", "M1(make: *** No rule to make target 'a'.  Stop.)"},
};

START_TEST(event)
{
    struct tb_buf heard = {0};
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(builtin_rules(), note_event, &heard);

    tb_diagnoser_feed(diagnoser, events[_i].log, strlen(events[_i].log));
    json_decref(finish(diagnoser, NULL));
    ck_assert_str_eq(tb_buf_text(&heard), events[_i].heard);
    tb_diagnoser_free(diagnoser);
    tb_buf_done(&heard);
}
END_TEST

START_TEST(jobs_that_tbuild_ends_are_not_blamed)
{
    static const char before[] = "[ 40%] Building\na.c:1:1: error: x\n";
    static const char after[] = "Terminated\nmake: *** [b.o] Killed\nmake: *** [c.o] Beendet\nbye\n";
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(builtin_rules(), NULL, NULL);

    tb_diagnoser_skip_lines(diagnoser, 100);
    tb_diagnoser_feed(diagnoser, before, strlen(before));
    ck_assert_int_eq(tb_diagnoser_progress(diagnoser).percent, 40);
    tb_diagnoser_set_signalling(diagnoser, true);
    tb_diagnoser_feed(diagnoser, after, strlen(after));
    tb_diagnoser_set_signalling(diagnoser, false);
    json_t *report = finish(diagnoser, &(struct tb_diagnose_context){.result = TB_BUILD_FAILED});
    ck_assert_int_eq(cause_line(report), 102);
    ck_assert_uint_eq(json_array_size(json_object_get(report, "other_failures")), 0);
    json_decref(report);
    tb_diagnoser_free(diagnoser);
}
END_TEST

/* tbuild starts ending jobs as soon as make has reaped the failed one, which can be before make says so. */
static const struct {
    const char *before, *after;
    int line;
} races[] = {
    {"row 7 is short\n",
     "make: *** [t] Error 1\nmake: *** Waiting for unfinished jobs....\nbye\nmake: *** [u] Error 1\n", 1},
    {"KeyError: k\n", "make: *** [t] Killed\n", 1},
    {"KeyError: k\n", "cc -c b.c\nbye\n", 1},
    {"", "ninja: build stopped: interrupted by user.\n", 0},
    {"", "make: *** [t] Terminated\n", 0},
    {"", "make: *** [t] Killed\nmake: *** Waiting for unfinished jobs....\nmake: *** [u] Killed\n", 1},
    {"", "make: *** [t] Segmentation fault\nmake: *** Waiting for unfinished jobs....\nmake: *** [u] Terminated\n", 1},
};

START_TEST(the_real_notice_may_come_late)
{
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(builtin_rules(), NULL, NULL);

    tb_diagnoser_feed(diagnoser, races[_i].before, strlen(races[_i].before));
    tb_diagnoser_set_signalling(diagnoser, true);
    tb_diagnoser_feed(diagnoser, races[_i].after, strlen(races[_i].after));
    json_t *report = finish(diagnoser, &(struct tb_diagnose_context){.result = TB_BUILD_FAILED});
    ck_assert_int_eq(cause_line(report), races[_i].line);
    ck_assert_uint_eq(json_array_size(json_object_get(report, "other_failures")), 0);
    json_decref(report);
    tb_diagnoser_free(diagnoser);
}
END_TEST

static const struct {
    const char *log, *text, *file;
    int file_line, count;
} causes[] = {
    {"src/a.cu(12): error: bad\n", "src/a.cu(12): error: bad", "src/a.cu", 12, 1},
    {"a.c:3:1: error: \xabx\xbb ung\xfcltig\n", "a.c:3:1: error: «x» ungültig", "a.c", 3, 1},
    {"a.c:3:1: error: \033]0;title\a\033[2J\302\233x\b\n", "a.c:3:1: error: x", "a.c", 3, 1},
    {"copying 5%\rcopying 100%\ra.c:3: error: x\n", "a.c:3: error: x", "a.c", 3, 1},
    {"a.f90:3:5:\n\n  3 | x = 1\nError: no type\n", "Error: no type", "a.f90", 3, 1},
    {"error[E0425]: no y\n --> src/main.rs:2:5\n", "error[E0425]: no y", "src/main.rs", 2, 1},
    {"Traceback (most recent call last):\n  File \"a.py\", line 1\n  File \"b.py\", line 7\nOops\n", "Oops", "b.py", 7,
     1},
    {"CMake Error at d/CMakeLists.txt:9 (message):\n  No\n", "No", "d/CMakeLists.txt", 9, 1},
    {"nvlink error : 'f' has 1\nnvlink error : 'g' has 2\nnvlink error : other\n", "nvlink error : 'f' has 1", NULL, 0,
     2},
    {"a.o:(.text+0x1f): undefined reference to `f'\nb.o:(.data+0xa): undefined reference to `g'\n",
     "a.o:(.text+0x1f): undefined reference to `f'", NULL, 0, 2},
    {"a.c:1:1: error: 'x' is 1\na.c:2:1: error: 'y' is 2\na.c:3:1: error: 'x' was 1\n", "a.c:1:1: error: 'x' is 1",
     "a.c", 1, 2},
    {"FAILED: a.o\ncc\na.c:1:1: error: 'x'\nFAILED: b.o\ncc\nb.c:1:1: error: 'y'\n", "a.c:1:1: error: 'x'", "a.c", 1,
     1},
    {"a.c:3: words\nIn file included from b.c:4:\nKeyError: k\n", "KeyError: k", NULL, 0, 1},
    {"KeyError: k\nb.c:4: words\n", "KeyError: k", NULL, 0, 1},
    {"RuntimeError:\nsubprocess.CalledProcessError: x\n", "RuntimeError:", NULL, 0, 1},
    {"KeyError: k\nRuntimeError:\nwords\n", "KeyError: k", NULL, 0, 1},
    {"CMake Error at a:1 (b):\n  An error:\n  words\n", "An error:", "a", 1, 1},
    {"CMake Error at a:1 (b):\n  First\n    cannot open x\n    cannot open y\n", "cannot open x", "a", 1, 1},
    {"CMake Error at a:1 (b):\n  First\n  cannot open x\n", "First", "a", 1, 1},
    {"CMake Error at a:1 (b):\n  First\n  a.c:2:1: error: x\n  b.c:3:1: error: y\n", "a.c:2:1: error: x", "a.c", 2, 1},
    {"FAILED: a.o\ncc a.c\nh.h:1:1: error: x\nFAILED: b.o\ncc b.c\nh.h:1:1: error: x\n", "h.h:1:1: error: x", "h.h", 1,
     2},
};

START_TEST(cause)
{
    json_t *report = diagnose(causes[_i].log, NULL), *found = json_object_get(report, "cause");

    ck_assert_msg(json_is_object(found), "no cause");
    ck_assert_str_eq(cause_field(report, "text"), causes[_i].text);
    ck_assert(tb_equal(cause_field(report, "file"), causes[_i].file));
    ck_assert_int_eq(tb_json_get_number(found, "file_line"), causes[_i].file_line);
    ck_assert_int_eq(tb_json_get_number(found, "count"), causes[_i].count);
    json_decref(report);
}
END_TEST

/* A status that make never gives shows that the command did not fail of make's failure. */
START_TEST(the_exit_status_tells_who_failed)
{
    static const char log[] = "a.c:1:1: error: x\nmake: *** [a.o] Error 1\nrow 7 is short\n";
    json_t *report = diagnose(log, &(struct tb_diagnose_context){TB_BUILD_FAILED, .exit_status = _i});

    ck_assert_int_eq(cause_line(report), _i <= 2 ? 1 : 3);
    json_decref(report);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, event, events);
    tcase_add_test(tests, jobs_that_tbuild_ends_are_not_blamed);
    ADD_ROWS(tests, the_real_notice_may_come_late, races);
    ADD_ROWS(tests, cause, causes);
    tcase_add_loop_test(tests, the_exit_status_tells_who_failed, 1, 4);
}
