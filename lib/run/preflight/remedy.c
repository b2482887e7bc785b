/* A failure's remedy: applied for another attempt, or written out for the user to run. */
#include "preflight.h"

#include <stdlib.h>
#include <string.h>

static void add_assignments(struct tb_buf *text, const struct tb_strv *assignments)
{
    for (size_t i = 0; i < assignments->count; i++) {
        const char *value = strchr(assignments->items[i], '=') + 1;

        tb_buf_add(text, assignments->items[i], value - assignments->items[i]);
        tb_buf_add_quoted(text, value);
        tb_buf_puts(text, " ");
    }
}

/* The failed attempt may have made a cache, so the remedy is read against the tree as it is now. The plan is that
 * attempt's, since it says what was in force. */
static void translate(struct tb_plan_fix *ret, const struct preflight *preflight, const struct tb_remedy *remedy)
{
    struct tb_facts now;
    struct tb_facts_query query = {.command = preflight->typed.items,
                                   .vars = &preflight->vars,
                                   .sysroot = preflight->options->sysroot,
                                   .probing = TB_PROBE_NEVER};

    tb_facts_read(&now, &query);
    tb_remedy_translate(ret, remedy, &now, &preflight->plan, preflight->typed.items);
    tb_facts_done(&now);
}

/* The build's own command may undo it, and then it would come up again. */
static void adopt_configure(struct preflight *preflight, struct tb_strv *configure)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_buf_add_command(&text, configure->items);
    if (tb_strv_has(&preflight->configured, tb_buf_text(&text)))
        tb_strv_done(configure);
    tb_strv_add(&preflight->configured, tb_buf_text(&text));
    tb_strv_done(&preflight->configure);
    tb_strv_add_all(&preflight->configure, configure->items);
}

/* Takes what is new in a remedy. False when nothing is. */
static bool adopt(struct preflight *preflight, struct tb_plan_fix *remedy)
{
    adopt_configure(preflight, &remedy->configure);
    bool changes = remedy->vars.count > 0 || remedy->command.count > 0 || remedy->configure.count > 0;

    if (remedy->overruled.count > 0) /* half a remedy is none */
        return false;
    remedy->fresh_cache &= changes || !preflight->refreshed_cache;
    if (!changes && !remedy->fresh_cache && (!remedy->retry || preflight->retried))
        return false;
    preflight->retried |= !changes && !remedy->fresh_cache;
    preflight->refreshed_cache |= remedy->fresh_cache;
    preflight->fixes.fresh_cache = remedy->fresh_cache;
    for (size_t i = 0; i < remedy->vars.count; i++)
        tb_vars_put(&preflight->fixes.vars, remedy->vars.items[i]);
    if (remedy->command.count > 0) {
        tb_strv_done(&preflight->typed);
        tb_strv_add_all(&preflight->typed, remedy->command.items);
    }
    return true;
}

static char *describe_remedy(const struct tb_plan_fix *remedy, bool moved_cache)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    if (remedy->vars.count > 0) {
        tb_buf_puts(&text, "set ");
        add_assignments(&text, &remedy->vars);
    }
    if (remedy->command.count > 0) {
        tb_buf_printf(&text, "%slowered the jobs: ", text.length > 0 ? "and " : "");
        tb_buf_add_command(&text, remedy->command.items);
    }
    if (remedy->configure.count > 0) {
        tb_buf_printf(&text, "%sran ", text.length > 0 ? "and " : "");
        tb_buf_add_command(&text, remedy->configure.items);
    }
    if (moved_cache)
        tb_buf_printf(&text, "%smoved the CMake cache aside", text.length > 0 ? "and " : "");
    return tb_strdup(text.length > 0 ? tb_trim(text.data) : "ran it again unchanged");
}

char *preflight_remedy(struct preflight *preflight, const struct tb_remedy *remedy)
{
    struct tb_plan_fix wanted;
    char *done = NULL;

    translate(&wanted, preflight, remedy);
    if (adopt(preflight, &wanted)) {
        preflight_make_plan(preflight);
        if (preflight_apply(preflight) == 0)
            done = describe_remedy(&wanted, preflight->plan.stale_cache);
    }
    tb_plan_fix_done(&wanted);
    return done;
}

/* The options that decide what is built and how, as opposed to where the results go. */
static void add_tbuild(struct tb_strv *words, const struct tb_options *options)
{
    tb_strv_add(words, "tbuild");
    if (options->sysroot)
        tb_strv_take(words, tb_format("--sysroot=%s", options->sysroot));
    if (options->memory_kib)
        tb_strv_take(words, tb_format("--memory=%lluM", (unsigned long long)TB_MAX(options->memory_kib / 1024, 1)));
    if (options->no_gate)
        tb_strv_add(words, "--no-gate");
    if (options->force)
        tb_strv_add(words, "--force");
    if (options->no_env)
        tb_strv_add(words, "--no-env");
    tb_strv_add(words, "--");
    if (tb_rights_caller())
        tb_strv_add(words, "sudo");
}

/* A changed switch or flag needs no `mv`: the next run sees the contradiction itself, and keeps the other options. */
static void add_cache_move(struct tb_buf *line, const struct preflight *preflight, const struct tb_plan_fix *remedy)
{
    bool seen = false;

    for (size_t i = 0; i < remedy->vars.count; i++)
        seen |= tb_after(remedy->vars.items[i], "USE_") || tb_after(remedy->vars.items[i], "BUILD_") ||
                tb_after(remedy->vars.items[i], "CXXFLAGS=") || tb_after(remedy->vars.items[i], "CFLAGS=");
    if (!remedy->fresh_cache || (seen && !preflight->options->no_env))
        return;

    TB_AUTO_FREE char *cache = tb_format("%s/CMakeCache.txt", preflight->facts.source.build_path),
                      *aside = unused_cache_name(cache);
    tb_buf_puts(line, tb_rights_caller() ? "sudo mv " : "mv ");
    tb_buf_add_command(line, (char *const[]){cache, aside, NULL});
    tb_buf_puts(line, " && ");
}

char *preflight_next_command(const struct preflight *preflight, const struct tb_remedy *remedy)
{
    size_t start = preflight->facts.command.start;
    struct tb_strv assignments = {0}, words = {0}, none = {0};
    struct tb_buf line = {0};
    struct tb_plan_fix wanted;

    translate(&wanted, preflight, remedy);
    for (size_t i = 0; i < wanted.overruled.count; i++)
        tb_vars_put(&wanted.vars, wanted.overruled.items[i]);
    if (wanted.vars.count > 0 || wanted.command.count > 0 || wanted.configure.count > 0 || wanted.fresh_cache ||
        wanted.retry) {
        tb_strv_add_all(&assignments, preflight->fixes.vars.items);
        for (size_t i = 0; i < wanted.vars.count; i++)
            tb_vars_put(&assignments, wanted.vars.items[i]);
        add_cache_move(&line, preflight, &wanted);
        tb_buf_add_command(&line, wanted.configure.items);
        tb_buf_puts(&line, wanted.configure.count > 0 ? " && " : "");
        add_assignments(&line, start > 0 ? &none : &assignments);
        add_tbuild(&words, preflight->options);
        add_with_vars(&words, wanted.command.count > 0 ? wanted.command.items : preflight->typed.items, start,
                      start > 0 ? &assignments : &none);
        tb_buf_add_command(&line, words.items);
    }
    tb_plan_fix_done(&wanted);
    tb_strv_done(&assignments);
    tb_strv_done(&words);
    return line.data;
}
