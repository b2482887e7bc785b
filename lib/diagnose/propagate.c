#include "propagate.h"
#include "source_location.h"

#include <string.h>

static struct reporter *last_of(const struct cascade *cascade)
{
    return cascade->count > 0 ? (struct reporter *)&cascade->reporters[cascade->count - 1] : NULL;
}

/* Takes a reporter out of the list, and hands it over. */
static struct reporter extract(struct cascade *cascade, struct reporter *reporter)
{
    struct reporter taken = *reporter;

    memmove(reporter, reporter + 1, (last_of(cascade) - reporter) * sizeof *reporter);
    cascade->count--;
    return taken;
}

static void drop(struct cascade *cascade, struct reporter *reporter)
{
    struct reporter dropped = extract(cascade, reporter);

    reporter_done(&dropped);
}

static struct reporter *push(struct cascade *cascade, const struct reporter *reporter)
{
    /* The oldest gives way, unless it is the outer tool that still waits. */
    if (cascade->count == REPORTERS_MAX)
        drop(cascade, &cascade->reporters[cascade->reporters[0].waiting ? 1 : 0]);
    cascade->reporters[cascade->count++] = *reporter;
    return last_of(cascade);
}

struct reporter *cascade_find(struct cascade *cascade, enum tool tool, int level, uint64_t after)
{
    for (size_t i = cascade->count; i-- > 0 && cascade->reporters[i].line > after;)
        if (cascade->reporters[i].tool == tool && cascade->reporters[i].level == level)
            return &cascade->reporters[i];
    return NULL;
}

/* A tool inside a ninja job knows nothing of what came before that job. */
static uint64_t horizon_of(const struct verdict *verdict)
{
    return verdict->tool == TOOL_NINJA ? 0 : verdict->job_line;
}

/* The reporter that this verdict comes from, if it has spoken before. */
static struct reporter *find_speaker(struct cascade *cascade, const struct verdict *verdict)
{
    struct reporter *same = cascade_find(cascade, verdict->tool, verdict->level, horizon_of(verdict));

    return same && reporter_is_unfinished(same) && !verdict->restarted && !reporter_is_left_behind(same, verdict->work)
               ? same
               : NULL;
}

/* The reporter whose failure this verdict may be passing on. */
static struct reporter *find_child(struct cascade *cascade, const struct verdict *verdict, bool has_clue)
{
    const struct reporter *speaker = find_speaker(cascade, verdict);
    bool past_speaker = false;

    for (size_t i = cascade->count; i-- > 0 && cascade->reporters[i].line > verdict->job_line;) {
        struct reporter *reporter = &cascade->reporters[i];
        bool below = verdict->tool != TOOL_MAKE || reporter->tool != TOOL_MAKE || reporter->level > verdict->level ||
                     reporter->wrapped != ROLE_NONE || (!has_clue && !reporter_is_unfinished(reporter));

        if (reporter == speaker)
            past_speaker = true;
        else if (below && (!past_speaker || reporter_is_unfinished(reporter)))
            return reporter;
    }
    return NULL;
}

/* Whether it may say no more than that something has failed. */
static bool only_complains(const struct clue *clue)
{
    return clue_rank(clue) < ROLE_ERROR && strcasestr(clue->text, "fail");
}

static bool passes_on_sub_make(const struct reporter *child, const struct verdict *verdict, const struct clue *clue)
{
    if (verdict->status == MAKE_FAILURE_STATUS)
        return clue_rank(clue) < ROLE_ERROR || reporter_is_unfinished(child) ||
               !reporter_is_left_behind(child, verdict->work);
    /* "$(MAKE) || exit 1" adds at most a word of complaint. */
    return !clue || only_complains(clue) || (child->generated && clue_rank(clue) < ROLE_ERROR);
}

static bool passes_on(const struct reporter *child, const struct verdict *verdict, const struct clue *clue)
{
    bool left_behind = reporter_is_left_behind(child, verdict->work);

    if (child->wrapped == ROLE_FINAL && reporter_has_cause(child))
        return true;
    if (clue && clue->unit && target_is_made_from(verdict->target, clue->unit))
        return false;
    if (verdict->tool == TOOL_MAKE && child->tool == TOOL_MAKE && child->level > verdict->level)
        return passes_on_sub_make(child, verdict, clue);
    if (!clue)
        return !left_behind || verdict->tool != TOOL_MAKE || child->tool == TOOL_WRAPPER;
    if (!reporter_has_cause(child) && child->tool == TOOL_WRAPPER)
        return false;
    if (!reporter_has_cause(child))
        return (clue->role == ROLE_SPEECH || only_complains(clue)) && !left_behind;
    bool status_fits = verdict->status <= MAKE_FAILURE_STATUS || child->wrapped != ROLE_NONE;
    return (clue_rank(clue) < ROLE_ERROR || clue_may_wrap(clue)) && !left_behind && status_fits;
}

/* Whether the last failure stands whatever comes next: a wrapper has closed its case, or this is a replay of it or a
 * probe. */
static bool is_settled(const struct reporter *last, const struct verdict *verdict, const struct failure *failure)
{
    if (!last || !reporter_has_cause(last) || last->line <= horizon_of(verdict))
        return false;
    return (last->wrapped >= ROLE_VERDICT && !reporter_is_left_behind(last, verdict->work)) ||
           target_is_probe(verdict->target) || failure_repeats(&last->failures[0], failure);
}

static void note_word(struct reporter *reporter, const struct verdict *verdict)
{
    reporter->wrapped = TB_MAX(reporter->wrapped, verdict->role);
    reporter->line = verdict->line;
    reporter->work = verdict->work;
}

static void add_own_failure(struct cascade *cascade, struct reporter *reporter, const struct verdict *verdict,
                            struct clue *clue)
{
    struct failure failure = {clue, *verdict->target ? tb_strdup(verdict->target) : NULL, verdict->progress};
    struct reporter *last = last_of(cascade);

    if (is_settled(last, verdict, &failure)) {
        reporter->wrapped = last->wrapped;
        reporter_adopt(reporter, extract(cascade, last), "");
    }
    reporter_add(reporter, failure);
}

bool cascade_add(struct cascade *cascade, const struct verdict *verdict, struct clue *clue)
{
    struct reporter *child = find_child(cascade, verdict, clue != NULL);
    bool passed_on = child && passes_on(child, verdict, clue);

    if (passed_on && verdict->tool == TOOL_WRAPPER) {
        note_word(child, verdict);
        return false;
    }
    struct reporter taken = passed_on ? extract(cascade, child) : (struct reporter){0};
    struct reporter *speaker = find_speaker(cascade, verdict);
    struct reporter reporter = speaker ? extract(cascade, speaker) : (struct reporter){verdict->tool, verdict->level};

    if (passed_on)
        reporter_adopt(&reporter, taken, verdict->target);
    else
        add_own_failure(cascade, &reporter, verdict, clue);
    reporter.generated = verdict->generated;
    reporter.waiting |= verdict->tool == TOOL_NINJA || verdict->tool == TOOL_CMAKE;
    note_word(&reporter, verdict);
    push(cascade, &reporter);
    return !passed_on;
}

struct reporter *cascade_gather(struct cascade *cascade, struct reporter *make, uint64_t after)
{
    struct reporter whole = extract(cascade, make);

    while ((make = cascade_find(cascade, TOOL_MAKE, whole.level, after)) && make->wrapped == ROLE_NONE)
        reporter_adopt(&whole, extract(cascade, make), "");
    return push(cascade, &whole);
}

void cascade_ignore(struct cascade *cascade, int level, uint64_t work)
{
    struct reporter *last = last_of(cascade);
    bool below = last && (last->tool != TOOL_MAKE || last->level > level);

    if (below && last->wrapped != ROLE_FINAL && !(last->tool == TOOL_NINJA && last->waiting) &&
        (last->tool == TOOL_MAKE ? !last->generated : !reporter_is_left_behind(last, work)))
        drop(cascade, last);
}

bool cascade_is_doomed(const struct cascade *cascade, enum role death, uint64_t work)
{
    for (const struct reporter *at = cascade->reporters; at < cascade->reporters + cascade->count; at++) {
        /* A make that waits gives no sign when it exits, so a job that was killed much later may be another's. */
        bool may_have_exited = at->tool == TOOL_MAKE && !at->generated && work - at->work >= WORK_STEP;

        if (reporter_is_unfinished(at) && !reporter_is_left_behind(at, work) &&
            (death != ROLE_KILLED || !may_have_exited))
            return true;
    }
    return false;
}

bool cascade_recovered(const struct cascade *cascade, uint64_t work)
{
    return cascade->count == 0 || reporter_is_left_behind(last_of(cascade), work);
}

bool cascade_lacks_cause(const struct cascade *cascade, uint64_t work)
{
    return !cascade_recovered(cascade, work) && !reporter_has_cause(last_of(cascade));
}

const struct reporter *cascade_conclude(struct cascade *cascade)
{
    if (cascade->count == 0)
        return NULL;

    /* In a log that was cut short, some failures were still on their way up. */
    struct reporter last = extract(cascade, last_of(cascade));
    for (size_t i = cascade->count; i-- > 0;) {
        struct reporter *earlier = &cascade->reporters[i];
        bool above = earlier->tool == TOOL_NINJA || (last.tool == TOOL_MAKE && earlier->level < last.level);

        if (reporter_is_unfinished(earlier) && (above || earlier->generated) &&
            !reporter_is_left_behind(earlier, last.work))
            reporter_adopt(&last, extract(cascade, earlier), "");
    }
    return push(cascade, &last);
}

void cascade_done(struct cascade *cascade)
{
    while (cascade->count > 0)
        drop(cascade, last_of(cascade));
}
