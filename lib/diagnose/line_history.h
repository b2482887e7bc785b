/* line_history.h: the last lines, for a look back once something has gone wrong. */
#ifndef TBUILD_DIAGNOSE_LINE_HISTORY_H
#define TBUILD_DIAGNOSE_LINE_HISTORY_H

#include "line_kind.h"
#include "matcher.h"

enum { RECENT_LINES = 64, RECENT_TEXT_MAX = 400 };

struct past_line {
    uint64_t number;
    enum shape_kind shape;
    enum role role;
    unsigned indent;
    bool quoted; /* part of a traceback, of a CMake message or of a failed command */
    bool dying;  /* it came while tbuild was ending jobs */
    char text[RECENT_TEXT_MAX];
};

struct recent {
    struct past_line lines[RECENT_LINES];
    uint64_t count;
};

struct past_line *recent_add(struct recent *recent, const struct line *line, enum shape_kind shape);
/* The latest line has age 0. NULL past the oldest. */
const struct past_line *recent_at(const struct recent *recent, size_t age);
/* Whether the line belongs to a build tool, so that no job's output runs across it. */
bool is_boundary(enum shape_kind shape);
/* The line that best tells why a job with no recognised error failed, among those after line `after`; or NULL. */
const struct past_line *recent_last_words(const struct recent *recent, const struct matcher *matcher, uint64_t after);
/* Whether a command that names the target was echoed after this line. */
bool recent_started(const struct recent *recent, const char *target, uint64_t after);
/* Whether a step or a compiler's error has come after this line; or, if `any_words`, words of a living job. */
bool recent_went_on(const struct recent *recent, uint64_t after, bool any_words);

#endif
