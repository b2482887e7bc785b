/* Where a message of several lines ends. Each log is what follows its first line, and gets one letter for each line. */
#include "decode.h"

struct reading {
    struct tb_message message;
    bool is_error;
    struct tb_buf letters;
};

static void read_cmake_line(void *data, struct tb_line *line)
{
    struct reading *reading = data;

    tb_buf_puts(&reading->letters, tb_cmake_message_add(&reading->message, reading->is_error, line) ? "+" : "-");
}

static const struct {
    bool is_error;
    const char *log, *inside;
} cmake_messages[] = {
    {true, "\n  a\n\n  -- b\nc\n", "++++-"},
    {false, "\n  a\n\nCall Stack (most recent call first):\n  b\n\n", "+++++-"},
    {false, "a\n  -- b\nc\n\n", "+++-"},
    {true, "a\n\nb\n[1/2] c\n", "+++-"},
    {true, "cmTC_1 failed\n[1/2] c\nFAILED: a\n-- d\n", "+++-"},
    {true, "cmTC_1 failed\nCMake Error at a\n", "+-"},
    {true, "cmTC_1 failed\nCMake Warning at a\n", "+-"},
    {true, "cmTC_1 failed\nTraceback (most recent call last):\n", "+-"},
    {false, "cmTC_1 failed\n[1/2] c\n", "+-"},
};

START_TEST(a_cmake_message_ends)
{
    struct reading reading = {.is_error = cmake_messages[_i].is_error};

    decode_text(cmake_messages[_i].log, read_cmake_line, &reading);
    ck_assert_str_eq(reading.letters.data, cmake_messages[_i].inside);
    tb_buf_done(&reading.letters);
}
END_TEST

static void read_traceback_line(void *data, struct tb_line *line)
{
    struct reading *reading = data;

    tb_buf_printf(&reading->letters, "%c", "FEOC"[tb_traceback_add(&reading->message, line)]);
}

/* Frame, Exception, Other or Cut. */
static const struct {
    const char *log, *parts;
} tracebacks[] = {
    {"\n  File a\n    Bad: x\nsome words\n: x\ncc -c a.c\nbad_2\n", "FFFOOOE"},
    {"  File a\n  make: *** [a] Error 1\n", "FC"},
    {"  File a\n-- Status\n", "FC"},
    {"File a\n  main\nelse:\nself.run\nBad\n", "OOOOE"},
    {"File a\nsocket.timeout: x\n", "OE"},
    {"File a\npkg.Bad\n", "OE"},
};

START_TEST(a_traceback_ends)
{
    struct reading reading = {0};

    decode_text(tracebacks[_i].log, read_traceback_line, &reading);
    ck_assert_str_eq(reading.letters.data, tracebacks[_i].parts);
    tb_buf_done(&reading.letters);
}
END_TEST

START_TEST(a_traceback_without_an_exception_is_given_up)
{
    struct reading reading = {.message.lines = 399};

    decode_text("some words\nmore words\n", read_traceback_line, &reading);
    ck_assert_str_eq(reading.letters.data, "OC");
    tb_buf_done(&reading.letters);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_cmake_message_ends, cmake_messages);
    ADD_ROWS(tests, a_traceback_ends, tracebacks);
    tcase_add_test(tests, a_traceback_without_an_exception_is_given_up);
}
