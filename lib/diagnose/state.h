/* state.h: the state of one diagnosis, and the files that work on it. */
#ifndef TBUILD_DIAGNOSE_STATE_H
#define TBUILD_DIAGNOSE_STATE_H

#include "errors.h"
#include "propagate.h"

/* A message of several lines: CMake's, or a Python traceback. */
struct message {
    enum { MESSAGE_NONE, MESSAGE_CMAKE_ERROR, MESSAGE_CMAKE_WARNING, MESSAGE_TRACEBACK } kind;
    struct tb_message extent;
    bool chained;        /* this traceback follows from the one before */
    struct error *error; /* one of the suspects, or NULL */
};

/* The output of a job that ninja says has failed. */
struct ninja_job {
    uint64_t line;      /* of FAILED:, or 0 outside such output */
    uint64_t step_line; /* of ninja's latest step */
    char target[TB_TARGET_MAX];
    struct tb_progress progress;
    bool awaits_command;
    bool nested;       /* it runs a ninja of its own */
    bool inner_failed; /* and `target` is that ninja's */
};

struct tb_diagnoser {
    const struct tb_rules *rules;
    void (*on_event)(void *, const struct tb_log_event *);
    void *data;
    struct tb_decoder decoder;
    struct tb_matcher *matcher;
    struct line_history history;
    struct errors errors;
    struct failed_tools tools;
    struct message message;
    struct ninja_job job;
    struct tb_progress progress;
    uint64_t work;
    uint64_t notice_line; /* no job's last words lie before it */
    bool configuring;     /* CMake has reported an error, and goes on to the end before it gives up */
    bool signalling, signalled, interrupted;
};

void emit_event(struct tb_diagnoser *diagnoser, enum tb_log_event_kind kind, const char *text, const char *target,
                const char *cause);
/* Whether jobs are being ended because of an earlier failure, so that such a death is none of its own. */
bool death_is_expected(const struct tb_diagnoser *diagnoser, enum role death);
/* Makes a suspect of the latest line, unless it tells of a death that is expected. */
struct error *record_error(struct tb_diagnoser *diagnoser, const struct tb_line *line, enum role role,
                           enum origin origin);
/* Acts on what the rules made of the latest line. */
void follow_role(struct tb_diagnoser *diagnoser, const struct tb_line *line, enum role role);

/* follow_message.c. Each takes the latest line. */
void message_begin(struct tb_diagnoser *diagnoser, const struct tb_line *line);
bool message_is_warning(const struct message *message, const struct tb_line *line);
/* Returns false, having ended the message, when the line is no part of one. */
bool message_continue(struct tb_diagnoser *diagnoser, const struct tb_line *line);

/* attribute.c */
struct failure_notice notice_new(const struct tb_diagnoser *diagnoser, enum tool_kind kind); /* at the latest line */
/* Returns the text of the job's own error, or NULL. */
char *attribute(struct tb_diagnoser *diagnoser, const struct failure_notice *notice);
void attribute_to_cmake(struct tb_diagnoser *diagnoser);
void attribute_to_wrapper(struct tb_diagnoser *diagnoser, enum role role);
void attribute_to_exit(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context);

/* follow_make.c and follow_ninja.c */
void follow_make(struct tb_diagnoser *diagnoser, const struct tb_line *line);
void follow_ninja(struct tb_diagnoser *diagnoser, const struct tb_line *line);
void ninja_end_job(struct tb_diagnoser *diagnoser);

/* select.c */
void select_cause(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context, struct tb_diagnosis *ret);

#endif
