/* line_history.h: the last lines, for a look back once something has gone wrong. */
#ifndef TBUILD_DIAGNOSE_LINE_HISTORY_H
#define TBUILD_DIAGNOSE_LINE_HISTORY_H

#include "tbuild/diagnose.h"

enum { HISTORY_LINES = 64, HISTORY_TEXT_MAX = 400 };

struct past_line {
    uint64_t number;
    enum tb_line_kind kind;
    struct tb_role role;
    unsigned indent;
    bool quoted; /* part of a traceback, of a CMake message or of a failed command */
    bool dying;  /* it came while tbuild was ending jobs */
    char text[HISTORY_TEXT_MAX];
};

struct line_history {
    struct past_line lines[HISTORY_LINES];
    uint64_t count;
};

/* The caller sets `role`, `quoted` and `dying`. */
struct past_line *history_add(struct line_history *history, const struct tb_line *line);
/* The latest line has age 0. NULL past the oldest. */
const struct past_line *history_at(const struct line_history *history, size_t age);
/* Whether the line belongs to a build tool, so that no job's output runs across it. */
bool is_boundary(enum tb_line_kind kind);
/* The line that best tells why a job with no recognised error failed, among those after line `after`; or NULL. */
const struct past_line *history_last_output(const struct line_history *history, const struct tb_matcher *matcher,
                                            uint64_t after);
/* Whether a command that names the target was echoed after this line. */
bool history_started(const struct line_history *history, const char *target, uint64_t after);
/* Whether a step or a compiler's error has come after this line; or, if `any_words`, words of a living job. */
bool history_went_on(const struct line_history *history, uint64_t after, bool any_words);
/* Whether the latest step, or the command of the job that ninja says has failed, was nvcc's. */
bool history_ran_nvcc(const struct line_history *history);
/* The file that was being compiled when the latest line was printed, or NULL. */
char *history_latest_unit(const struct line_history *history);

#endif
