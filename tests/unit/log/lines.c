/* What one line is to the tools that run a build. */
#include "decode.h"

static const char *const kinds[] = {
    "text",        "blank",         "status",        "step",      "ninja-step", "ninja-failed", "ninja-stopped",
    "failed",      "ignored",       "stop",          "waiting",   "gave-up",    "leaving",      "remark",
    "cmake-error", "cmake-warning", "cmake-gave-up", "traceback", "chained",
};

static void describe(void *out, struct tb_line *line)
{
    tb_buf_printf(out, "%s%s%s", kinds[line->kind], line->harmless ? " harmless" : "",
                  line->generated ? " generated" : "");
    if (line->progress.percent != -1 || line->progress.total > 0)
        tb_buf_printf(out, " %u/%u %d%%", line->progress.done, line->progress.total, line->progress.percent);
    if (*line->target)
        tb_buf_printf(out, " <%s>", line->target);
    if (line->level != 0)
        tb_buf_printf(out, " level %d", line->level);
    if (line->status != 0)
        tb_buf_printf(out, " status %d", line->status);
}

static const struct {
    const char *line, *description;
} lines[] = {
    {" ", "blank"},
    {"-- Looking for a.h", "status"},
    {"--version", "text"},
    {"-- Configuring done", "step"},
    {"-- Configuring incomplete, errors occurred!", "cmake-gave-up"},
    {"checking for cc... yes", "status"},
    {"checking for cc... configure: error: none", "text"},
    {"-- Test of error: yes", "status"},
    {"cd /src && echo error: x", "step"},
    {"[  0%] Building", "step 0/0 0%"},
    {"[100%] Built", "step 0/0 100%"},
    {"[101%] Built", "text"},
    {"[10% of it]", "text"},
    {"[%] Built", "text"},
    {"(10%] Built", "text"},
    {"[3/14] Building", "ninja-step 3/14 21%"},
    {"[ 14/14 0.2s] Linking", "ninja-step 14/14 100%"},
    {"[1/999999999] a", "ninja-step 1/999999999 0%"},
    {"[1/1000000000] a", "text"},
    {"[15/14] a", "text"},
    {"[0/0] a", "text"},
    {"[1/2/2026] a", "text"},
    {"[1-2] a", "text"},
    {"FAILED: a.o b.o", "ninja-failed <a.o>"},
    {"FAILED: [code=2] a.o", "ninja-failed <a.o>"},
    {"FAILED: [code=2]", "ninja-failed <[code=2]>"},
    {"ninja: error: rebuilding 'build.ninja': subcommand failed", "ninja-stopped"},
    {"ninja: error: rebuilding 'build.ninja': 'a', needed by 'b', missing and no known rule to make it", "text"},
    {"make: *** [a] Error 1", "failed <a> status 1"},
    {"make: *** [d/Makefile:12: a:b c] Error 999", "failed <a:b c> status 255"},
    {"make: *** [: a] Error 1", "failed <a> status 1"},
    {"make: *** [：a] Error 1", "failed <a> status 1"},
    {"make[123]: *** [CMakeFiles/a.dir/all] Killed", "failed generated <CMakeFiles/a.dir/all> level 123 status -1"},
    {"make[1234]: *** [a] Error 1", "text"},
    {"make[]: *** [a] Error 1", "text"},
    {"make[1: *** [a] Error 1", "text"},
    {"/usr/bin/gmake[1] : * [a] Erreur 2", "failed <a> level 1 status 2"},
    {"mingw32-make.exe: *** [a] Error 1", "failed <a> status 1"},
    {"make: [a] Error 1", "failed <a> status 1"},
    {"make: [a] Error 1 (ignored)", "ignored <a> status 1"},
    {"make: *** [a] Deleting file 'b'", "remark"},
    {"make: *** [a]", "remark"},
    {"bake: *** [a] Error 1", "text"},
    {"make *** [a] Error 1", "text"},
    {"make: *** No rule to make target 'a'.  Stop.", "stop"},
    {"make: *** 没有规则可制作目标“a”。 停止。", "stop"},
    {"make: *** wait: No child processes.  Stop.", "remark"},
    {"make: *** Waiting for unfinished jobs", "waiting"},
    {"make: *** Attente des tâches non terminées….", "waiting"},
    {"make: Target 'all' not remade because of errors.", "gave-up"},
    {"make: Wegen Fehlern wurde 'all' nicht erneuert.", "gave-up"},
    {"make: 'error.o' is up to date.", "remark"},
    {"make: an error", "remark"},
    {"make[2]: Leaving directory '/a'", "leaving level 2"},
    {"make: warning: overriding 'a'", "remark"},
    {"make: nvcc: No such file or directory", "text"},
    {"Makefile:3: *** missing separator.  Stop.", "stop level -1"},
    {"Makefile:3: *** look here", "text"},
    {"Makefile:3: a sentence.", "text"},
    {"Makefile:: *** missing separator.  Stop.", "text"},
    {"Makefile 3: *** missing separator.  Stop.", "text"},
    {"Makefile:3: recipe for target 'a' failed", "remark"},
    {"Makefile:3: die Regel für Ziel „a“ scheiterte", "remark"},
    {"cc -c a.c", "step"},
    {"cc  a.c", "step"},
    {"/usr/bin/aarch64-linux-gnu-g++-12.2 -c a.c", "step"},
    {"python3.11 tools/gen", "step"},
    {"gcc --version", "status"},
    {"cd /tmp", "status"},
    {"./configure", "step"},
    {"./gen failed: no table", "text"},
    {"./gen: no table", "text"},
    {".hidden -x", "text"},
    {"a/b -x", "text"},
    {"gcc", "text"},
    {"gcc: -x", "text"},
    {"python not found", "text"},
    {"averyveryverylongname -c a.c", "text"},
    {"a.c:1:2: warning: x", "text harmless"},
    {"a.cu(12): note: x", "text harmless"},
    {"a.c:1:2:   required from here", "text harmless"},
    {"a warning: x", "text"},
    {"12 | int x;", "text harmless"},
    {"12 |x", "text"},
    {"12 x y", "text"},
};

START_TEST(a_line_has_its_kind)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf description = {0};

    decode_text(lines[_i].line, describe, &description);
    ck_assert_msg(tb_equal(description.data, lines[_i].description), "%s: %s", lines[_i].line, description.data);
}
END_TEST

START_TEST(a_long_target_is_cut)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf description = {0};
    TB_AUTO_FREE char *line = tb_format("FAILED: %0900d", 0), *wanted = tb_format("ninja-failed <%0511d>", 0);

    decode_text(line, describe, &description);
    ck_assert_str_eq(description.data, wanted);
}
END_TEST

static void note_chore(void *chore, struct tb_line *line)
{
    *(bool *)chore = tb_line_is_chore(line);
}

static const struct {
    const char *line;
    bool chore;
} chores[] = {
    {"gcc --version", true},
    {"cc -v", true},
    {"cd /tmp", true},
    {"/usr/bin/python3 -m pip list", true},
    {"./upload.sh", true},
    {"ccache -s", true},
    {"+ ls", true},
    {"cc m.c", false},
    {"cd /a && cc m.c", false},
    {"ccache cc m.c", false},
    {"[1/2] cc -v", false},
    {"[  0%] Built version", false},
    {"-- Configuring done"},
    {"cc /usr/bin/python3.c"},
};

START_TEST(a_chore_builds_nothing)
{
    bool chore = !chores[_i].chore;

    decode_text(chores[_i].line, note_chore, &chore);
    ck_assert_msg(chore == chores[_i].chore, "%s", chores[_i].line);
}
END_TEST

START_TEST(a_message_is_no_command)
{
    static const char *const messages[] = {"cc: no", "a.c:3:", "nvcc fatal : no", "nvlink error : no", "Killed"};
    static const char *const commands[] = {": && cc a.o", "cc -c a.c", "Killed a"};

    for (size_t i = 0; i < TB_COUNT(messages); i++)
        ck_assert_msg(tb_looks_like_a_message(messages[i]), "%s", messages[i]);
    for (size_t i = 0; i < TB_COUNT(commands); i++)
        ck_assert_msg(!tb_looks_like_a_message(commands[i]), "%s", commands[i]);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_line_has_its_kind, lines);
    tcase_add_test(tests, a_long_target_is_cut);
    ADD_ROWS(tests, a_chore_builds_nothing, chores);
    tcase_add_test(tests, a_message_is_no_command);
}
