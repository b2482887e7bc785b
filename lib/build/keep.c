/* Gives an installer a temporary directory of its own, and says what a failure has left there. */
#include "kept.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The same packages for the same Python, whatever the options. */
static char *make_key(const struct tb_preflight *preflight)
{
    const struct tb_command *command = &preflight->facts.command;
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_buf_printf(&text, "%d %s", command->installs, command->python ?: command->directory);
    for (char **word = preflight->typed.items + command->start; *word; word++)
        if (**word != '-')
            tb_buf_printf(&text, " %s", *word);
    return tb_format("%016" PRIx64, tb_hash(text.data));
}

/* Where Python would put its temporary files. NULL where a directory in there might change what the build does. */
static char *find_parent(const struct tb_strv *vars)
{
    const char *given = tb_env_get_filled(vars, "TMPDIR")  ?: tb_env_get_filled(vars, "TEMP")
                        ?: tb_env_get_filled(vars, "TMP") ?: "/tmp";
    TB_AUTO_FREE char *parent = *given == '/' ? realpath(given, NULL) : NULL;
    bool is_plain = parent && !strpbrk(parent, ":\n") && parent[1];

    return is_plain && (tb_equal(parent, given) || (strlen(parent) <= TB_LONGEST_TMPDIR && !strpbrk(parent, " \t'\"$")))
               ? tb_strdup(parent)
               : NULL;
}

/* `uv run` would hand the directory on to a program of the user's. */
static bool takes_directory(const struct tb_preflight *preflight)
{
    const struct tb_command *command = &preflight->facts.command;

    return command->entry == TB_ENTRY_PIP && command->fetches_source && command->installer != TB_BY_OTHER &&
           !command->editable && !command->sudo && !(command->syncs && tb_strv_has(&preflight->typed, "run")) &&
           !preflight->options->no_env && !preflight->options->no_gate;
}

/* Of the lines that match, in any order; 0 for none. */
static uint64_t hash_lines(const struct tb_strv *lines, const char *pattern)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < lines->count; i++)
        if (fnmatch(pattern, lines->items[i], FNM_EXTMATCH) == 0)
            sum += tb_hash(lines->items[i]);
    return sum;
}

void keep_begin(struct keep *keep, const struct tb_preflight *preflight, struct tb_run_result *result)
{
    const struct tb_options *options = preflight->options;
    const struct tb_command *command = &preflight->facts.command;
    TB_AUTO_FREE char *key = make_key(preflight), *parent = find_parent(&command->vars),
                      *resumed = options->resume ? realpath(options->resume, NULL) : NULL;
    bool applies = takes_directory(preflight);

    *keep = (struct keep){.users_directory = tb_strdup_or_null(tb_env_get(&preflight->vars, "TMPDIR")),
                          .began_ms = tb_clock_ms()};
    if (applies && resumed && !options->no_cache && kept_resume(&keep->directory, resumed, key))
        tb_say("carrying on with the source in %s", resumed);
    else if (options->resume)
        tb_say("%s holds no source that this run can take up, so it starts afresh", options->resume);

    TB_AUTO_FREE char *earlier = kept_sweep(key, &result->notes);
    if (!applies || keep->directory.path)
        return;
    if (earlier && !options->no_cache)
        tb_say("an earlier run has left its work; to carry on from there, give tbuild --resume=%s", earlier);
    if (parent)
        kept_create(&keep->directory, parent, key);
}

/* A later command must not get a wheel of the edited source for the published one. uv has the source in its cache. */
static void keep_no_wheel(const struct keep *keep, const struct tb_command *command, struct tb_strv *vars)
{
    if (command->installer == TB_BY_PIP)
        tb_env_set(vars, "PIP_NO_CACHE_DIR", "1");
    if (command->installer == TB_BY_POETRY && command->virtualenvs) {
        tb_strv_take(vars, tb_format("POETRY_CACHE_DIR=%s/poetry", keep->directory.path));
        tb_env_set(vars, "POETRY_VIRTUALENVS_PATH", command->virtualenvs);
    }
}

/* Each attempt has a new plan, and so new variables. */
void keep_begin_attempt(struct keep *keep, struct tb_preflight *preflight, struct tb_run_result *result)
{
    const struct tb_command *command = &preflight->facts.command;
    TB_CLEANUP(tb_strv_done) struct tb_strv vars = {0}, argv = preflight->command;

    if (keep->directory.path) {
        tb_env_set(&vars, "TMPDIR", keep->directory.path);
        tb_strv_add(&preflight->plan.shaping.places, keep->directory.path);
        if (kept_is_edited(&keep->directory))
            keep_no_wheel(keep, command, &vars);
    }
    if (keep->directory.path && !preflight->options->no_cache) {
        kept_begin_attempt(
            &keep->directory,
            (struct kept_settings){
                .target = hash_lines(&preflight->plan.list_key, "!(" TB_KEY_FIXED ")"),
                .standard = hash_lines(&preflight->plan.shaping.edits, "* add -std=*"),
                .variables = hash_lines(&result->plan.vars, "!(*_JOBS|*_PARALLEL_LEVEL|MAKEFLAGS|CCACHE_*)=*"),
            });
        tb_env_set(&result->facts, "source_kept", keep->directory.path);
    }
    for (size_t i = 0; i < vars.count; i++)
        tb_env_put(&preflight->vars, vars.items[i]);
    if (!command->clears_vars && tb_equal(tb_env_get(&command->vars, "TMPDIR"), keep->users_directory))
        tb_strv_done(&vars); /* no prefix drops or overwrites them */
    preflight->command = (struct tb_strv){0};
    tb_add_with_vars(&preflight->command, argv.items, command->start, &vars);
}

static char *describe(const struct kept_work *work, const char *directory)
{
    struct tb_buf text = {0};

    tb_buf_printf(&text, "the source is kept in `%s`", work->source);
    if (work->objects > 0 && work->missing > 0)
        tb_buf_printf(&text, ": %u of %u files", work->objects, work->objects + work->missing);
    else if (work->objects > 0)
        tb_buf_printf(&text, ": %u file%s", work->objects, work->objects == 1 ? "" : "s");
    if (work->objects > 0)
        tb_buf_printf(&text, ", %s", tb_duration_label(work->ms).text);
    if (directory && !(work->objects > 0 && work->is_incremental))
        tb_buf_printf(&text, ". To build it after an edit, give tbuild `--resume=%s`", directory);
    if (tb_is_in_uv_cache(work->source))
        tb_buf_puts(&text, ". uv would build an edit there from then on: remove that directory's parent to undo one");
    return tb_buf_take(&text);
}

void keep_end(struct keep *keep, struct tb_preflight *preflight, struct tb_run_result *result)
{
    TB_AUTO_FREE char *directory = tb_strdup_or_null(keep->directory.path), *users_directory = keep->users_directory;
    struct kept_work work = {0};

    if (!directory)
        return;
    tb_env_set(&preflight->vars, "TMPDIR", users_directory);
    bool stays =
        kept_finish(&keep->directory, result->outcome == TB_OK, tb_clock_ms() - keep->began_ms, &work, &result->notes);
    if (work.source && access(work.source, F_OK) == 0)
        tb_strv_take(&result->notes, describe(&work, stays ? directory : NULL));
    if (stays && ((work.objects > 0 && work.is_incremental) || preflight->options->resume))
        preflight->resume = tb_strdup(directory);
    result->offers_replay &= access(result->failed_job.directory ?: "", F_OK) == 0;
    free(work.source);
}
