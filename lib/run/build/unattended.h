/* unattended.h: what a run does for those who are not watching it. */
#ifndef TBUILD_RUN_UNATTENDED_H
#define TBUILD_RUN_UNATTENDED_H

#include "tbuild/record.h"
#include "tbuild/run.h"
#include "tbuild/service.h"

#define STOP_KIND_REQUIREMENT "requirement-failed"

struct unattended {
    const struct tb_options *options;
    struct tb_record *record; /* may be NULL */
    const char *run_id;
    bool is_service; /* then it echoes neither the build's output nor its events */
    struct tb_notifier *notifier;
    struct tb_queue_place place;
    unsigned ticks;
};

/* logind grants that to root, so it may have to come before the run begins. */
void unattended_inhibit_sleep(void);
/* Takes the manager's variables out of the environment, and feeds its watchdog whenever tbuild waits. */
void unattended_begin(struct unattended *unattended, const struct tb_options *options, struct tb_record *record,
                      const struct tb_run_result *result);
/* Joins the queue, and tells the manager that the run is under way. */
void unattended_announce(struct unattended *unattended, const char *log);
void unattended_show_wait(struct unattended *unattended, const char *line);
/* Under --queue, which is a service's default, blocks until earlier builds are done. False if it is cancelled first, or
 * if its time runs out, which the result then says. */
bool unattended_await_turn(struct unattended *unattended, struct tb_run_result *result);
/* The preflight has let the build through. */
void unattended_accepted(struct unattended *unattended, const struct tb_run_result *result);
/* To be called about once a second. Never blocks. */
void unattended_tick(struct unattended *unattended, const char *status_line);
void unattended_event(struct unattended *unattended, const char *text);
/* Comes before the report is written: if a shutdown is what cancelled the run, it says so there. */
void unattended_explain_cancel(struct tb_run_result *result);
/* Announces the result, and runs --on-finish. If that fails, it returns false and the result says so. The path may be
 * NULL. */
bool unattended_finish(struct unattended *unattended, struct tb_run_result *result, const char *report_path);

#endif
