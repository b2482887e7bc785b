/* The source locations and targets that lines name. */
#include "decode.h"

static const struct {
    const char *text, *parts; /* file|line|rest, or NULL */
    bool is_unit, starts_a_message;
} locations[] = {
    {"a.c:3:5: x", "a.c|3|: x", true, true},
    {"d/a.h:123456789: x", "d/a.h|123456789|: x", false, true},
    {"a.cu(3,5): x", "a.cu|3|: x", true, true},
    {"C:\\d\\a.cpp(3) : x", "C:\\d\\a.cpp|3| : x", true, false},
    {"a:3: x.c", "a|3|: x.c", false, false},
    {"a.c:3-5", "a.c|3|-5", true, false},
    {"In file included from a.cc:7,", "a.cc|7|,", true, false},
    {"CMake Error at d/CMakeLists.txt:9 (x):", "d/CMakeLists.txt|9| (x):", false, false},
    {"File \"a b.py\", line 40, in f", "a b.py|40|, in f", false, false},
    {"File \"a.py\", line x"},
    {"a.c:1234567890: x"},
    {"a.cu(3: x"},
    {"a.c 3: x"},
    {"a.c: x"},
    {":3: x"},
    {"12.5:3: x"},
    {"a.c"},
};

START_TEST(a_location_is_read)
{
    struct tb_source_location at = {0};
    bool found = tb_location_read_introduced(locations[_i].text, &at);
    TB_AUTO_FREE char *parts = found ? tb_format("%.*s|%u|%s", (int)at.file_length, at.file, at.line, at.rest) : NULL;

    ck_assert_msg(tb_equal(parts, locations[_i].parts), "%s", found ? parts : "none");
    ck_assert((found && tb_location_is_unit(&at)) == locations[_i].is_unit);
    ck_assert(tb_starts_with_location(locations[_i].text) == locations[_i].starts_a_message);
}
END_TEST

static const struct {
    const char *target, *unit;
    bool made_from, object, probe, sub_make;
} targets[] = {
    {"d/a.cpp.o", "src/a.cpp", true, true},
    {"lib_la-a.lo", "a.c", true, true},
    {"gen_a.cu.obj", "a.cu", true, true},
    {"a", "a.c", true},
    {"ba.o", "a.c", false, true},
    {"ab.o", "a.c", false, true},
    {"a/b.so", "a.c"},
    {".o", ".c", false, true},
    {"cmTC_12/fast", "a.c", false, false, true},
    {"cmTryCompileExec1", "a.c", false, false, true},
    {"d/all", "a.c", false, false, false, true},
    {"libz.a", "b.c", false, false, false, true},
};

START_TEST(a_target_tells)
{
    const char *target = targets[_i].target;

    ck_assert(tb_target_is_made_from(target, targets[_i].unit) == targets[_i].made_from);
    ck_assert(tb_target_is_object(target) == targets[_i].object);
    ck_assert(tb_target_is_probe(target) == targets[_i].probe);
    ck_assert(tb_target_runs_sub_make(target) == targets[_i].sub_make);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_location_is_read, locations);
    ADD_ROWS(tests, a_target_tells, targets);
}
