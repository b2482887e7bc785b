/* supervisor.h: the state that the parts of the loop share. */
#ifndef TBUILD_SUPERVISE_SUPERVISOR_H
#define TBUILD_SUPERVISE_SUPERVISOR_H

#include "exit_status.h"
#include "kill/kill_tree.h"
#include "memory/gate_server.h"
#include "memory/stats.h"
#include "monitor/eta.h"
#include "process/reaper.h"
#include "process/terminal.h"
#include "stop/find_tool.h"
#include "tbuild/record.h"
#include "tbuild/supervise.h"

/* RUNNING -> LINGERING -> OVER       the command succeeded
 * RUNNING -> LINGERING -> ENDING     it failed, and may have left processes behind
 * RUNNING ->              ENDING     tbuild stops it
 * ENDING  -> OVER */
enum tb_phase { TB_RUNNING, TB_LINGERING, TB_ENDING, TB_OVER };

/* One run of the command. */
struct tb_attempt {
    enum tb_phase phase;
    uint64_t exited_ms;
    struct tb_kill_tree kill;
    struct tb_fate fate;
    char *stop_text; /* for the report's stop_reason */
    struct tb_strv advice;

    struct tb_reaper reaper;
    uv_poll_t output_poll, news_poll;
    bool output_closed;
    struct tb_scanner *scanner;
    const struct tb_tree *tree; /* the scanner's */
    struct tb_terminal terminal;
    struct tb_diagnoser *diagnoser;
    uint64_t active_ms; /* when it last wrote output or asked for a job */

    /* jobs.c */
    struct job *jobs;
    uint64_t sample_due_ms, build_kib;
    /* doom.c */
    struct doom *dooms;
    struct tb_gated_tools gated_tools;
    /* suspicion.c */
    struct suspicion *suspicions;
    /* vigil.c */
    uint64_t vigil_due_ms, progress_ms, fingerprint;
    struct tb_pace pace;
};

enum tb_ungoverned {
    TB_UNGOVERNED_OVERSIZE,
    TB_UNGOVERNED_OVER_LIMIT,
    TB_UNGOVERNED_COMPILER,
    TB_UNGOVERNED_SCCACHE,
    TB_UNGOVERNED_PAUSE,
    TB_UNGOVERNED_KINDS,
};

struct tb_supervisor {
    struct tb_supervision settings;
    uv_loop_t loop;
    uv_timer_t timer;
    uint64_t timer_due_ms;
    uv_signal_t signals[4];
    uint64_t began_ms, suspended_ms;
    bool cancelled; /* for the whole run */

    char *gate; /* NULL: there is none, and no server */
    struct tb_gate_server server;
    struct tb_memory_reader *memory;
    struct tb_governor *governor;
    struct tb_job_history *sizes;
    struct tb_unfinished *unfinished;
    struct tb_stats stats;
    struct tb_work work;
    struct tb_disk_trend disks[2];
    bool noted[TB_UNGOVERNED_KINDS];
    uint64_t log_lines;
    struct tb_strv notes;

    struct tb_attempt attempt;
};

/* supervisor.c */
uint64_t tb_now(struct tb_supervisor *supervisor); /* since the start, less any time suspended */
void tb_wake_at(struct tb_supervisor *supervisor, uint64_t due_ms);
void tb_tell(struct tb_supervisor *supervisor, enum tb_event_level level, const char *format, ...) TB_PRINTF(3);
void tb_note(struct tb_supervisor *supervisor, const char *format, ...) TB_PRINTF(2); /* tells, and keeps it */

/* attempt.c */
void tb_attempt_step(struct tb_supervisor *supervisor);
/* Ends the whole build, unless that has begun. It takes `text`, which may be NULL. Returns whether this was why. */
bool tb_attempt_stop(struct tb_supervisor *supervisor, enum tb_reason reason, char *text);
/* Sees to the targets that it has left, notes what was done, and empties it. */
void tb_attempt_finish_kill(struct tb_supervisor *supervisor, struct tb_kill_tree *kill);

/* output.c */
void tb_output_on_readable(uv_poll_t *poll, int status, int events);
void tb_output_drain(struct tb_supervisor *supervisor); /* reads what has been written so far */

/* control.c */
void tb_control_on_signal(struct tb_supervisor *supervisor, int signal);
void tb_control_offer_terminal(struct tb_supervisor *supervisor);

/* conclusion.c */
json_t *tb_conclude(struct tb_attempt *attempt, const char *program, struct tb_diagnose_context *context);

/* jobs.c */
void tb_jobs_on_call(struct tb_supervisor *supervisor, struct tb_client *client, const struct tb_gate_message *message);
void tb_jobs_step(struct tb_supervisor *supervisor);
void tb_jobs_done(struct tb_supervisor *supervisor);

/* orders.c */
void tb_orders_obey(void *data, struct tb_job *governed, enum tb_order order);

/* doom.c: build tools that are certain to fail */
void tb_doom_on_call(struct tb_supervisor *supervisor, struct tb_client *client, const struct tb_gate_message *message);
/* Dooms the tool at this index of the tree, which has no gate to speak for it. */
void tb_doom_ungated(struct tb_supervisor *supervisor, size_t at);
bool tb_doom_step(struct tb_supervisor *supervisor); /* returns whether jobs are being ended */
/* Whether jobs are being ended, or their tool has yet to exit. */
bool tb_doom_is_under_way(const struct tb_attempt *attempt);
void tb_doom_done(struct tb_supervisor *supervisor);

/* suspicion.c: signs of failure in the output */
void tb_suspicion_on_sign(void *data, const struct tb_log_event *sign);
void tb_suspicion_step(struct tb_supervisor *supervisor);
void tb_suspicion_done(struct tb_supervisor *supervisor);

/* vigil.c */
void tb_vigil_step(struct tb_supervisor *supervisor);

#endif
