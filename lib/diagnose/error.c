#include "error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_BEFORE = 8, LINES_AFTER = 12, EXCEPTION_LINES = 3, MESSAGE_MAX = 4096, INDENT_MAX = 200 };

static void append_line(struct error *error, const struct past_line *past)
{
    char *text = tb_format("%*s%s", (int)TB_MIN(tb_less(past->indent, error->indent), INDENT_MAX), "", past->text);

    error->context = tb_resize(error->context, error->context_count + 1, sizeof *error->context);
    error->context[error->context_count++] = (struct tb_quoted_line){past->number, text};
}

static void add_line_after(struct error *error, const struct past_line *past)
{
    if (error->lines_after < LINES_AFTER) {
        error->lines_after++;
        append_line(error, past);
    }
}

static void add_lines_around(struct error *error, const struct line_history *history, const struct past_line *own)
{
    const struct past_line *past;
    size_t own_age = 0;

    while (history_at(history, own_age) != own)
        own_age++;
    size_t age = own_age;
    while (
        age < own_age + LINES_BEFORE && (past = history_at(history, age + 1)) && !is_boundary(past->kind) &&
        !(past->quoted && history_at(history, age + 2) && history_at(history, age + 2)->kind == TB_LINE_NINJA_FAILED))
        age++;
    for (; age > own_age; age--)
        append_line(error, history_at(history, age));
    append_line(error, own);
    while (age-- > 0 && !is_boundary(history_at(history, age)->kind))
        add_line_after(error, history_at(history, age));
}

struct error *error_new(const struct line_history *history, const struct past_line *past, const char *text,
                        enum role role)
{
    struct error *error = tb_alloc(sizeof *error);
    char key[TB_LINE_TEXT_MAX];

    *error = (struct error){
        .line = past->number, .last_line = past->number, .role = role, .indent = past->indent, .count = 1};
    error->text = tb_strdup(text);
    tb_fold_quotes(text, key);
    error_add_message(error, key);
    add_lines_around(error, history, past);
    return error;
}

void error_continue(struct error *error, const struct tb_line *line, const struct past_line *past)
{
    bool goes_on = error->origin != ORIGIN_CMAKE && !role_is_fallout(past->role);
    bool says_nothing = goes_on && error->lines_after == 0 && error->context_count < LINES_BEFORE + LINES_AFTER &&
                        tb_ends_with(error->text, "rror:");

    if (says_nothing || (goes_on && error->origin == ORIGIN_EXCEPTION && error->lines_after < EXCEPTION_LINES))
        error_add_message(error, line->key);
    add_line_after(error, past);
    if (says_nothing) {
        free(error->text);
        error->text = tb_strdup(line->text);
        error->line = line->number;
        error->lines_after = 0;
    }
}

void error_add_message(struct error *error, const char *key)
{
    if (error->message.length < MESSAGE_MAX)
        tb_buf_printf(&error->message, "%s%s", error->message.length > 0 ? " " : "", key);
}

enum role role_rank(enum role role)
{
    if (role == ROLE_ROOT || role == ROLE_KILLED || role == ROLE_STOPPED)
        return ROLE_ROOT;
    return role == ROLE_COMPILER ? ROLE_ERROR : role < ROLE_COMPILER ? role : ROLE_NONE;
}

bool role_is_fallout(enum role role)
{
    return role >= ROLE_FALLOUT && role <= ROLE_FINAL;
}

enum role error_rank(const struct error *error)
{
    return error ? role_rank(error->role) : ROLE_NONE;
}

bool error_may_wrap(const struct error *error)
{
    static const char of_their_own[] =
        "AttributeError ImportError IndentationError IndexError KeyError ModuleNotFoundError "
        "NameError PermissionError SyntaxError TypeError UnicodeDecodeError "
        "UnicodeEncodeError ValueError ZeroDivisionError";
    char *name = tb_strndup(error->message.data, strcspn(error->message.data, ":"));
    bool may_wrap = error->origin == ORIGIN_EXCEPTION && error->role <= ROLE_ERROR && !tb_is_one_of(name, of_their_own);

    free(name);
    return may_wrap;
}

/* Hashes a message without its place, and unless `strictly`, without its numbers and quoted names. */
static uint64_t hash_message(const char *text, bool strictly)
{
    struct tb_source_location location;
    const char *offset = strstr(text, ":(."); /* a linker's a.o:(.text+0x1f) */
    char *key = tb_alloc(strlen(text) + 1), *out = key;
    bool quoted = false;

    tb_fold_quotes(tb_location_read(text, &location) ? location.rest : offset ? strchrnul(offset, ')') : text, key);
    for (const char *at = key; *at; at++) {
        quoted ^= *at == '\'';
        if (strictly || (!quoted && !isdigit((unsigned char)*at)))
            *out++ = *at;
    }
    *out = '\0';

    uint64_t hash = tb_hash(key);
    free(key);
    return hash;
}

bool says_the_same(const char *a, const char *b, bool strictly)
{
    return hash_message(a, strictly) == hash_message(b, strictly);
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->text);
    free(error->unit);
    tb_buf_done(&error->message);
    tb_buf_done(&error->preamble);
    for (size_t i = 0; i < error->context_count; i++)
        free(error->context[i].text);
    free(error->context);
    free(error);
}

char *unit_of_latest(const struct line_history *history)
{
    const struct past_line *past;
    struct tb_source_location location;

    if (strstr(history_at(history, 0)->text, " reference to "))
        return NULL; /* the linker names a source file, but its job is another */
    for (size_t age = 0; (past = history_at(history, age)) && !is_boundary(past->kind); age++) {
        if (age > 0 && past->role != ROLE_NONE && past->role != ROLE_NOISE)
            break;
        if (!tb_location_read_introduced(past->text, &location)) {
            if (age == 0)
                break;
        } else if (tb_location_is_unit(&location)) {
            return tb_strndup(location.file, location.file_length);
        }
    }
    return NULL;
}
