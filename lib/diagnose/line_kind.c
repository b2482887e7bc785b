#include "line_kind.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *text;
    enum line_kind kind;
} openings[] = {
    {"-- Configuring incomplete", LINE_IS_CMAKE_GAVE_UP},
    {"\xe2\x80\x93 Configuring incomplete", LINE_IS_CMAKE_GAVE_UP}, /* forums turn -- into a dash */
    {"-- Configuring done", LINE_IS_STEP},
    {"-- ", LINE_IS_STATUS},
    {"\xe2\x80\x93 ", LINE_IS_STATUS},
    {"CMake Generate step failed", LINE_IS_CMAKE_GAVE_UP},
    {"CMake Error", LINE_IS_CMAKE_ERROR},
    {"CMake Warning", LINE_IS_CMAKE_WARNING},
    {"CMake Deprecation Warning", LINE_IS_CMAKE_WARNING},
    {"FAILED: ", LINE_IS_NINJA_FAILED},
    {"ninja: build stopped", LINE_IS_NINJA_STOPPED},
    {"ninja: error: rebuilding '", LINE_IS_NINJA_STOPPED},
    {"Traceback (most recent call last)", LINE_IS_TRACEBACK},
    {"During handling of the above exception", LINE_IS_CHAINED},
    {"The above exception was the direct cause", LINE_IS_CHAINED},
    {"+ ", LINE_IS_STATUS},
    {"++ ", LINE_IS_STATUS},
    {"checking ", LINE_IS_STATUS},
    {"Checking ", LINE_IS_STATUS},
    {"config.status: ", LINE_IS_STATUS},
    {"running ", LINE_IS_STATUS},
    {"copying ", LINE_IS_STATUS},
    {"creating ", LINE_IS_STATUS},
    {"writing ", LINE_IS_STATUS},
    {"reading manifest ", LINE_IS_STATUS},
    {"adding ", LINE_IS_STATUS},
    {"byte-compiling ", LINE_IS_STATUS},
    {"building '", LINE_IS_STATUS},
    {"Collecting ", LINE_IS_STATUS},
    {"Downloading ", LINE_IS_STATUS},
    {"Requirement already ", LINE_IS_STATUS},
    {"Scanning dependencies ", LINE_IS_STATUS},
    {"Consolidate compiler ", LINE_IS_STATUS},
    {"Making ", LINE_IS_STATUS},
    {"Compiling ", LINE_IS_STEP},
    {"Linking ", LINE_IS_STEP},
    {"libtool: compile: ", LINE_IS_STEP},
    {"libtool: link: ", LINE_IS_STEP},
    {"CC  ", LINE_IS_STEP},
    {"CXX  ", LINE_IS_STEP},
    {"LD  ", LINE_IS_STEP},
    {"CCLD  ", LINE_IS_STEP},
    {"CXXLD  ", LINE_IS_STEP},
    {": && ", LINE_IS_STEP},
    {"cd /", LINE_IS_STEP},
};

void shape_set_target(struct shape *shape, const char *start, const char *end)
{
    *(char *)mempcpy(shape->target, start, TB_MIN(end - start, TARGET_MAX - 1)) = '\0';
}

static const char *read_count(const char *text, unsigned *count)
{
    while (*text == ' ')
        text++;
    const char *start = text;
    for (*count = 0; isdigit((unsigned char)*text) && text - start < 9; text++)
        *count = *count * 10 + (*text - '0');
    return text > start ? text : NULL;
}

/* [ 12%], [3/14], and [3/14 0.2s] under a custom NINJA_STATUS. */
static bool read_progress(const char *key, struct shape *shape)
{
    unsigned done, total;
    const char *at = key[0] == '[' ? read_count(key + 1, &done) : NULL;

    if (at && at[0] == '%' && at[1] == ']' && done <= 100) {
        shape->kind = LINE_IS_STEP;
        shape->progress.percent = done;
        return true;
    }
    at = at && *at == '/' ? read_count(at + 1, &total) : NULL;
    if (!at || (*at != ']' && *at != ' ') || done > total || total == 0)
        return false;
    shape->kind = LINE_IS_NINJA_STEP;
    shape->progress = (struct tb_progress){done, total, 100ULL * done / total};
    return true;
}

/* FAILED: [code=1] first-output other-outputs */
static void read_ninja_failure(const char *outputs, struct shape *shape)
{
    if (tb_after(outputs, "[code=") && strchr(outputs, ' '))
        outputs = strchr(outputs, ' ') + 1;
    shape_set_target(shape, outputs, strchrnul(outputs, ' '));
}

/* Takes the name of a program without its folder, such as aarch64-linux-gnu-g++-12. */
static bool is_build_program(const char *name, const char *end)
{
    char bare[16];

    while (end > name && (isdigit((unsigned char)end[-1]) || end[-1] == '.' || end[-1] == '-'))
        end--;
    const char *dash = memrchr(name, '-', end - name);
    name = dash ? dash + 1 : name;
    if (end - name >= (ptrdiff_t)sizeof bare)
        return false;
    *(char *)mempcpy(bare, name, end - name) = '\0';
    return tb_is_one_of(bare, "cc c++ gcc g++ clang clang++ nvcc hipcc icx icpx mpicc mpicxx gfortran ld as ccache "
                              "sccache rustc javac python sh bash perl");
}

static bool is_command_echo(const char *key, const char *end)
{
    if (*end && *end != ' ')
        return false;
    if (key[0] == '.' && key[1] == '/')
        return !strstr(end, ": ");

    /* "nvcc fatal : ..." and "python not found" begin as commands do. */
    const char *argument = end;
    while (*argument == ' ')
        argument++;
    if (*argument != '-' && argument[strcspn(argument, " ./")] <= ' ')
        return false;

    const char *slash = memrchr(key, '/', end - key);
    return is_build_program(slash ? slash + 1 : key, end);
}

/* For each first byte, one bit for each opening that starts with it. */
static uint64_t openings_by_initial[256];
_Static_assert(TB_COUNT(openings) <= 64, "too many openings for their index");

__attribute__((constructor)) static void index_openings(void)
{
    for (size_t i = 0; i < TB_COUNT(openings); i++)
        openings_by_initial[(unsigned char)openings[i].text[0]] |= 1ULL << i;
}

static enum line_kind opening_kind(const char *key)
{
    for (uint64_t rows = openings_by_initial[(unsigned char)key[0]]; rows != 0; rows &= rows - 1) {
        size_t row = __builtin_ctzll(rows), i = 1;
        const char *text = openings[row].text;

        while (text[i] && text[i] == key[i])
            i++;
        if (!text[i])
            return openings[row].kind;
    }
    return LINE_IS_TEXT;
}

/* Warnings and notes can be most of a log, so they are told apart here, before the rules would have to. */
static bool is_compiler_remark(const char *word_end)
{
    const char *at = word_end;

    while (*at == ':' || *at == '(' || *at == ')' || isdigit((unsigned char)*at))
        at++;
    return at > word_end && (tb_after(at, " warning: ") || tb_after(at, " note: ") || tb_after(at, "   required "));
}

/* "12 | int x;" */
static bool is_source_snippet(const char *key)
{
    while (*key == ' ' || isdigit((unsigned char)*key))
        key++;
    return key[0] == '|' && key[1] == ' ';
}

static void read_text(const char *key, struct shape *shape)
{
    const char *word_end = key + strcspn(key, " :([");

    if (shape_read_make(key, word_end, shape))
        return;
    shape->harmless = is_compiler_remark(word_end) || is_source_snippet(key);
    if (!shape->harmless && is_command_echo(key, word_end))
        shape->kind = LINE_IS_STEP;
}

/* configure does not end its "checking" line before it gives up, and ninja may stop before any job has run. */
static bool ends_in_an_error(const char *key, enum line_kind kind)
{
    return (kind == LINE_IS_STATUS && key[0] == 'c' && strstr(key, "error: ")) ||
           (kind == LINE_IS_NINJA_STOPPED && strstr(key, "no known rule"));
}

void shape_read(const char *key, struct shape *shape)
{
    shape->progress = (struct tb_progress){.percent = -1};
    shape->level = shape->status = 0;
    shape->generated = shape->harmless = false;
    shape->target[0] = '\0';
    if (read_progress(key, shape))
        return;

    shape->kind = *key ? opening_kind(key) : LINE_IS_BLANK;
    if (shape->kind == LINE_IS_NINJA_FAILED)
        read_ninja_failure(strchr(key, ' ') + 1, shape);
    else if (ends_in_an_error(key, shape->kind))
        shape->kind = LINE_IS_TEXT;
    else if (shape->kind == LINE_IS_TEXT)
        read_text(key, shape);
}

bool looks_like_a_message(const char *key)
{
    const char *end = key + strcspn(key, " ");

    return end - key > 1 &&
           (end[-1] == ':' || tb_after(end, " error ") || tb_after(end, " fatal ") || tb_equal(key, "Killed"));
}
