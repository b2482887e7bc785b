/* The changes that are worth trying on a failed job, and the job with one of them. */
#include "trials.h"

#include <string.h>

enum { NEWEST_GCC = 20, OLDEST_GCC = 5 };

static const char search_paths[] = "CPATH LIBRARY_PATH";

static const char *program_of(const struct tb_failed_job *job)
{
    return tb_basename(job->command.items[0]);
}

bool job_uses_cxx_driver(const struct tb_failed_job *job)
{
    return strstr(program_of(job), "++");
}

enum tb_job_kind tb_job_kind(const struct tb_failed_job *job)
{
    struct tb_driver_files files = {0};

    tb_driver_is_job(job->command.items, &files);
    const char *ending = files.source ? strrchr(files.source, '.') : NULL;
    if (tb_program_abilities(program_of(job)) & TB_HAS_THREADS)
        return TB_RUNS_NVCC;
    if (!ending)
        return TB_LINKS;
    if (tb_is_one_of(ending, ".c .h .i"))
        return job_uses_cxx_driver(job) ? TB_COMPILES_CXX : TB_COMPILES_C;
    return tb_is_one_of(ending, ".cc .cp .cpp .cxx .c++ .C .ii .hh .hpp .hxx .hip") ? TB_COMPILES_CXX
                                                                                    : TB_COMPILES_OTHER;
}

/* A cross compiler keeps its prefix. */
void tb_job_add_compilers(const struct tb_failed_job *job, struct tb_strv *names)
{
    enum tb_job_kind kind = tb_job_kind(job);
    const char *program = program_of(job), *target_end = NULL;
    bool cxx = job_uses_cxx_driver(job) || kind == TB_RUNS_NVCC;

    if (kind == TB_LINKS || kind == TB_COMPILES_OTHER || strstr(program, "hipcc"))
        return;
    for (const char *dash = program; (dash = strchr(dash, '-')); dash++)
        if (tb_program_named(dash + 1) == TB_PROGRAM_DRIVER)
            target_end = dash + 1;
    for (int version = NEWEST_GCC; version >= OLDEST_GCC; version--)
        tb_strv_take(names, tb_format("%.*s%s-%d", target_end ? (int)(target_end - program) : 0, program,
                                      cxx ? "g++" : "gcc", version));
    if (!target_end && kind != TB_RUNS_NVCC)
        tb_strv_split(names, cxx ? "g++ clang++" : "gcc clang", " ");
}

static void add_trial(struct tb_trials *trials, struct tb_trial trial)
{
    trials->items = tb_resize(trials->items, trials->count + 1, sizeof *trials->items);
    trials->items[trials->count++] = trial;
}

/* nvcc knows the flags for headers, macros, libraries and the standard. The others are its host compiler's. */
static char *spell_for_nvcc(const char *flags)
{
    if (tb_after(flags, "-include "))
        return tb_format("--pre-include=%s", tb_after(flags, "-include "));
    return strchr("Wfm", flags[1]) || tb_equal(flags, "-pthread") ? tb_format("-Xcompiler=%s", flags)
                                                                  : tb_strdup(flags);
}

static bool suits(const char *flags, const struct tb_failed_job *job)
{
    enum tb_job_kind kind = tb_job_kind(job);

    /* They come from a log in part, and go into a variable that a shell or make will read. */
    if (flags[0] != '-' ||
        flags[strspn(flags, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _+=,./-")])
        return false;
    if (tb_after(flags, "-std=") && (kind == TB_LINKS || kind == TB_COMPILES_OTHER))
        return false;
    if (tb_after(flags, "-std=") && (kind == TB_COMPILES_C) == (strstr(flags, "++") != NULL))
        return false;
    return kind == TB_RUNS_NVCC ? !tb_after(flags, "-std=gnu") : !tb_after(flags, "--");
}

static void add_flags(struct tb_trials *trials, const char *flags, const struct tb_failed_job *job)
{
    if (!suits(flags, job))
        return;
    TB_AUTO_FREE char *spelled = tb_job_kind(job) == TB_RUNS_NVCC ? spell_for_nvcc(flags) : tb_strdup(flags);
    for (size_t i = 0; i < trials->count; i++)
        if (tb_equal(trials->items[i].flags, spelled))
            return;
    add_trial(trials, (struct tb_trial){.flags = tb_strdup(spelled)});
}

/* The message may name only the flag's value, as in "bad value 'x' for '-march='". */
bool flag_is_named(const char *flag, const char *part)
{
    TB_AUTO_FREE char *as_value = tb_format("=%s", part);

    return *flag == '-' &&
           (tb_equal(flag, part) || tb_ends_with(flag, as_value) || tb_equal(tb_after(flag, "-Wl,"), part));
}

static void add_dropped(struct tb_trials *trials, const char *part, const struct tb_failed_job *job)
{
    char **word = job->command.items + 1;

    while (*word && !flag_is_named(*word, part))
        word++;
    if (*word)
        add_trial(trials, (struct tb_trial){.dropped = tb_strdup(*word)});
}

static void add_compilers(struct tb_trials *trials, const struct tb_strv *compilers, const struct tb_failed_job *job)
{
    for (size_t i = 0; i < compilers->count; i++)
        add_trial(trials, tb_job_kind(job) == TB_RUNS_NVCC
                              ? (struct tb_trial){.flags = tb_format("-ccbin=%s", compilers->items[i])}
                              : (struct tb_trial){.compiler = tb_strdup(compilers->items[i])});
}

struct tb_trials tb_trials_for(const struct tb_diagnosis *diagnosis, const struct tb_failed_job *job,
                               const struct tb_strv *compilers)
{
    const struct tb_strv *appended = &diagnosis->remedy.append;
    struct tb_trials trials = {0};

    for (size_t i = 0; i < appended->count; i++) {
        TB_AUTO_FREE char *name = tb_name_of(appended->items[i]);

        if (tb_is_one_of(name, search_paths))
            add_trial(&trials, (struct tb_trial){.folder = tb_strdup(appended->items[i])});
    }
    for (size_t i = 0; i < diagnosis->candidates.count; i++) {
        const char *candidate = diagnosis->candidates.items[i];

        if (tb_after(candidate, "add "))
            add_flags(&trials, tb_after(candidate, "add "), job);
        else if (tb_after(candidate, "drop "))
            add_dropped(&trials, tb_after(candidate, "drop "), job);
        else
            add_compilers(&trials, compilers, job);
    }
    return trials;
}

/* A linker passes over a library that nothing has asked for yet. */
char *trial_leading_flags(const struct tb_trial *trial)
{
    return tb_after(trial->flags, "-l") ? tb_format("-Wl,--push-state,--no-as-needed %s -Wl,--pop-state", trial->flags)
                                        : tb_strdup(trial->flags);
}

static void append_to(struct tb_strv *variables, const char *name, const char *words)
{
    TB_AUTO_FREE char *value = tb_value_append(name, tb_vars_get(variables, name), words);

    if (value)
        tb_vars_set(variables, name, value);
}

struct tb_failed_job tb_trial_apply(const struct tb_trial *trial, const struct tb_failed_job *job)
{
    struct tb_failed_job changed = {.directory = tb_strdup(job->directory)};
    bool is_nvcc = tb_job_kind(job) == TB_RUNS_NVCC;
    TB_AUTO_FREE char *leading = trial->flags && trial->flags_first ? trial_leading_flags(trial) : NULL;
    TB_AUTO_FREE char *path = trial->folder ? tb_name_of(trial->folder) : NULL;

    tb_strv_add_all(&changed.variables, job->variables.items);
    tb_strv_add(&changed.command, trial->compiler ? trial->compiler : job->command.items[0]);
    if (leading)
        tb_strv_split(&changed.command, leading, " ");
    for (size_t i = 1; i < job->command.count; i++)
        if (!tb_equal(job->command.items[i], trial->dropped))
            tb_strv_add(&changed.command, job->command.items[i]);
    if (trial->flags && is_nvcc)
        append_to(&changed.variables, "NVCC_APPEND_FLAGS", trial->flags);
    else if (trial->flags && !leading)
        tb_strv_split(&changed.command, trial->flags, " ");
    if (path)
        append_to(&changed.variables, path, trial->folder + strlen(path) + 1);
    return changed;
}

char *tb_trial_describe(const struct tb_trial *trial)
{
    if (trial->folder) {
        TB_AUTO_FREE char *name = tb_name_of(trial->folder);

        return tb_format("with %s in %s", trial->folder + strlen(name) + 1, name);
    }
    if (trial->dropped)
        return tb_format("without %s", trial->dropped);
    return tb_format("with %s", trial->compiler ? trial->compiler : trial->flags);
}

void tb_trials_done(struct tb_trials *trials)
{
    for (size_t i = 0; i < trials->count; i++) {
        free(trials->items[i].flags);
        free(trials->items[i].dropped);
        free(trials->items[i].compiler);
        free(trials->items[i].folder);
    }
    free(trials->items);
    *trials = (struct tb_trials){0};
}
