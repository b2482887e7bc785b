/* supervise.h: runs a build, and owns the life of its processes (docs/architecture.md). */
#ifndef TBUILD_SUPERVISE_H
#define TBUILD_SUPERVISE_H

#include "tbuild/diagnose.h"
#include "tbuild/governor.h"

/* As in timeout(1) and env(1). */
enum { EXIT_TIMEOUT = 124, EXIT_TBUILD = 125, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

/* The console: the log, standard output and standard error. No call but tb_console_close waits for a reader. */

struct tb_console;

/* `log_fd` may be -1. With `echo`, the build's output also goes to standard output. */
struct tb_console *tb_console_open(int log_fd, bool echo);
void tb_console_output(struct tb_console *console, const char *bytes, size_t length);
/* tbuild's own lines, for standard error. They come after the output so far. */
void tb_console_say(struct tb_console *console, const char *lines);
/* Keeps a line below all that scrolls on a terminal. NULL takes it away, if possible before the call returns. */
void tb_console_pin(struct tb_console *console, const char *line);
int tb_console_log_fd(const struct tb_console *console);
int tb_console_log_error(const struct tb_console *console); /* why the log ends early, as a negative errno; or 0 */
/* Waits for as long as the readers keep reading. One that has stalled gets the rest from a process left behind. */
void tb_console_close(struct tb_console *console);

/* Signal dispositions, the signal mask and the limit on descriptors, as tbuild found them. */

void tb_inherited_save(void);    /* it then unblocks all signals, and raises that limit */
void tb_inherited_restore(void); /* in a child, before exec */

/* The supervisor */

enum tb_stop_mode { TB_STOP_CONFIRMED, TB_STOP_EAGER, TB_STOP_NEVER };

struct tb_status {
    struct tb_progress progress;
    struct tb_governor_state jobs;
    uint64_t elapsed_ms, memory_kib;
    int64_t left_ms;   /* -1 while unknown */
    bool has_terminal; /* false in the background, and while the build is prompting */
};

enum tb_event_level {
    TB_EVENT_ROUTINE, /* a job held back or evicted: there may be one for every job */
    TB_EVENT_NOTABLE,
};

/* What it points to must outlive the supervisor. */
struct tb_supervision {
    enum tb_stop_mode stop;
    uint64_t memory_kib, timeout_ms, hang_timeout_ms; /* 0: no limit */
    bool use_gate;
    bool may_restart; /* whether ending the build is a remedy for too many jobs that the gate cannot reach */
    const char *state_folder, *tree;
    const char *aside_folder; /* for targets that ended jobs leave half made; may be NULL */
    const struct tb_rules *rules;
    struct tb_console *console;
    void (*on_event)(void *data, enum tb_event_level level, const char *text);
    void (*on_status)(void *data, const struct tb_status *status); /* once a second */
    void *data;
};

struct tb_supervisor;

/* From here to tb_supervisor_free, it handles SIGINT, SIGTERM, SIGQUIT and SIGTSTP. */
int tb_supervisor_new(const struct tb_supervision *settings, struct tb_supervisor **ret);
/* Runs the command to its end. Returns the diagnosis, with `outcome`, `exit_status` and any `stop_reason`. The time
 * limit, the log and the figures run on from one call to the next. */
json_t *tb_supervisor_run(struct tb_supervisor *supervisor, char *const *command, const struct tb_strv *vars,
                          const json_t *facts);
/* Whether a signal has asked for the run to end, also one that came too late to change an attempt's outcome. */
bool tb_supervisor_is_cancelled(struct tb_supervisor *supervisor);
/* Sets a report's `memory`, `heaviest`, `slowest`, `timeline` and `notes`. */
void tb_supervisor_describe(const struct tb_supervisor *supervisor, json_t *report);
void tb_supervisor_free(struct tb_supervisor *supervisor);

#endif
