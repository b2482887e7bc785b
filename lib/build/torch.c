/* Around an install: the file of constraints that keeps the installed torch, and afterwards what was installed. */
#include "tbuild/build.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not in TMPDIR, since uv splits the name at any space. */
static char *write_constraints(const struct tb_strv *constraints)
{
    char path[] = "/tmp/tbuild-constraints-XXXXXX";
    TB_CLEANUP(tb_buf_done) struct tb_buf lines = {0};
    int fd = mkstemp(path), status = fd < 0 || fchmod(fd, 0644) < 0 ? -errno : 0;

    for (size_t i = 0; i < constraints->count; i++)
        tb_buf_printf(&lines, "%s\n", constraints->items[i]);
    if (status == 0)
        status = tb_write_all(fd, lines.data, lines.length);
    if (fd >= 0)
        close(fd);
    if (status == 0)
        return tb_strdup(path);
    tb_say("warning: torch cannot be kept: /tmp takes no file of constraints (%s)", strerror(-status));
    if (fd >= 0)
        unlink(path);
    return NULL;
}

/* After the installer's verb, which is a word of the command or stands in the text of a `sh -c`. */
static void insert_options(struct tb_strv *command, size_t start, const struct tb_strv *options)
{
    for (size_t at = start; at < command->count; at++) {
        if (!tb_equal(command->items[at], "install"))
            continue;
        for (size_t i = 0; i < options->count; i++)
            tb_strv_insert(command, at + 1 + i, options->items[i]);
        return;
    }
    for (size_t at = start; at < command->count; at++) {
        const char *script = command->items[at], *verb = strstr(script, " install ");
        struct tb_buf text = {0};

        if (!verb)
            continue;
        tb_buf_printf(&text, "%.*s install ", (int)(verb - script), script);
        tb_buf_add_command(&text, options->items);
        tb_buf_puts(&text, verb + strlen(" install"));
        free(command->items[at]);
        command->items[at] = tb_buf_take(&text);
        return;
    }
}

/* An option, because PIP_CONSTRAINT would also reach the environments of isolated builds. */
void tb_preflight_constrain(struct tb_preflight *preflight)
{
    const struct tb_command *command = &preflight->facts.command;
    TB_CLEANUP(tb_strv_done) struct tb_strv options = {0};

    if (preflight->plan.constraints.count == 0 || preflight->inspecting)
        return;
    preflight->constraints_file = write_constraints(&preflight->plan.constraints);
    if (!preflight->constraints_file)
        return;
    tb_strv_take(&options, tb_format("--constraint=%s", preflight->constraints_file));
    if (command->resolution.displaced_constraints)
        tb_strv_take(&options, tb_format("--constraint=%s", command->resolution.displaced_constraints));
    insert_options(&preflight->command, command->start, &options);
}

static char *describe_torch(const struct tb_python *python)
{
    struct tb_label version = tb_version_label(python->torch);
    const char *release = python->torch_release ?: version.text;

    if (python->torch_rocm)
        return tb_format("%s for ROCm %s", release, tb_version_label(python->torch_rocm).text);
    if (python->torch_cuda)
        return tb_format("%s for CUDA %s", release, tb_version_label(python->torch_cuda).text);
    return tb_format("%s%s", release, python->torch_lacks_cuda ? " without CUDA" : "");
}

static void add_note(struct tb_run_result *result, enum tb_level level, const char *kind, char *text)
{
    tb_plan_add_finding(&result->plan, level, kind, text, NULL);
    tb_strv_take(&result->notes, text);
}

void tb_note_replacement(const struct tb_facts *before, const struct tb_facts *after, struct tb_run_result *result)
{
    TB_AUTO_FREE char *was = describe_torch(&before->python), *is = describe_torch(&after->python);
    bool is_unfit = tb_torch_runs_here(after) == TB_RUNS_NO;

    if (!after->python.has_torch)
        add_note(result, TB_WARNING, "torch-replaced", tb_format("torch %s was removed", was));
    else if (!tb_equal(was, is))
        add_note(result, is_unfit ? TB_WARNING : TB_HINT, "torch-replaced",
                 tb_format("torch %s was replaced by %s%s", was, is,
                           is_unfit ? ", which cannot use the GPU here" : "; extensions may need building again"));
}

static bool is_expected(const struct tb_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->expectation_count; i++)
        if (tb_equal(plan->expectations[i].package, name))
            return true;
    return false;
}

static bool was_pinned(const struct tb_facts *facts, const char *name)
{
    TB_AUTO_FREE char *pin = tb_format(" %s==", name);

    return strcasestr(facts->command.text, pin);
}

/* uv does not say when it goes back to an older release, so whatever the constraint has had a say in is named. */
static void note_pick(struct tb_preflight *preflight, const char *name, const char *path, struct tb_run_result *result)
{
    const struct tb_python *python = &preflight->facts.python;
    const struct tb_package *package = tb_packages_find(preflight->packages, name);
    TB_AUTO_FREE char *fitting = package ? tb_package_release_for(package, python->torch) : NULL;
    TB_CLEANUP(tb_distribution_done) struct tb_distribution picked = tb_distribution_read(path, name);
    TB_CLEANUP(tb_strv_done) struct tb_strv values = {0};
    struct tb_plan *plan = &preflight->plan;

    if (!picked.version || !picked.from_index || !(picked.needs_torch || fitting))
        return;
    /* Before 20.3, pip obeys the constraint and takes the newest release all the same. */
    tb_env_set(&values, "version", picked.version);
    bool is_older = TB_SERIES(tb_version_parse(picked.version)) < TB_SERIES(tb_version_parse(fitting));
    if (fitting && (is_older || tb_package_other_torch(package, &values, python->torch)))
        add_note(result, TB_WARNING, "other-torch",
                 tb_format(
                     "torch %s was kept, and %s%s %s was picked, which is not made for it: build %s %s from its source",
                     python->torch_release, is_older ? "the older " : "", name, picked.version, name, fitting));
    else if (!was_pinned(&preflight->facts, name))
        add_note(result, TB_HINT, "older-release",
                 tb_format("%s %s was picked as the newest release that fits, with torch held at %s", name,
                           picked.version, python->torch_release));
    if (is_expected(plan, name))
        return;
    plan->expectations = tb_resize(plan->expectations, plan->expectation_count + 1, sizeof *plan->expectations);
    plan->expectations[plan->expectation_count++] = (struct tb_expectation){
        .package = tb_strdup(name),
        .modules = tb_strdup_or_null(picked.module),
        .goal = {.here = preflight->facts.gpus, .cuda = python->torch_cuda, .is_installed = true},
        .torch = true,
        .must_import = fitting,
    };
}

/* A downloaded wheel is not this build's result. */
static bool was_built(const char *name, const char *path, const struct tb_stats *stats)
{
    TB_CLEANUP(tb_distribution_done) struct tb_distribution installed = tb_distribution_read(path, name);

    return installed.from_source || (installed.from_index && installed.is_local && tb_compiled_anything(stats));
}

void tb_note_install(struct tb_preflight *preflight, const struct tb_facts *after, struct tb_run_result *result)
{
    const struct tb_facts *before = &preflight->facts;

    if (before->python.has_torch)
        tb_note_replacement(before, after, result);
    for (size_t i = 0; i < after->python.distributions.count; i++) {
        const char *entry = after->python.distributions.items[i], *path = strchr(entry, '=') + 1;
        TB_AUTO_FREE char *name = tb_name_of(entry);

        if (preflight->constraints_file && !tb_strv_has(&before->python.distributions, entry))
            note_pick(preflight, name, path, result);
        if (!tb_equal(tb_env_get(&before->python.stamps, name), tb_env_get(&after->python.stamps, name)) &&
            !is_expected(&preflight->plan, name) && !tb_equal(name, "torch") && was_built(name, path, &result->stats))
            tb_strv_add(&preflight->unplanned, entry);
    }
}

char *tb_describe_constraints(const struct tb_plan *plan)
{
    struct tb_buf text = {0};

    for (size_t i = 0; i < plan->constraints.count; i++)
        tb_buf_printf(&text, "%s%s", i > 0 ? ", " : "constrain ", plan->constraints.items[i]);
    if (text.length > 0)
        tb_buf_puts(&text, " (to keep this torch, since PyPI's cannot use the GPU here)");
    return text.data;
}
