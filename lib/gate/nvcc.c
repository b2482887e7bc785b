/* nvcc's architectures and threads. Each thread compiles the file for another architecture, in memory of its own.
 * Nothing here allocates. */
#include "tbuild/gate.h"

#include <ctype.h>
#include <string.h>

enum { MOST_ARCHS = 32, ALL_ARCHS = 12, ALL_MAJOR_ARCHS = 6 }; /* as in CUDA 12 and 13 */

static const char options_for_other_tools[] = "-Xcompiler --compiler-options -Xlinker --linker-options -Xptxas "
                                              "--ptxas-options -Xnvlink --nvlink-options -Xcudafe -Xfatbin -Xcicc";

struct reading {
    bool sets_one_thread;
    unsigned threads, archs;
    enum { ANY_OPTION, THREAD_COUNT, ARCH_LIST, OTHER_VALUE } expected;
    unsigned named[MOST_ARCHS]; /* each as its number and its letter */
    size_t named_count;
};

static void name_arch(struct reading *reading, const char *digits)
{
    char *letter;
    unsigned arch = strtoul(digits, &letter, 10) << 8;

    arch |= islower((unsigned char)*letter) ? (unsigned)*letter : 0;
    for (size_t i = 0; i < reading->named_count; i++)
        if (reading->named[i] == arch)
            return;
    if (reading->named_count < MOST_ARCHS)
        reading->named[reading->named_count++] = arch;
}

/* "arch=compute_80,code=[sm_80,sm_86]" names two. */
static void read_archs(struct reading *reading, const char *value, const char *end)
{
    if (tb_after(value, "all"))
        reading->archs = tb_after(value, "all-major") ? ALL_MAJOR_ARCHS : ALL_ARCHS;
    for (const char *at = value; at + 1 < end; at++)
        if (*at == '_' && isdigit((unsigned char)at[1]))
            name_arch(reading, at + 1);
}

/* The digits are overwritten where they stand, as "16" by "01". A second --threads would make nvcc warn. */
static void read_threads(struct reading *reading, char *digits, const char *end)
{
    size_t length = end - digits;

    if (length == 0 || strspn(digits, "0123456789") < length)
        return;
    if (reading->sets_one_thread) {
        memset(digits, '0', length);
        digits[length - 1] = '1';
    }
    reading->threads = strtoul(digits, NULL, 10);
}

/* A value follows its option as the next word or after "=", and for -t also directly. */
static void read_word(struct reading *reading, char *word, size_t length)
{
    size_t name_length = tb_after(word, "-t") && isdigit((unsigned char)word[2]) ? 2 : strcspn(word, "= \t\n");
    char name[32] = "", *value = word, *end = word + length;

    if (reading->expected == ANY_OPTION && name_length < sizeof name) {
        memcpy(name, word, name_length);
        if (tb_is_one_of(name, "-t --threads"))
            reading->expected = THREAD_COUNT;
        else if (tb_is_one_of(name, "-gencode --generate-code -arch --gpu-architecture -code --gpu-code"))
            reading->expected = ARCH_LIST;
        else if (tb_is_one_of(name, options_for_other_tools))
            reading->expected = OTHER_VALUE;
        if (name_length == length)
            return;
        value += name_length + (word[name_length] == '=');
    }
    if (reading->expected == THREAD_COUNT)
        read_threads(reading, value, end);
    else if (reading->expected == ARCH_LIST)
        read_archs(reading, value, end);
    reading->expected = ANY_OPTION;
}

static void read_variable(struct reading *reading, char *const *variables, const char *name)
{
    static const char spaces[] = " \t\n";

    for (char *at = (char *)tb_getenv(variables, name); at && *(at += strspn(at, spaces)); at += strcspn(at, spaces))
        read_word(reading, at, strcspn(at, spaces));
}

static void read_command(struct reading *reading, char *const *arguments, char *const *variables)
{
    read_variable(reading, variables, "NVCC_PREPEND_FLAGS");
    for (char *const *at = arguments + 1; *at; at++)
        read_word(reading, *at, strlen(*at));
    read_variable(reading, variables, "NVCC_APPEND_FLAGS");
}

struct tb_nvcc_job tb_nvcc_read(char *const *arguments, char *const *variables, unsigned cores)
{
    struct reading reading = {.threads = 1, .archs = 1};

    read_command(&reading, arguments, variables);
    unsigned archs = TB_MAX(reading.archs, reading.named_count);
    return (struct tb_nvcc_job){archs, TB_MIN(reading.threads > 0 ? reading.threads : cores, archs)};
}

void tb_nvcc_use_one_thread(char *const *arguments, char *const *variables)
{
    read_command(&(struct reading){.sets_one_thread = true}, arguments, variables);
}
