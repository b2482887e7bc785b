#include "safe_stop.h"
#include "../kill/make_jobs.h"
#include "tbuild/gate.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

/* Shell that does something else, or fails, when it meets its own half-done work. */
static const char unrepeatable[] = ">>"
                                   "|(^|[^[:alnum:]_])mkdir +[^- ]"
                                   "|(^|[^[:alnum:]_])sed +-i"
                                   "|(test|\\[) +-[defs] [^;&|\n]*\\|\\|"
                                   "|if +(test|\\[) +! +-[defs] ";

static bool has_unrepeatable_idiom(const char *script)
{
    regex_t pattern;

    if (regcomp(&pattern, unrepeatable, REG_EXTENDED | REG_NOSUB) != 0)
        return true;
    bool found = regexec(&pattern, script, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

static unsigned abilities_of_commands(const char *script)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv commands = {0};
    unsigned abilities = 0;

    tb_strv_split(&commands, script, ";&|()\n");
    for (size_t i = 0; i < commands.count; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
        size_t first = 0;

        tb_strv_split(&words, commands.items[i] + strspn(commands.items[i], " \t@+-"), " \t\\");
        while (first < words.count &&
               (tb_is_one_of(words.items[first], "if then else do { !") || tb_is_assignment(words.items[first])))
            first++;
        if (first < words.count)
            abilities |= tb_program_abilities(tb_basename(words.items[first]));
    }
    return abilities;
}

bool tb_job_must_finish(const struct tb_job_facts *job)
{
    /* The usual exception is a folder of sources that has a make of its own. It only needs its old date back. */
    if (job->target.is_folder && (job->target.created || !job->runs_build_tool))
        return true;
    if (job->abilities & TB_COMPILES)
        return false;
    if (job->target_unknown && !job->runs_build_tool)
        return true;
    return ((job->abilities | abilities_of_commands(job->script)) & TB_EDITS_IN_PLACE) ||
           has_unrepeatable_idiom(job->script);
}

/* By the command line, since the kernel cuts a name such as aarch64-linux-gnu-g++ short. */
static unsigned abilities_of_process(pid_t pid)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    tb_process_words(pid, "cmdline", &words);
    return words.count > 0 ? tb_program_abilities(tb_basename(*tb_command_program(words.items))) : 0;
}

static void add_processes(const struct tb_tree *tree, int job, struct tb_job_facts *facts)
{
    for (size_t i = job; i < tree->count; i++) {
        int at = i;

        while (at > job && !tb_is_build_tool(tree->items[at].name))
            at = tree->items[at].parent_index;
        if (at != job)
            facts->runs_build_tool |= at == (int)i && tb_tree_is_below(tree, at, job);
        else if (tb_is_build_tool(tree->items[job].name))
            facts->runs_build_tool = true;
        else
            facts->abilities |= abilities_of_process(tree->items[i].pid);
    }
}

static char *judge_make_job(const struct tb_tree *tree, int make, const struct tb_make_job *job)
{
    struct tb_target target = {job->target, tb_target_since_ms(&tree->items[make]), job->has_prerequisites};
    struct tb_job_facts facts = {.script = job->script, .target = tb_target_examine(&target)};
    int at = tb_tree_find(tree, job->pid);

    if (at >= 0)
        add_processes(tree, at, &facts);
    if (!tb_job_must_finish(&facts))
        return NULL;
    return job->target ? tb_format("the recipe for %s", job->target) : tb_process_command(job->pid);
}

static char *judge_process(const struct tb_tree *tree, int at, bool under_make)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    tb_process_words(tree->items[at].pid, "cmdline", &words);
    struct tb_job_facts facts = {
        .script = words.count > 2 && tb_equal(words.items[1], "-c") ? words.items[2] : "",
        .target_unknown = under_make,
    };
    add_processes(tree, at, &facts);
    bool must_finish = tb_job_must_finish(&facts);
    return must_finish ? tb_process_command(tree->items[at].pid) : NULL;
}

static bool is_listed(const struct tb_make_jobs *jobs, pid_t pid)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].pid == pid)
            return true;
    return false;
}

static char *judge_tool(const struct tb_tree *tree, int tool, uint64_t after_ticks)
{
    bool is_make = tb_program_named(tree->items[tool].name) == TB_PROGRAM_MAKE;
    struct tb_make_jobs jobs = is_make ? tb_make_jobs_read(tree->items[tool].pid) : (struct tb_make_jobs){0};
    char *found = NULL;

    for (size_t i = 0; i < jobs.count && !found; i++)
        found = judge_make_job(tree, tool, &jobs.items[i]);
    for (size_t i = tool + 1; i < tree->count && !found; i++) {
        const struct tb_process *child = &tree->items[i];

        if (child->parent_index == tool && child->start_ticks > after_ticks && !is_listed(&jobs, child->pid))
            found = judge_process(tree, i, is_make);
    }
    tb_make_jobs_done(&jobs);
    return found;
}

char *tb_find_job_that_must_finish(const struct tb_tree *tree, int tool, uint64_t after_ticks)
{
    TB_WITH_BUILD_RIGHTS;
    char *found = judge_tool(tree, tool, after_ticks);
    for (size_t i = tool + 1; i < tree->count && !found; i++)
        if (tb_is_build_tool(tree->items[i].name) && tb_tree_is_below(tree, i, tool))
            found = judge_tool(tree, i, 0);
    return found;
}
