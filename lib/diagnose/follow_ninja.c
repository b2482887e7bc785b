/* What ninja's messages mean for the build. Its notice comes first, and the failed job's output after it. */
#include "state.h"

#include <string.h>

void ninja_end_job(struct tb_diagnoser *diagnoser)
{
    struct ninja_job *job = &diagnoser->job;

    if (!job->line)
        return;
    struct failure_notice notice = notice_new(diagnoser, TOOL_NINJA);
    notice.target = job->target;
    notice.progress = job->progress;
    attribute(diagnoser, &notice, NULL);
    job->line = 0;
}

static void job_failed(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct ninja_job *job = &diagnoser->job;

    /* The first failure of a ninja inside the job takes that job's place. */
    if (!job->nested || job->inner_failed)
        ninja_end_job(diagnoser);
    if (!job->nested)
        job->progress = diagnoser->progress;
    /* A job that has the console, as CMake's install step does, prints between its step and its notice. */
    errors_clear(&diagnoser->errors, job->step_line > diagnoser->notice_line ? job->step_line : line->number - 1);
    job->inner_failed = job->nested;
    job->line = diagnoser->notice_line = line->number;
    job->awaits_command = true;
    memcpy(job->target, line->target, strlen(line->target) + 1);
    if (latest_line(diagnoser)->role.origin == TB_FROM_SIGKILL)
        record_error(diagnoser, line, (struct tb_role){TB_SEVERITY_LIKELY},
                     FORM_LINE); /* [code=137], unless the job says more */
    emit_event(diagnoser, TB_LOG_NINJA_FAILED, line, NULL);
}

static void stopped(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    bool interrupted = strstr(line->key, "interrupted") != NULL;

    ninja_end_job(diagnoser);
    struct tool_failures *ninja = failed_tools_find(&diagnoser->tools, TOOL_NINJA, 0, 0);
    if (ninja && !diagnoser->job.nested) {
        tool_exits(ninja, diagnoser->work);
    } else if (!ninja && !(interrupted && diagnoser->signalled)) {
        diagnoser->interrupted = interrupted;
        attribute_to_wrapper(diagnoser, TB_CONTROL_FAILED); /* the paste lacks its FAILED: */
    }
    diagnoser->job.nested = false;
    diagnoser->notice_line = line->number;
    emit_event(diagnoser, TB_LOG_NINJA_STOPPED, line, NULL);
}

/* The next step ends a job's output, unless its count starts afresh: then it is that of a ninja inside the job. */
static void stepped(struct tb_diagnoser *diagnoser, struct tb_progress progress)
{
    struct ninja_job *job = &diagnoser->job;
    bool own = progress.total == job->progress.total && progress.done > job->progress.done;

    job->inner_failed &= job->nested;
    job->nested = !own && (job->nested || (progress.done <= 1 && job->progress.total > 0));
    if (!job->nested)
        ninja_end_job(diagnoser);
}

void follow_ninja(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    if (line->kind == TB_LINE_NINJA_STEP)
        diagnoser->job.step_line = line->number;

    if (line->kind == TB_LINE_NINJA_FAILED)
        job_failed(diagnoser, line);
    else if (line->kind == TB_LINE_NINJA_STOPPED)
        stopped(diagnoser, line);
    else if (diagnoser->job.line)
        stepped(diagnoser, line->progress);
}
