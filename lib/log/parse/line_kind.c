/* What a line is to the tools that run a build, as far as the line alone tells. */
#include "../line.h"

static const struct {
    const char *text;
    enum tb_line_kind kind;
} openings[] = {
    {"-- Configuring incomplete", TB_LINE_CMAKE_GAVE_UP},
    {"\xe2\x80\x93 Configuring incomplete", TB_LINE_CMAKE_GAVE_UP}, /* forums turn -- into a dash */
    {"-- Configuring done", TB_LINE_STEP},
    {"-- ", TB_LINE_STATUS},
    {"\xe2\x80\x93 ", TB_LINE_STATUS},
    {"CMake Generate step failed", TB_LINE_CMAKE_GAVE_UP},
    {"CMake Error", TB_LINE_CMAKE_ERROR},
    {"CMake Warning", TB_LINE_CMAKE_WARNING},
    {"CMake Deprecation Warning", TB_LINE_CMAKE_WARNING},
    {"FAILED: ", TB_LINE_NINJA_FAILED},
    {"ninja: build stopped", TB_LINE_NINJA_STOPPED},
    {"ninja: error: rebuilding '", TB_LINE_NINJA_STOPPED},
    {"Traceback (most recent call last)", TB_LINE_TRACEBACK},
    {"During handling of the above exception", TB_LINE_CHAINED},
    {"The above exception was the direct cause", TB_LINE_CHAINED},
    {"+ ", TB_LINE_STATUS},
    {"++ ", TB_LINE_STATUS},
    {"checking ", TB_LINE_STATUS},
    {"Checking ", TB_LINE_STATUS},
    {"config.status: ", TB_LINE_STATUS},
    {"running ", TB_LINE_STATUS},
    {"copying ", TB_LINE_STATUS},
    {"creating ", TB_LINE_STATUS},
    {"writing ", TB_LINE_STATUS},
    {"reading manifest ", TB_LINE_STATUS},
    {"adding ", TB_LINE_STATUS},
    {"byte-compiling ", TB_LINE_STATUS},
    {"building '", TB_LINE_STATUS},
    {"Collecting ", TB_LINE_STATUS},
    {"Downloading ", TB_LINE_STATUS},
    {"Requirement already ", TB_LINE_STATUS},
    {"Scanning dependencies ", TB_LINE_STATUS},
    {"Consolidate compiler ", TB_LINE_STATUS},
    {"Making ", TB_LINE_STATUS},
    {"Compiling ", TB_LINE_STEP},
    {"Linking ", TB_LINE_STEP},
    {"libtool: compile: ", TB_LINE_STEP},
    {"libtool: link: ", TB_LINE_STEP},
    {"CC  ", TB_LINE_STEP},
    {"CXX  ", TB_LINE_STEP},
    {"LD  ", TB_LINE_STEP},
    {"CCLD  ", TB_LINE_STEP},
    {"CXXLD  ", TB_LINE_STEP},
    {": && ", TB_LINE_STEP},
    {"cd /", TB_LINE_STEP},
};

/* For each first byte, one bit for each opening that starts with it. */
static uint64_t openings_by_initial[256];
_Static_assert(TB_COUNT(openings) <= 64, "too many openings for their index");

__attribute__((constructor)) static void index_openings(void)
{
    for (size_t i = 0; i < TB_COUNT(openings); i++)
        openings_by_initial[(unsigned char)openings[i].text[0]] |= 1ULL << i;
}

static enum tb_line_kind opening_kind(const char *key)
{
    for (uint64_t rows = openings_by_initial[(unsigned char)key[0]]; rows != 0; rows &= rows - 1) {
        size_t row = __builtin_ctzll(rows), i = 1;
        const char *text = openings[row].text;

        while (text[i] && text[i] == key[i])
            i++;
        if (!text[i])
            return openings[row].kind;
    }
    return TB_LINE_TEXT;
}

/* configure does not end its "checking" line before it gives up, and ninja may stop before any job has run. */
static bool ends_in_an_error(const char *key, enum tb_line_kind kind)
{
    return (kind == TB_LINE_STATUS && key[0] == 'c' && strstr(key, "error: ")) ||
           (kind == TB_LINE_NINJA_STOPPED && strstr(key, "no known rule"));
}

/* Scripts ask for versions and change folders whether or not their build has failed, so those are no steps of it. */
static bool only_looks_around(const struct tb_line *line)
{
    static const char version[] = "version";
    size_t length = sizeof version - 1;

    return (line->key[1] == 'd' && tb_after(line->key, "cd /") && !strchr(line->key, '&')) ||
           (line->key_length > length && memcmp(line->key + line->key_length - length, version, length) == 0);
}

static void parse_text(struct tb_line *line)
{
    const char *word_end = line->key + strcspn(line->key, " :([");

    if (!parse_make(line, word_end))
        parse_compiler(line, word_end);
}

void parse_line(struct tb_line *line)
{
    line->progress = (struct tb_progress){.percent = -1};
    line->level = line->status = 0;
    line->generated = line->harmless = false;
    line->target[0] = '\0';
    if (parse_progress(line))
        return;

    line->kind = *line->key ? opening_kind(line->key) : TB_LINE_BLANK;
    if (line->kind == TB_LINE_NINJA_FAILED)
        parse_ninja_failure(line);
    else if (ends_in_an_error(line->key, line->kind))
        line->kind = TB_LINE_TEXT;
    else if (line->kind == TB_LINE_TEXT)
        parse_text(line);
    if (line->kind == TB_LINE_STEP && only_looks_around(line))
        line->kind = TB_LINE_STATUS;
}
