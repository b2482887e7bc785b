/* Sends each line to whatever its shape or its role concerns. */
#include "state.h"

#include <stdlib.h>

void diagnoser_signal(struct tb_diagnoser *diagnoser, enum tb_log_event_kind kind, const char *text, const char *target,
                      const char *cause)
{
    struct tb_log_event sign = {kind, recent_at(&diagnoser->recent, 0)->number, text, target && *target ? target : NULL,
                                cause};

    if (diagnoser->on_event)
        diagnoser->on_event(diagnoser->data, &sign);
}

bool diagnoser_expects_death(const struct tb_diagnoser *diagnoser, enum role death)
{
    /* tbuild can learn of a failure before make prints it, so the first death may be the failure itself. */
    bool failure_known = !cascade_recovered(&diagnoser->cascade, diagnoser->work) ||
                         clue_rank(suspects_latest(&diagnoser->suspects)) == ROLE_ERROR;

    return (diagnoser->signalling && (death == ROLE_STOPPED || failure_known)) ||
           cascade_is_doomed(&diagnoser->cascade, death, diagnoser->work);
}

struct clue *diagnoser_suspect(struct tb_diagnoser *diagnoser, const struct line *line, enum role role,
                               enum origin origin)
{
    const struct clue *latest = suspects_latest(&diagnoser->suspects);
    bool death = role == ROLE_KILLED || role == ROLE_STOPPED;

    if (death && diagnoser_expects_death(diagnoser, role))
        return NULL;
    if (role == ROLE_COMPILER && latest && (latest->origin == ORIGIN_EXCEPTION || latest->role == ROLE_KILLED))
        suspects_end_burst(&diagnoser->suspects, true);
    return suspects_offer(&diagnoser->suspects, &diagnoser->recent, line->text, role, origin, diagnoser->work);
}

void diagnoser_judge(struct tb_diagnoser *diagnoser, const struct line *line, enum role role)
{
    if (role_rank(role) != ROLE_NONE)
        diagnoser_suspect(diagnoser, line, role, ORIGIN_LINE);

    if (role == ROLE_COMPILER) {
        diagnoser_signal(diagnoser, TB_LOG_ERROR, line->text, NULL, NULL);
    } else if (role == ROLE_SUCCESS && !diagnoser->job.line) {
        diagnoser->work += WORK_SUCCESS;
        suspects_end_burst(&diagnoser->suspects, false);
    } else if (role == ROLE_TRAILER && suspects_latest(&diagnoser->suspects)) {
        suspects_end_burst(&diagnoser->suspects, true);
    } else if (role_is_fallout(role) && !diagnoser->configuring) {
        verdict_of_wrapper(diagnoser, role == ROLE_TRAILER ? ROLE_FALLOUT : role);
    }
}

static void note_work(struct tb_diagnoser *diagnoser, const struct shape *shape)
{
    bool step = shape->kind != SHAPE_STATUS;

    if (shape->progress.percent >= 0 && !diagnoser->job.line)
        diagnoser->progress = shape->progress;
    if (diagnoser->configuring && !step)
        return;
    diagnoser->configuring = false;
    diagnoser->work += step ? WORK_STEP : WORK_STATUS;
    suspects_end_burst(&diagnoser->suspects, false);
}

static void follow_shape(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape)
{
    switch (shape->kind) {
    case SHAPE_NINJA_STEP:
        ninja_follow(diagnoser, line, shape);
        /* fall through */
    case SHAPE_STATUS:
    case SHAPE_STEP:
        note_work(diagnoser, shape);
        break;
    case SHAPE_NINJA_FAILED:
    case SHAPE_NINJA_STOPPED:
        ninja_follow(diagnoser, line, shape);
        break;
    case SHAPE_CMAKE_GAVE_UP:
        verdict_of_cmake(diagnoser);
        break;
    case SHAPE_CMAKE_ERROR:
    case SHAPE_CMAKE_WARNING:
    case SHAPE_TRACEBACK:
    case SHAPE_CHAINED:
        message_begin(diagnoser, line, shape->kind);
        break;
    default:
        make_follow(diagnoser, line, shape);
    }
}

static void add_to_context(struct tb_diagnoser *diagnoser, const struct line *line, const struct past_line *past)
{
    struct suspects *suspects = &diagnoser->suspects;

    if (past->shape != SHAPE_TEXT && diagnoser->message.kind != MESSAGE_CMAKE_ERROR)
        suspects->listening = NULL;
    if (suspects->listening && !is_boundary(past->shape))
        clue_continue(suspects->listening, line, past);
}

/* Adds the line to the recent ones, with its role. What is only quoted has none, whatever words it holds. */
static struct past_line *take_in(struct tb_diagnoser *diagnoser, const struct line *line, struct shape *shape)
{
    /* The line after FAILED: is the command, unless a paste has left that out. */
    bool command = diagnoser->job.awaits_command && (shape->kind == SHAPE_TEXT || shape->kind == SHAPE_STEP) &&
                   !looks_like_a_message(line->key);
    bool quoted = command || message_is_warning(&diagnoser->message, line);
    bool judged = shape->kind == SHAPE_TEXT || shape->kind == SHAPE_MAKE_FAILED || shape->kind == SHAPE_NINJA_FAILED ||
                  shape->kind == SHAPE_CMAKE_ERROR;
    enum role role = shape->harmless     ? ROLE_NOISE
                     : judged && !quoted ? matcher_judge(diagnoser->matcher, line)
                                         : ROLE_NONE;

    if (shape->kind == SHAPE_STATUS)
        matcher_skim(diagnoser->matcher, line);

    /* Bazel too says "FAILED:". */
    if (command || (shape->kind == SHAPE_NINJA_FAILED && role_is_fallout(role)))
        shape->kind = SHAPE_TEXT;
    diagnoser->job.awaits_command = false;

    struct past_line *past = recent_add(&diagnoser->recent, line, shape->kind);
    past->role = role;
    past->quoted = quoted;
    past->dying = diagnoser->signalling;
    return past;
}

static void read_line(void *data, const struct line *line)
{
    struct tb_diagnoser *diagnoser = data;
    struct shape shape;

    shape_read(line->key, &shape);
    if (shape.kind == SHAPE_BLANK) {
        message_continue(diagnoser, line, shape.kind);
        return;
    }
    struct past_line *past = take_in(diagnoser, line, &shape);
    add_to_context(diagnoser, line, past);
    if (message_continue(diagnoser, line, shape.kind))
        past->quoted = true;
    else if (shape.kind == SHAPE_TEXT)
        diagnoser_judge(diagnoser, line, past->role);
    else
        follow_shape(diagnoser, line, &shape);
}

struct tb_diagnoser *tb_diagnoser_new(const struct tb_rules *rules,
                                      void (*on_event)(void *, const struct tb_log_event *), void *data)
{
    struct tb_diagnoser *diagnoser = tb_alloc(sizeof *diagnoser);

    diagnoser->rules = rules;
    diagnoser->on_event = on_event;
    diagnoser->data = data;
    diagnoser->decoder.on_line = read_line;
    diagnoser->decoder.data = diagnoser;
    diagnoser->matcher = matcher_new(rules);
    diagnoser->progress.percent = -1;
    return diagnoser;
}

void tb_diagnoser_skip_lines(struct tb_diagnoser *diagnoser, uint64_t lines)
{
    diagnoser->decoder.newlines += lines;
}

void tb_diagnoser_feed(struct tb_diagnoser *diagnoser, const char *bytes, size_t length)
{
    decoder_feed(&diagnoser->decoder, bytes, length);
}

void tb_diagnoser_set_signalling(struct tb_diagnoser *diagnoser, bool signalling)
{
    diagnoser->signalling = signalling;
    diagnoser->signalled |= signalling;
}

struct tb_progress tb_diagnoser_progress(const struct tb_diagnoser *diagnoser)
{
    return diagnoser->progress;
}

void tb_diagnoser_finish(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context,
                         struct tb_diagnosis *ret)
{
    static const struct tb_diagnose_context nothing_known;

    context = context ? context : &nothing_known;
    diagnoser->on_event = NULL; /* a last line without its newline comes too late to act on */
    decoder_finish(&diagnoser->decoder);
    verdict_of_exit(diagnoser, context);
    diagnoser_conclude(diagnoser, context, ret);
}

void tb_diagnoser_free(struct tb_diagnoser *diagnoser)
{
    if (!diagnoser)
        return;
    suspects_clear(&diagnoser->suspects, UINT64_MAX);
    cascade_done(&diagnoser->cascade);
    matcher_free(diagnoser->matcher);
    free(diagnoser);
}
