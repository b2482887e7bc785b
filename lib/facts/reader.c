/* What the readers of facts share: strings that need no freeing, paths, files, patterns and probes. */
#include "reader.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEXT_LIMIT = 1 << 20,
    /* Probes answer within 0.4 s, but nvidia-smi can take seconds to wake a card. */
    PROBE_LIMIT_MS = 3000,
    /* For probes that could only add a warning. */
    BRIEF_PROBE_LIMIT_MS = 700,
};

void reader_init(struct reader *reader, struct tb_facts *facts, const struct tb_strv *vars)
{
    *facts = (struct tb_facts){0};
    *reader = (struct reader){.facts = facts, .sysroot = "", .documents = json_object()};

    const char *here = reader_lend(reader, getcwd(NULL, 0));
    facts->command.directory = reader_keep(reader, here ? here : ".");
    tb_strv_add_all(&facts->command.vars, vars->items);
}

void reader_done(struct reader *reader)
{
    struct tb_strv *lists[] = {&reader->projects,  &reader->groups,      &reader->not_isolated,
                               &reader->no_binary, &reader->only_binary, &reader->files_read,
                               &reader->sites,     &reader->amd_gpus,    &reader->scratch};

    for (size_t i = 0; i < PROBE_COUNT; i++)
        probe_done(&reader->probes[i]);
    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_strv_done(lists[i]);
    for (size_t i = 0; i < reader->pattern_count; i++) {
        regfree(&reader->patterns[i].regex);
        free(reader->patterns[i].source);
    }
    free(reader->patterns);
    json_decref(reader->documents);
    tb_buf_done(&reader->text);
}

static void python_done(struct tb_python *python)
{
    tb_strv_done(&python->missing);
    tb_strv_done(&python->distributions);
    tb_strv_done(&python->stamps);
    tb_strv_done(&python->versions);
    tb_strv_done(&python->torch_arch_names);
}

void tb_facts_done(struct tb_facts *facts)
{
    struct tb_strv *lists[] = {
        &facts->command.vars,    &facts->source.defaults,
        &facts->source.modules,  &facts->source.missing_submodules,
        &facts->cache.entries,   &facts->cache.hidden,
        &facts->cache.unused,    &facts->cache.asked,
        &facts->tools.gcc_paths, &facts->command.defines,
        &facts->strings,         &facts->command.settings,
        &facts->cmake.cache,     &facts->torch_needs.named_archs,
    };

    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_strv_done(lists[i]);
    python_done(&facts->python);
    python_done(&facts->script_python);
    free(facts->requirements);
    free(facts->others);
}

const char *reader_keep(struct reader *reader, const char *text)
{
    if (!text)
        return NULL;

    char *copy = tb_strdup(text);
    tb_strv_take(&reader->facts->strings, copy);
    return copy;
}

const char *reader_lend(struct reader *reader, char *text)
{
    if (text)
        tb_strv_take(&reader->scratch, text);
    return text;
}

const char *command_variable(const struct reader *reader, const char *name)
{
    return tb_env_get_filled(&reader->facts->command.vars, name);
}

bool variable_is_on(const struct reader *reader, const char *name)
{
    const char *value = command_variable(reader, name);

    return value && tb_is_one_of(value, "1 true True TRUE yes on");
}

/* The first of the names that passes a test. */
static const char *first_name(struct reader *reader, const char *directory, const char *names,
                              bool (*test)(struct reader *, const char *directory, const char *name))
{
    while (*names) {
        size_t length = strcspn(names, " ");
        const char *name = reader_lend(reader, tb_strndup(names, length));

        if (test(reader, directory, name))
            return name;
        names += length + (names[length] == ' ');
    }
    return NULL;
}

static bool is_set(struct reader *reader, const char *unused, const char *name)
{
    (void)unused;
    return command_variable(reader, name);
}

const char *first_variable_set(struct reader *reader, const char *names)
{
    return first_name(reader, NULL, names, is_set);
}

const char *absolute_path(struct reader *reader, const char *path)
{
    return path[0] == '/' ? path : TEXT(reader, "%s/%s", reader->facts->command.directory, path);
}

const char *resolved_path(struct reader *reader, const char *path)
{
    const char *whole = absolute_path(reader, path), *real = reader_lend(reader, realpath(whole, NULL));

    return real ? real : whole;
}

const char *parent_directory(struct reader *reader, const char *path)
{
    char *copy = tb_strdup(path);

    reader_lend(reader, copy);
    return dirname(copy);
}

bool same_file(struct reader *reader, const char *a, const char *b)
{
    return a && b && tb_equal(resolved_path(reader, a), resolved_path(reader, b));
}

const char *find_program(struct reader *reader, const char *name)
{
    char *own = reader->environment && !strchr(name, '/') ? tb_find_program(name, reader->environment) : NULL;

    if (own)
        return reader_lend(reader, own);
    return reader_lend(reader, tb_find_program(strchr(name, '/') ? absolute_path(reader, name) : name,
                                               command_variable(reader, "PATH")));
}

bool has_file(struct reader *reader, const char *directory, const char *name)
{
    struct stat info;

    return stat(TEXT(reader, "%s/%s", directory, name), &info) == 0;
}

bool has_any_file(struct reader *reader, const char *directory, const char *names)
{
    return first_name(reader, directory, names, has_file);
}

const char *last_match(struct reader *reader, const char *directory, const char *pattern)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv found = {0};

    tb_glob(directory, pattern, &found);
    return found.count > 0 ? TEXT(reader, "%s", found.items[found.count - 1]) : NULL;
}

const char *nearest_directory_with(struct reader *reader, const char *start, const char *name)
{
    const char *directory = resolved_path(reader, start);

    while (!has_file(reader, directory, name) && strlen(directory) > 1)
        directory = parent_directory(reader, directory);
    return has_file(reader, directory, name) ? directory : NULL;
}

const char *user_cache_directory(struct reader *reader, const char *program)
{
    const char *cache = command_variable(reader, "XDG_CACHE_HOME"), *home = command_variable(reader, "HOME");

    if (cache)
        return TEXT(reader, "%s/%s", cache, program);
    return home ? TEXT(reader, "%s/.cache/%s", home, program) : NULL;
}

const char *read_start(struct reader *reader, const char *path, size_t limit)
{
    struct stat info;

    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode)) /* a pipe would block */
        return "";

    char *text = tb_resize(NULL, limit, 1);
    ssize_t length = tb_read_into(path, text, limit);

    text[TB_MAX(length, 0)] = '\0';
    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = '\n';
    return reader_lend(reader, tb_resize(text, TB_MAX(length, 0) + 1, 1));
}

const char *read_text(struct reader *reader, const char *directory, const char *name)
{
    return read_start(reader, TEXT(reader, "%s/%s", directory, name), TEXT_LIMIT);
}

const char *read_saved_text(struct reader *reader, const char *path)
{
    struct tb_buf text = {0};

    tb_read_text(path, TEXT_LIMIT, &text);
    return reader_lend(reader, tb_buf_take(&text));
}

static void compile(regex_t *regex, const char *pattern)
{
    if (regcomp(regex, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
        abort(); /* patterns are constants */
}

/* A list of requirements puts each of its lines through the same few patterns. */
static const regex_t *compiled(struct reader *reader, const char *source)
{
    for (size_t i = 0; i < reader->pattern_count; i++)
        if (tb_equal(reader->patterns[i].source, source))
            return &reader->patterns[i].regex;
    reader->patterns = tb_resize(reader->patterns, reader->pattern_count + 1, sizeof *reader->patterns);

    struct compiled_pattern *pattern = &reader->patterns[reader->pattern_count++];
    pattern->source = tb_strdup(source);
    compile(&pattern->regex, source);
    return &pattern->regex;
}

static void find_matches(const char *text, const regex_t *regex, size_t most, struct tb_strv *found)
{
    regmatch_t groups[2];
    regoff_t length = strlen(text);

    for (regoff_t at = 0; at < length && most > 0; at = TB_MAX(groups[0].rm_eo, at + 1), most--) {
        groups[0] = (regmatch_t){at, length};
        if (regexec(regex, text, TB_COUNT(groups), groups, REG_STARTEND) != 0)
            break;
        regmatch_t wanted = groups[groups[1].rm_so >= 0];
        tb_strv_take(found, tb_strndup(text + wanted.rm_so, wanted.rm_eo - wanted.rm_so));
    }
}

const char *match_first(struct reader *reader, const char *text, const char *pattern)
{
    size_t before = reader->scratch.count;

    find_matches(text, compiled(reader, pattern), 1, &reader->scratch);
    return reader->scratch.count > before ? reader->scratch.items[before] : NULL;
}

void match_all(const char *text, const char *pattern, struct tb_strv *found)
{
    regex_t regex;

    compile(&regex, pattern);
    find_matches(text, &regex, SIZE_MAX, found);
    regfree(&regex);
}

tb_version match_version(struct reader *reader, const char *text, const char *pattern)
{
    return tb_version_parse(match_first(reader, text, pattern));
}

void add_archs(struct tb_versions *archs, const char *text, const char *prefix)
{
    for (const char *at = strstr(text, prefix); at; at = strstr(at + 1, prefix)) {
        unsigned long number = strtoul(at + strlen(prefix), NULL, 10);

        if (number < 1000)
            tb_versions_add(archs, TB_V(number / 10, number % 10));
    }
}

struct probe_setting probe_setting(const struct reader *reader, enum probe_name name)
{
    const struct tb_command *command = &reader->facts->command;
    bool brief = name == PROBE_PIP || name == PROBE_POWER_MODE || name == PROBE_WHEEL;

    return (struct probe_setting){&command->vars, command->directory, brief ? BRIEF_PROBE_LIMIT_MS : PROBE_LIMIT_MS};
}

void start_probe(struct reader *reader, enum probe_name name, const char *const *argv)
{
    struct probe_setting setting = probe_setting(reader, name);

    probe_start(&reader->probes[name], &setting, argv);
}

const char *await_answer(struct reader *reader, enum probe_name name)
{
    return probe_answer(&reader->probes[name]);
}
