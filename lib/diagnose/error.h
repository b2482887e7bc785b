/* error.h: a line that may be the cause, with the lines around it. */
#ifndef TBUILD_DIAGNOSE_ERROR_H
#define TBUILD_DIAGNOSE_ERROR_H

#include "line_history.h"

/* How much a build has got done, in points. It tells an error that was tolerated from one that stopped the build. */
enum { WORK_STATUS = 1, WORK_STEP = 20, WORK_SUCCESS = 1 << 24 };

enum origin { ORIGIN_LINE, ORIGIN_CMAKE, ORIGIN_EXCEPTION };

struct error {
    uint64_t line, work;
    uint64_t last_line; /* of its job's errors */
    enum role role;
    enum origin origin;
    char *text;
    unsigned indent;
    struct tb_buf message;          /* its key, and the rest of a message that runs over several lines */
    struct tb_buf preamble;         /* what led up to it in the same message, or in the same chain of exceptions */
    struct tb_quoted_line *context; /* the lines before it, itself, and the lines after */
    size_t context_count, lines_after;
    char *unit;       /* the file that was being compiled, or NULL */
    uint64_t group;   /* shared by the errors of one run of one tool */
    bool group_ended; /* that tool has said its last word */
    bool doubtful;    /* it may be the words of a poster, or of a job that was being ended */
    unsigned count;   /* of the lines that say the same */
};

/* Makes a clue of a recent line. `text` is its whole text, of which `recent` keeps only the start. */
struct error *error_new(const struct line_history *history, const struct past_line *past, const char *text,
                        enum role role);
/* Takes a line that follows the clue. */
void error_continue(struct error *error, const struct tb_line *line, const struct past_line *past);
void error_add_message(struct error *error, const char *key);
/* How good a cause it is: ROLE_SPEECH, ROLE_HINT, ROLE_LIKELY, ROLE_ERROR or ROLE_ROOT. ROLE_NONE for NULL. */
enum role error_rank(const struct error *error);
enum role role_rank(enum role role);
bool role_is_fallout(enum role role);
/* Whether it is an exception of the sort that a script raises because a tool has failed. */
bool error_may_wrap(const struct error *error);
/* Whether two lines say the same, wherever they say it, and unless `strictly`, of whichever names. */
bool says_the_same(const char *a, const char *b, bool strictly);
void error_free(struct error *error);

/* The file that was being compiled when the latest line was printed, or NULL. */
char *unit_of_latest(const struct line_history *history);

#endif
