#include "error.h"
#include "source_location.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_BEFORE = 8, LINES_AFTER = 12, EXCEPTION_LINES = 3, MESSAGE_MAX = 4096, INDENT_MAX = 200 };

static void append_line(struct clue *clue, const struct past_line *past)
{
    char *text = tb_format("%*s%s", (int)TB_MIN(tb_less(past->indent, clue->indent), INDENT_MAX), "", past->text);

    clue->context = tb_resize(clue->context, clue->context_count + 1, sizeof *clue->context);
    clue->context[clue->context_count++] = (struct tb_quoted_line){past->number, text};
}

static void add_line_after(struct clue *clue, const struct past_line *past)
{
    if (clue->lines_after < LINES_AFTER) {
        clue->lines_after++;
        append_line(clue, past);
    }
}

static void add_lines_around(struct clue *clue, const struct recent *recent, const struct past_line *own)
{
    const struct past_line *past;
    size_t own_age = 0;

    while (recent_at(recent, own_age) != own)
        own_age++;
    size_t age = own_age;
    while (age < own_age + LINES_BEFORE && (past = recent_at(recent, age + 1)) && !is_boundary(past->shape) &&
           !(past->quoted && recent_at(recent, age + 2) && recent_at(recent, age + 2)->shape == SHAPE_NINJA_FAILED))
        age++;
    for (; age > own_age; age--)
        append_line(clue, recent_at(recent, age));
    append_line(clue, own);
    while (age-- > 0 && !is_boundary(recent_at(recent, age)->shape))
        add_line_after(clue, recent_at(recent, age));
}

struct clue *clue_new(const struct recent *recent, const struct past_line *past, const char *text, enum role role)
{
    struct clue *clue = tb_alloc(sizeof *clue);
    char key[LINE_TEXT_MAX];

    *clue = (struct clue){
        .line = past->number, .last_line = past->number, .role = role, .indent = past->indent, .count = 1};
    clue->text = tb_strdup(text);
    fold_quotation_marks(text, key);
    clue_add_message(clue, key);
    add_lines_around(clue, recent, past);
    return clue;
}

void clue_continue(struct clue *clue, const struct line *line, const struct past_line *past)
{
    bool goes_on = clue->origin != ORIGIN_CMAKE && !role_is_fallout(past->role);
    bool says_nothing = goes_on && clue->lines_after == 0 && clue->context_count < LINES_BEFORE + LINES_AFTER &&
                        tb_ends_with(clue->text, "rror:");

    if (says_nothing || (goes_on && clue->origin == ORIGIN_EXCEPTION && clue->lines_after < EXCEPTION_LINES))
        clue_add_message(clue, line->key);
    add_line_after(clue, past);
    if (says_nothing) {
        free(clue->text);
        clue->text = tb_strdup(line->text);
        clue->line = line->number;
        clue->lines_after = 0;
    }
}

void clue_add_message(struct clue *clue, const char *key)
{
    if (clue->message.length < MESSAGE_MAX)
        tb_buf_printf(&clue->message, "%s%s", clue->message.length > 0 ? " " : "", key);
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

enum role clue_rank(const struct clue *clue)
{
    return clue ? role_rank(clue->role) : ROLE_NONE;
}

bool clue_may_wrap(const struct clue *clue)
{
    static const char of_their_own[] =
        "AttributeError ImportError IndentationError IndexError KeyError ModuleNotFoundError "
        "NameError PermissionError SyntaxError TypeError UnicodeDecodeError "
        "UnicodeEncodeError ValueError ZeroDivisionError";
    char *name = tb_strndup(clue->message.data, strcspn(clue->message.data, ":"));
    bool may_wrap = clue->origin == ORIGIN_EXCEPTION && clue->role <= ROLE_ERROR && !tb_is_one_of(name, of_their_own);

    free(name);
    return may_wrap;
}

/* Hashes a message without its place, and unless `strictly`, without its numbers and quoted names. */
static uint64_t gist(const char *text, bool strictly)
{
    struct place place;
    const char *offset = strstr(text, ":(."); /* a linker's a.o:(.text+0x1f) */
    char *key = tb_alloc(strlen(text) + 1), *out = key;
    bool quoted = false;

    fold_quotation_marks(place_read(text, &place) ? place.rest : offset ? strchrnul(offset, ')') : text, key);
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
    return gist(a, strictly) == gist(b, strictly);
}

void clue_free(struct clue *clue)
{
    if (!clue)
        return;
    free(clue->text);
    free(clue->unit);
    tb_buf_done(&clue->message);
    tb_buf_done(&clue->preamble);
    for (size_t i = 0; i < clue->context_count; i++)
        free(clue->context[i].text);
    free(clue->context);
    free(clue);
}

char *unit_of_latest(const struct recent *recent)
{
    const struct past_line *past;
    struct place place;

    if (strstr(recent_at(recent, 0)->text, " reference to "))
        return NULL; /* the linker names a source file, but its job is another */
    for (size_t age = 0; (past = recent_at(recent, age)) && !is_boundary(past->shape); age++) {
        if (age > 0 && past->role != ROLE_NONE && past->role != ROLE_NOISE)
            break;
        if (!place_read_introduced(past->text, &place)) {
            if (age == 0)
                break;
        } else if (place_is_unit(&place)) {
            return tb_strndup(place.file, place.file_length);
        }
    }
    return NULL;
}
