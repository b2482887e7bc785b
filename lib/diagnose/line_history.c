#include "line_history.h"
#include "source_location.h"

#include <string.h>

struct past_line *recent_add(struct recent *recent, const struct line *line, enum shape_kind shape)
{
    struct past_line *past = &recent->lines[recent->count++ % RECENT_LINES];
    size_t length = TB_MIN(line->text_length, RECENT_TEXT_MAX - 1);

    past->number = line->number;
    past->shape = shape;
    past->role = ROLE_NONE;
    past->indent = line->indent;
    past->quoted = past->dying = false;
    memmove(past->text, line->text, length); /* GCC would turn a memcpy of bounded length into a slow rep movs */
    past->text[length] = '\0';
    return past;
}

const struct past_line *recent_at(const struct recent *recent, size_t age)
{
    return age < TB_MIN(recent->count, RECENT_LINES) ? &recent->lines[(recent->count - 1 - age) % RECENT_LINES] : NULL;
}

bool is_boundary(enum shape_kind shape)
{
    return shape != SHAPE_TEXT && shape != SHAPE_BLANK && shape != SHAPE_TRACEBACK && shape != SHAPE_CHAINED &&
           shape != SHAPE_CMAKE_ERROR;
}

static bool is_noise(const struct past_line *past, const struct matcher *matcher)
{
    char key[RECENT_TEXT_MAX];

    fold_quotation_marks(past->text, key);
    return past->role == ROLE_NOISE || matcher_is_noise(matcher, key);
}

/* Rules, carets and brackets are no words, and nor are the flags of a command that a paste has wrapped. */
static bool has_words(const char *text)
{
    return text[strspn(text, " \t-=*#~^|_+.`'\"()[]{}<>!")] != '\0' && !strstr(text, " -I") && !strstr(text, " -D");
}

/* Whether a job may have said it, as opposed to a build tool or a wrapper. */
static bool is_speech(const struct past_line *past)
{
    return past->shape == SHAPE_TEXT && !past->quoted && past->role <= ROLE_HINT && has_words(past->text);
}

const struct past_line *recent_last_words(const struct recent *recent, const struct matcher *matcher, uint64_t after)
{
    const struct past_line *past, *last = NULL, *located = NULL;

    for (size_t age = 0; (past = recent_at(recent, age)) && past->number > after; age++) {
        bool aside = past->shape == SHAPE_MAKE_REMARK || past->shape == SHAPE_MAKE_LEAVING;

        if (age > 0 && is_boundary(past->shape) && !aside)
            break;
        if (!is_speech(past) && past->role != ROLE_NOISE)
            continue;
        /* What is indented under a line belongs to that line, and is as harmless as it is. */
        bool heads_last = last && last->indent > TB_MAX(past->indent, recent_at(recent, 0)->indent);
        if (!is_noise(past, matcher)) {
            last = !last || heads_last ? past : last;
            located = place_starts(past->text) ? past : located; /* Go and protoc never say "error" */
        } else if (heads_last) {
            last = located = NULL;
        } else if (last) {
            break;
        }
    }
    return located ? located : last;
}

bool recent_started(const struct recent *recent, const char *target, uint64_t after)
{
    const struct past_line *past;

    for (size_t age = 0; (past = recent_at(recent, age)) && past->number > after; age++)
        if (past->shape == SHAPE_STEP && strstr(past->text, target))
            return true;
    return false;
}

bool recent_went_on(const struct recent *recent, uint64_t after, bool any_words)
{
    const struct past_line *past;

    for (size_t age = 0; (past = recent_at(recent, age)) && past->number > after; age++)
        if (past->shape == SHAPE_STEP || past->role == ROLE_COMPILER || (any_words && is_speech(past) && !past->dying))
            return true;
    return false;
}
