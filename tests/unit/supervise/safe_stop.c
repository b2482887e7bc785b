#include "stop/safe_stop.h"
#include "suite.h"
#include "tbuild/gate.h"

static const struct {
    struct tb_job_facts job;
    bool must_finish;
} rows[] = {
    {{"sleep 8"}, false},
    {{"./generate > table.txt", .target.changed = true}, false},
    {{"mkdir -p obj && ./generate git tar"}, false},
    {{"until [ -e go ]; do sleep 1; done"}, false},
    {{"", .target_unknown = true}, true},
    {{"", .target_unknown = true, .abilities = TB_COMPILES}, false},
    {{"", .target_unknown = true, .runs_build_tool = true}, false},
    {{"", .target = {.is_folder = true, .changed = true}}, true},
    {{"", .target = {.is_folder = true, .changed = true}, .runs_build_tool = true}, false},
    {{"", .target = {.is_folder = true, .changed = true, .created = true}, .runs_build_tool = true}, true},
    {{"./fetch", .abilities = TB_EDITS_IN_PLACE}, true},
    {{"@mkdir out\n./fill out"}, true},
    {{"./row >> table.txt"}, true},
    {{"cc -c a.c 2>> errors", .abilities = TB_COMPILES}, false},
    {{"cd src && LC_ALL=C /usr/bin/patch -p1 <fix\nsleep 5"}, true},
    {{"-git clone x\n./configure"}, true},
    {{"sed -i s/a/b/ config.h"}, true},
    {{"[ -d vendor ] || ./fetch"}, true},
    {{"if test ! -f data; then ./fetch; fi"}, true},
};

START_TEST(which_jobs_must_finish)
{
    ck_assert_msg(tb_job_must_finish(&rows[_i].job) == rows[_i].must_finish, "%s", rows[_i].job.script);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, which_jobs_must_finish, rows);
}
