#include "arguments.h"

#include <string.h>

/* Each returns how many of the following words it has used. */
static size_t read_long_option(struct arguments *arguments, char *const *words, const char *valued)
{
    bool takes_next = tb_is_one_of(words[0], valued) && words[1] && !tb_after(words[1], "--");

    tb_strv_take(&arguments->options,
                 tb_format("%s%s%s", words[0], strchr(words[0], '=') ? "" : "=", takes_next ? words[1] : ""));
    return takes_next;
}

/* -Uve. is -U, -v and -e with the value "." */
static size_t read_letters(struct arguments *arguments, char *const *words, const char *valued)
{
    for (const char *letter = words[0] + 1; *letter; letter++) {
        bool has_value = tb_is_one_of((char[]){'-', *letter, '\0'}, valued);
        bool takes_next = has_value && !letter[1] && words[1];
        const char *value = takes_next ? words[1] : has_value ? letter + 1 + (letter[1] == '=') : "";

        tb_strv_take(&arguments->options, tb_format("-%c=%s", *letter, value));
        if (has_value)
            return takes_next;
    }
    return 0;
}

void arguments_read(struct arguments *arguments, char *const *words, const char *valued, size_t most_operands)
{
    bool options_ended = false;

    for (; *words; words++) {
        bool is_operand = options_ended || (*words)[0] != '-' || !(*words)[1];

        if (is_operand && arguments->operands.count == most_operands)
            break;
        if (is_operand)
            tb_strv_add(&arguments->operands, *words);
        else if (tb_equal(*words, "--"))
            options_ended = true;
        else
            words += ((*words)[1] == '-' ? read_long_option : read_letters)(arguments, words, valued);
    }
    arguments->rest = words;
}

void arguments_done(struct arguments *arguments)
{
    tb_strv_done(&arguments->options);
    tb_strv_done(&arguments->operands);
}

static const char *value_if_named(const char *option, const char *names)
{
    TB_AUTO_FREE char *name = tb_name_of(option);

    return tb_is_one_of(name, names) ? option + strlen(name) + 1 : NULL;
}

const char *option_value(const struct arguments *arguments, const char *names)
{
    const char *value = NULL;

    for (size_t i = arguments->options.count; i-- > 0 && !value;)
        value = value_if_named(arguments->options.items[i], names);
    return value;
}

void option_values(const struct arguments *arguments, const char *names, struct tb_strv *values)
{
    for (size_t i = 0; i < arguments->options.count; i++) {
        const char *value = value_if_named(arguments->options.items[i], names);

        if (value)
            tb_strv_add(values, value);
    }
}

const char *operand(const struct arguments *arguments, size_t number)
{
    return number < arguments->operands.count ? arguments->operands.items[number] : "";
}

#define COMMAND_ENDS "\n;&|()"

static const char *take_shell_word(const char *at, struct tb_buf *word)
{
    for (char quote = 0; *at && (quote || !strchr(" \t\r" COMMAND_ENDS, *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'') {
            at += at[1] == '\r' && at[2] == '\n' ? 2 : 1;
            tb_buf_add(word, at, *at != '\n');
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = quote ? 0 : *at;
        } else {
            tb_buf_add(word, at, 1);
        }
    }
    return at;
}

const char *take_shell_command(const char *script, struct tb_strv *words)
{
    while (*(script += strspn(script, " \t\r")) && !strchr("#" COMMAND_ENDS, *script)) {
        TB_CLEANUP(tb_buf_done) struct tb_buf word = {0};

        script = take_shell_word(script, &word);
        if (word.length > 0)
            tb_strv_add(words, word.data);
    }
    if (*script == '#')
        script = strchrnul(script, '\n');
    return script + (*script != '\0');
}
