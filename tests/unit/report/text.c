#include "suite.h"
#include "tbuild/report.h"

#include <stdlib.h>
#include <string.h>

/* The reports are written with ' for ". */
static void load(const char *text, struct tb_run_result *result)
{
    char *copy = tb_strdup(text);

    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    json_t *report = json_loads(copy, 0, NULL);
    free(copy);
    ck_assert(report != NULL);
    tb_result_parse(report, result);
    json_decref(report);
}

static const struct {
    const char *report, *screen;
} screens[] = {
    {"{'outcome':'ok','seconds':4.25,'log':'/l','progress':{'percent':100}}", "tbuild: build succeeded in 4.2s\n"},
    {"{'outcome':'ok','log':'/l'}", "tbuild: this log shows no failure\n"},
    {"{'outcome':'ok','passed_over':[{'line':2,'text':'p','probe':true,'from_compiler':true}]}",
     "tbuild: this log shows no failure\n"},
    {"{'outcome':'ok','passed_over':[{'line':2,'text':'vague'},{'line':5,'text':'a.c:1: error','from_compiler':true}]}",
     "tbuild: this log shows errors, and the build went on past them\n"
     "  error:  line 5: a.c:1: error\n"
     "          and others, which --json lists\n"},
    {"{'outcome':'ok','seconds':1,'passed_over':[{'line':2,'text':'vague'}]}", "tbuild: build succeeded in 1.0s\n"},
    {"{'outcome':'ok','seconds':1,'passed_over':[{'line':2,'text':'p','probe':true,'from_compiler':true},"
     "{'line':5,'text':'a','from_compiler':true},{'line':7,'text':'b','from_compiler':true}]}",
     "tbuild: build succeeded in 1.0s\n"
     "  note:   the build went on past an error, at line 5: a\n"},
    {"{'outcome':'ok','seconds':1,'ccache':{'hits':0,'misses':5}}", "tbuild: build succeeded in 1.0s\n"},
    {"{'outcome':'ok','seconds':1,'ccache':{'hits':1,'misses':3}}",
     "tbuild: build succeeded in 1.0s\n  ccache: 25% hits, of 4 calls\n"},
    {"{}", "tbuild: build ended\n"},
    {"{'outcome':'ok','seconds':60,'memory':{'peak_kib':41984,'held_seconds':50,'held_for':{'peer':45,'memory':5}}}",
     "tbuild: build succeeded in 1m00s\n"
     "  memory: peak 41 MiB; jobs waited 45s for another build, 5.0s for memory\n"},
    {"{'outcome':'ok','seconds':60,'memory':{'peak_kib':41984,'held_seconds':42,'evictions':2},'notes':['log cut "
     "short'],"
     "'attempts':[{'cause':{'kind':'werror','text':'e'},'fix':'A=1'}],'import_check':{'ok':false,'text':'no "
     "torch','advice':['cd']}}",
     "tbuild: build succeeded in 1m00s\n"
     "  tried:  A=1, after attempt 1 failed (werror)\n"
     "  import: no torch\n"
     "  try:    cd\n"
     "  note:   log cut short\n"
     "  memory: peak 41 MiB; jobs waited 42s for memory, and 2 started over\n"},
    {"{'outcome':'ok','seconds':60,'environment':{'findings':[{'level':'warning','kind':'gcc-too-new','text':'fails'},"
     "{'level':'warning','kind':'gpu-too-old','text':'will not run'}]}}",
     "tbuild: build succeeded in 1m00s\n"
     "  warn:   will not run\n"},
    {"{'outcome':'timeout','seconds':90,'progress':{'percent':7},'stop_reason':{'text':'time is "
     "up'},'cause':null,'log':'/l'}",
     "tbuild: build timed out after 1m30s, at 7%\n"
     "  cause:  time is up\n"
     "  log:    /l\n"},
    {"{'outcome':'refused','seconds':0,'advice':['Use CUDA "
     "9'],'environment':{'findings':[{'level':'warning','text':'w'},"
     "{'level':'refusal','text':'Too new','remedy':'Use CUDA 9'}]}}",
     "tbuild: build refused\n"
     "  cause:  Too new\n"
     "  try:    Use CUDA 9\n"
     "  warn:   w\n"},
    {"{'outcome':'cancelled','seconds':60,'progress':{'percent':66,'done':2,'total':3}}",
     "tbuild: build cancelled after 1m00s, at step 2 of 3\n"},
    {"{'outcome':'cancelled','seconds':60,'progress':{'percent':100,'done':3,'total':3}}",
     "tbuild: build cancelled after 1m00s\n"},
    {"{'outcome':'failed','seconds':11520,'progress':{'percent':50,'done':2,'total':4},'target':'a.o','log':'/l',"
     "'cause':{'line':9,'text':'h.h:1:1: error: \\u001b[2Jx','count':3,'context':[{'line':7,'text':'a.c:5:1:   "
     "required from here'},"
     "{'line':9,'text':'h.h:1:1: error: \\u001b[2Jx'},{'line':10,'text':'    1 | x'},{'line':11,'text':'b.c: "
     "unrelated'}],"
     "'why':'A sentence that is long enough to be wrapped, since it passes the eightieth column.'},"
     "'advice':['Do this: `export A=1`'],'other_failures':[{'line':20,'text':'b.c:1: error: y'}]}",
     "tbuild: build failed after 3h12m, at step 2 of 4\n"
     "  target: a.o\n"
     "  in:     a.c:5:1:   required from here\n"
     "  cause:  h.h:1:1: error: ?[2Jx\n"
     "              1 | x\n"
     "          (and 2 more like it)\n"
     "  why:    A sentence that is long enough to be wrapped, since it passes the\n"
     "          eightieth column.\n"
     "  try:    Do this:\n"
     "            export A=1\n"
     "  also:   line 20: b.c:1: error: y\n"
     "  log:    /l, line 9\n"},
};

START_TEST(last_screen)
{
    TB_CLEANUP(tb_result_done) struct tb_run_result result = TB_RUN_RESULT_EMPTY;
    struct tb_buf screen = {0};

    load(screens[_i].report, &result);
    tb_report_text(&result, false, &screen);
    ck_assert_str_eq(screen.data, screens[_i].screen);
    tb_buf_done(&screen);
}
END_TEST

static const struct {
    const char *text, *posted;
} posts[] = {
    {"/home/ann/src/a.c and -I/Users/bo/inc and /root/x", "~/src/a.c and -I~/inc and ~/x"},
    {"/srv/people/ann/a.c, not /srv/people/anna", "~/a.c, not /srv/people/anna"},
    {"C:\\Users\\ann\\a.c", "~\\a.c"},
    {"https://ann:hunter2@example.org/simple", "https://<removed>@example.org/simple"},
    {"HF_TOKEN=abc -DDB_PASSWORD=\"a b\" MY_API_KEY=k AWS_SECRET_ACCESS_KEY=s",
     "HF_TOKEN=<removed> -DDB_PASSWORD=\"<removed>\" MY_API_KEY=<removed> AWS_SECRET_ACCESS_KEY=<removed>"},
    {"curl -H Authorization: Bearer abcdefghijklmnop --token xyz", "--token <removed>"},
    {"clone with ghp_0123456789abcdefghij failed", "clone with <removed> failed"},
    {"error: expected ; before } token in tokenizer.c, USE_NCCL=0",
     "error: expected ; before } token in tokenizer.c, USE_NCCL=0"},
    {"``` <script>", "\n````text\n``` <script>\n````\n"},
};

START_TEST(markdown_is_fit_to_post)
{
    struct tb_run_result result = {.diagnosis.cause.text = (char *)posts[_i].text};
    struct tb_buf page = {0};

    tb_report_markdown(&result, "/srv/people/ann/", &page);
    ck_assert_msg(strstr(page.data, posts[_i].posted) && !strstr(page.data, "abcdefgh"), "%s", page.data);
    tb_buf_done(&page);
}
END_TEST

static const struct {
    const char *before, *after, *point; /* with 500 letters between the first two */
} long_causes[] = {
    {"a.o:(.text.", "+0x1): undefined reference to `gone'", "undefined reference to `gone'"},
    {"a.c:1:1: error: 'class A<", ">' has no member named 'gone'", "has no member named 'gone'"},
    {"a.c:1:1: error: 'class A<", ">' has no member named 'gone'", "a.c:1:1: error: 'class A<"},
};

START_TEST(a_long_cause_keeps_its_point)
{
    TB_CLEANUP(tb_result_done) struct tb_run_result result = TB_RUN_RESULT_EMPTY;
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0}, screen = {0};

    tb_buf_puts(&text, long_causes[_i].before);
    for (int i = 0; i < 500; i++)
        tb_buf_puts(&text, "é");
    tb_buf_puts(&text, long_causes[_i].after);
    result.diagnosis.cause.text = tb_buf_take(&text);
    tb_report_text(&result, false, &screen);
    ck_assert_msg(strstr(screen.data, long_causes[_i].point) && !strchr(screen.data, '?') && screen.length < 450, "%s",
                  screen.data);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_long_cause_keeps_its_point, long_causes);
    ADD_ROWS(tests, last_screen, screens);
    ADD_ROWS(tests, markdown_is_fit_to_post, posts);
}
