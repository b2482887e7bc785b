/* arguments.h: the words of an installer's command line, sorted. Its options are too many and too changeable for
 * getopt: one that is not known is taken for a switch. */
#ifndef TBUILD_FACTS_ARGUMENTS_H
#define TBUILD_FACTS_ARGUMENTS_H

#include "tbuild/base.h"

struct arguments {
    struct tb_strv options; /* each as "--name=value" or "-n=value"; a switch has an empty value */
    struct tb_strv operands;
    char *const *rest; /* the words that were not read */
};

/* `valued` lists the options that take a value. Reading stops before the operand that would be one too many. */
void arguments_read(struct arguments *arguments, char *const *words, const char *valued, size_t most_operands);
void arguments_done(struct arguments *arguments);

/* In each of these, `names` are the spellings of one option, or several options. */
const char *option_value(const struct arguments *arguments, const char *names); /* the last, or NULL */
void option_values(const struct arguments *arguments, const char *names, struct tb_strv *values);
const char *operand(const struct arguments *arguments, size_t number); /* "" past the last */

/* Takes the words of the first simple command off a shell script. It expands nothing. */
const char *take_shell_command(const char *script, struct tb_strv *words);

#endif
