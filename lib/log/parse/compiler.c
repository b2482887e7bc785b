/* The commands that run compilers, and their warnings and notes. Those can be most of a log, so they are told apart
 * here, before the rules would have to. */
#include "../line.h"

#include <ctype.h>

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

void parse_compiler(struct tb_line *line, const char *word_end)
{
    line->harmless = is_compiler_remark(word_end) || is_source_snippet(line->key);
    if (!line->harmless && is_command_echo(line->key, word_end))
        line->kind = TB_LINE_STEP;
}

bool tb_looks_like_a_message(const char *key)
{
    const char *end = key + strcspn(key, " ");

    return end - key > 1 &&
           (end[-1] == ':' || tb_after(end, " error ") || tb_after(end, " fatal ") || tb_equal(key, "Killed"));
}
