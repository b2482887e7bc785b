/* error.h: a line that may be the cause, with the lines around it. */
#ifndef TBUILD_DIAGNOSE_ERROR_H
#define TBUILD_DIAGNOSE_ERROR_H

#include "line_history.h"

/* `work` counts what a build has got done, and so tells an error that was tolerated from one that stopped it. Twenty
 * status lines count as much as one step, and no number of steps that a build has as much as one line of success. */
enum { WORK_STATUS = 1, WORK_STEP = 20, WORK_SUCCESS = 1 << 24 };

enum error_form { FORM_LINE, FORM_CMAKE, FORM_EXCEPTION };

struct error {
    uint64_t id; /* unlike `line`, unique and constant */
    uint64_t line, work;
    uint64_t last_line; /* of its job's errors */
    struct tb_role role;
    enum error_form form;
    char *text;
    unsigned indent;
    struct tb_buf message;          /* its key, and the rest of a message that runs over several lines */
    struct tb_buf preamble;         /* what led up to it in the same message, or in the same chain of exceptions */
    struct tb_quoted_line *context; /* the lines before it, itself, and the lines after */
    size_t context_count, lines_after;
    char *unit; /* the file that was being compiled, or NULL */
    uint64_t group;
    bool group_finished;
    bool doubtful;  /* it may be the words of whoever posted the log, or of a job that was being ended */
    unsigned count; /* of the lines that say the same */

    bool after_nvcc;      /* the latest command or step before it was nvcc's */
    bool superseded;      /* by a better line of the same job or message */
    bool confirmed;       /* a tool has said that its job failed */
    char *target;         /* of that job, or NULL */
    char *folder;         /* where make ran it, or NULL */
    struct error *before; /* the error just above it, with no step between, or NULL */
    unsigned references;  /* besides the first */
};

/* `text` is the line's whole text, of which the history keeps only the start. */
struct error *error_new(const struct line_history *history, const struct past_line *past, const char *text,
                        struct tb_role role);
/* A tool's notice, for a job that failed without an error. Its severity is none. */
struct error *error_from_notice(uint64_t line, const char *text);
/* Makes `before` the error above this one. Only the nearest few are kept. */
void error_follow(struct error *error, struct error *before);
/* Whether it is of a program that was compiled only to see if it could be. */
bool error_is_probe(const struct error *error);
/* Takes a line that follows the error. */
void error_continue(struct error *error, const struct tb_line *line, const struct past_line *past);
void error_add_message(struct error *error, const char *key);
enum tb_severity severity_of(const struct error *error); /* none for NULL */
/* Whether it is a compiler's error or a root, and so certainly no wrapper's word on another's failure. */
bool is_first_hand(struct tb_role role);
/* Whether it is an exception of the sort that a script raises because a tool has failed. */
bool error_may_wrap(const struct error *error);
/* Whether the build went on after it, so that later and weaker evidence about this target outweighs it. */
bool error_is_stale(const struct error *error, const char *target, uint64_t work);
/* Whether two lines say the same, wherever they say it, and unless `strictly`, of whichever names. */
bool says_the_same(const char *a, const char *b, bool strictly);
/* Adds a reference, which error_free() takes away again. Both accept NULL. */
struct error *error_keep(struct error *error);
void error_free(struct error *error);

#endif
