#include "known.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NAME_MAX_LENGTH = 63 };

static const char fact_names[] = "board soc jetpack gpu_archs cuda gcc cmake python pytorch project cores memory_kib "
                                 "swap_kib jobs";

static void set_variable(struct known *known, const char *assignment)
{
    const char *equals = strchr(assignment, '=');

    if (equals) {
        char *name = tb_format("$%.*s", (int)(equals - assignment), assignment);

        tb_vars_set(&known->items, name, equals + 1);
        free(name);
    }
}

void known_add_context(struct known *known, const struct tb_diagnose_context *context)
{
    for (size_t i = 0; context->vars && i < context->vars->count; i++)
        set_variable(known, context->vars->items[i]);
    for (size_t i = 0; context->facts && i < context->facts->count; i++)
        tb_vars_put(&known->items, context->facts->items[i]);
    const char *jobs = tb_vars_get(&known->items, "$MAX_JOBS");
    if (jobs && !tb_vars_get(&known->items, "jobs"))
        tb_vars_set(&known->items, "jobs", jobs);
}

void known_set_captures(struct known *known, const struct tb_strv *captures)
{
    for (char name[] = "1"; name[0] <= '9'; name[0]++) {
        size_t i = name[0] - '1';

        tb_vars_set(&known->items, name, i < captures->count && *captures->items[i] ? captures->items[i] : NULL);
    }
}

static const char *as_switch(const char *value)
{
    static const char *const spellings[][2] = {{"off", "0"}, {"false", "0"}, {"no", "0"},
                                               {"on", "1"},  {"true", "1"},  {"yes", "1"}};

    for (size_t i = 0; i < TB_COUNT(spellings); i++)
        if (strcasecmp(value, spellings[i][0]) == 0)
            return spellings[i][1];
    return value;
}

static const char *get_variable(const struct known *known, const char *variable)
{
    char *name = tb_format("$%s", variable);
    const char *value = tb_vars_get(&known->items, name);

    free(name);
    return value;
}

bool known_in_force(const struct known *known, const char *variable, const char *value)
{
    const char *current = get_variable(known, variable);

    return current && tb_equal(as_switch(current), as_switch(value));
}

bool known_holds_word(const struct known *known, const char *variable, const char *word)
{
    const char *current = get_variable(known, variable);

    return current && tb_is_one_of(word, current);
}

void known_split(const struct known *known, struct tb_strv *facts, struct tb_strv *variables)
{
    for (size_t i = 0; i < known->items.count; i++) {
        const char *item = known->items.items[i];

        if (item[0] == '$')
            tb_strv_add(variables, item + 1);
        else if (isalpha((unsigned char)item[0]))
            tb_strv_add(facts, item);
    }
}

/* Reads the name of a fact, a variable or a capture. Returns what follows it, or NULL when it is none of these. */
static const char *read_name(const char *text, char name[NAME_MAX_LENGTH + 1])
{
    size_t length = *text == '$';

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (length == 0 || length > NAME_MAX_LENGTH)
        return NULL;
    *(char *)mempcpy(name, text, length) = '\0';
    bool capture = length == 1 && name[0] >= '1' && name[0] <= '9';
    return capture || (name[0] == '$' && length > 1) || tb_is_one_of(name, fact_names) ? text + length : NULL;
}

/* Compares only as many parts as `wanted` has, so that 1.13.1 = 1.13 and 12.4 <= 12. */
static int compare_versions(const char *actual, const char *wanted)
{
    while (isdigit((unsigned char)*wanted)) {
        char *actual_end, *wanted_end;
        unsigned long long a = strtoull(actual, &actual_end, 10), b = strtoull(wanted, &wanted_end, 10);

        if (a != b)
            return a < b ? -1 : 1;
        actual = actual_end + (*actual_end == '.');
        wanted = wanted_end + (*wanted_end == '.');
    }
    return 0;
}

static bool compares(const char *actual, const char *relation, const char *wanted)
{
    if (!actual || !*relation)
        return actual && *actual;
    if (*relation == '~')
        return strstr(actual, wanted) != NULL;
    actual = as_switch(actual);
    wanted = as_switch(wanted);
    if (!isdigit((unsigned char)*actual) || !isdigit((unsigned char)*wanted))
        return *relation == '=' && tb_equal(actual, wanted);

    int order = compare_versions(actual, wanted);
    return strchr(relation, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

/* Returns 1 or 0, or -1 when the condition is not "[!]name [relation value]". It is cut up in place. */
static int evaluate(char *condition, const struct known *known)
{
    char name[NAME_MAX_LENGTH + 1], *words = tb_trim(condition);
    bool negated = *words == '!';
    const char *name_end = read_name(strsep(&words, " ") + negated, name);
    const char *relation = words ? strsep(&words, " ") : "";

    if (!name_end || *name_end || (*relation && (!words || !tb_is_one_of(relation, "= < <= > >= ~"))))
        return -1;
    return compares(tb_vars_get(&known->items, name), relation, words) != negated;
}

static int evaluate_all(const char *condition, const struct known *known)
{
    char *copy = tb_strdup(condition);
    int least = 1;

    for (char *rest = copy; rest;) {
        int result = evaluate(strsep(&rest, ","), known);

        least = TB_MIN(least, result);
    }
    free(copy);
    return least;
}

bool condition_holds(const char *condition, const struct known *known)
{
    return !condition || evaluate_all(condition, known) > 0;
}

const char *condition_mistake(const char *condition)
{
    return evaluate_all(condition, &(struct known){0}) < 0
               ? "a condition is a fact or a $VARIABLE, then = < <= > >= or ~ and a value, with spaces between"
               : NULL;
}

/* Reads what follows a '{'. Returns the closing brace, or NULL when this is no placeholder. */
static const char *read_placeholder(const char *text, char name[NAME_MAX_LENGTH + 1], const char **fallback)
{
    const char *end = read_name(text, name);

    *fallback = end && *end == '|' ? end + 1 : NULL;
    return *fallback ? strchr(end, '}') : end && *end == '}' ? end : NULL;
}

char *template_fill(const char *template, const struct known *known)
{
    struct tb_buf out = {0};
    bool in_command = false;

    for (const char *at = template; *at; at++) {
        char name[NAME_MAX_LENGTH + 1];
        const char *fallback, *close = *at == '{' ? read_placeholder(at + 1, name, &fallback) : NULL;
        const char *value = close ? tb_vars_get(&known->items, name) : NULL;

        in_command ^= *at == '`';
        if (!close) {
            tb_buf_add(&out, at, 1);
        } else if (value && !strchr(value, '`')) {
            (in_command ? tb_buf_add_quoted : tb_buf_puts)(&out, value); /* a log's text must not become a command */
        } else if (fallback) {
            tb_buf_add(&out, fallback, close - fallback);
        } else {
            tb_buf_done(&out);
            return NULL;
        }
        at = close ? close : at;
    }
    return tb_buf_take(&out);
}

const char *template_mistake(const char *template)
{
    char name[NAME_MAX_LENGTH + 1];
    const char *fallback;

    for (const char *at = template; (at = strchr(at, '{')); at++)
        if (!(at > template && at[-1] == '$') && !read_placeholder(at + 1, name, &fallback))
            return "braces hold a fact, a $VARIABLE or the number of a group, as in {cuda} or {1|default}";
    return NULL;
}
