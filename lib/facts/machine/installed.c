/* What a Python has installed, and the wheels of earlier builds in its installer's cache. */
#include "../reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { ASKING_LIMIT_MS = 10000, COPY_LIMIT_MS = 600000 };

/* Wheels' file names have underscores, and older ones keep the name's capitals. */
static const char *name_pattern(struct reader *reader, const char *name)
{
    struct tb_buf pattern = {0};

    for (; *name; name++) {
        if (*name >= 'a' && *name <= 'z')
            tb_buf_printf(&pattern, "[%c%c]", *name, *name - 'a' + 'A');
        else
            tb_buf_printf(&pattern, *name == '-' ? "[_.]" : "%c", *name);
    }
    return reader_lend(reader, tb_buf_take(&pattern));
}

/* An egg-info is a directory or a file. */
static const char *read_metadata(struct reader *reader, const char *path)
{
    if (tb_ends_with(path, ".dist-info"))
        return read_text(reader, path, "METADATA");
    return has_file(reader, path, "PKG-INFO") ? read_text(reader, path, "PKG-INFO") : read_start(reader, path, BUFSIZ);
}

static const char *version_at(struct reader *reader, const char *path)
{
    const char *version =
        path ? match_first(reader, read_metadata(reader, path), "^Version: *([0-9][0-9A-Za-z.+!_-]*)") : NULL;

    return version || !path ? version : match_first(reader, path, "-([0-9][^-/]*)\\.dist-info$");
}

static void read_versions(struct reader *reader, const char *build_requires)
{
    struct tb_python *python = &reader->facts->python;
    TB_CLEANUP(tb_strv_done) struct tb_strv names = {0};

    match_all(build_requires ?: "", " ([a-z0-9-]+)", &names);
    for (size_t i = 0; i < names.count; i++)
        tb_env_set(&python->versions, names.items[i],
                   version_at(reader, tb_env_get(&python->distributions, names.items[i])));
}

static tb_version installed_version(struct reader *reader, const char *name)
{
    return tb_version_parse(version_at(reader, tb_env_get(&reader->facts->python.distributions, name)));
}

/* An installer makes a dist-info afresh, but setuptools rewrites an egg-info's files in place. */
static const char *stamp_of(struct reader *reader, const char *path)
{
    struct stat info;

    if (stat(TEXT(reader, "%s/PKG-INFO", path), &info) < 0 && stat(path, &info) < 0)
        return "";
    return TEXT(reader, "%lld.%ld", (long long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

void read_distributions(struct reader *reader, const char *own_site)
{
    struct tb_python *python = &reader->facts->python;
    TB_CLEANUP(tb_strv_done) struct tb_strv paths = {0};

    for (size_t i = 0; i < reader->sites.count; i++) {
        tb_glob(reader->sites.items[i], "*.dist-info", &paths);
        tb_glob(reader->sites.items[i], "*.egg-info", &paths);
        tb_glob(reader->sites.items[i], "EGG-INFO", &paths);
    }
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        const char *name =
            normal_name(reader, match_first(reader, path, "/([^-/]+)(-[^/]*)?\\.(dist-info|egg-info|egg/EGG-INFO)$"));
        const char *first = name ? tb_env_get(&python->distributions, name) : NULL;

        /* An uninstall may leave the directory behind. */
        if (name && (!first || !*read_metadata(reader, first))) {
            tb_env_set(&python->distributions, name, path);
            tb_env_set(&python->stamps, name, stamp_of(reader, path));
        }
    }
    read_versions(reader, reader->facts->source.build_requires);
    for (size_t i = 0; i < reader->facts->requirement_count; i++)
        read_versions(reader, reader->facts->requirements[i].build_requires);

    const char *torch = python->has_torch ? tb_env_get(&python->distributions, "torch") : NULL;
    python->numpy = installed_version(reader, "numpy");
    python->setuptools = installed_version(reader, "setuptools");
    python->packaging = installed_version(reader, "packaging");
    python->torch_release = reader_keep(reader, version_at(reader, torch));
    python->torch_is_outside = torch && own_site && python->virtual &&
                               !same_file(reader, parent_directory(reader, torch), own_site);
}

struct tb_distribution tb_distribution_read(const char *path, const char *name)
{
    struct tb_facts facts;
    struct reader reader;
    TB_AUTO_FREE char *module = tb_strdup(name);

    for (char *dash = module; (dash = strchr(dash, '-'));)
        *dash = '_';
    reader_init(&reader, &facts, &(struct tb_strv){0});
    const char *origin = read_text(&reader, path, "direct_url.json"), *wheel = read_text(&reader, path, "WHEEL");
    struct tb_distribution distribution = {
        .version = tb_strdup_or_null(version_at(&reader, path)),
        .module = has_file(&reader, parent_directory(&reader, path), TEXT(&reader, "%s/__init__.py", module))
                      ? tb_strdup(module)
                      : NULL,
        .needs_torch =
            match_first(&reader, read_metadata(&reader, path), "^Requires-Dist: *torch( *[(<>=!~][^;\n]*)?\r?$"),
        .from_index = !*origin,
        .from_directory = strstr(origin, "\"dir_info\""),
        .from_source = !*wheel || (*origin && !match_first(&reader, origin, "\\.whl[\"#?]")),
        .is_local = match_first(&reader, wheel, "^Tag: .*-linux_"),
    };
    reader_done(&reader);
    tb_facts_done(&facts);
    return distribution;
}

void tb_distribution_done(struct tb_distribution *distribution)
{
    free(distribution->version);
    free(distribution->module);
}

static bool suits(struct reader *reader, const char *wheel, const struct tb_requirement *requirement)
{
    tb_version python = reader->facts->python.version;
    const char *file = tb_basename(wheel), *version = match_first(reader, file, "-([^-+]+)");

    return match_first(reader, file, TEXT(reader, "-(cp%u%u-|py3-|abi3-)", TB_MAJOR(python), TB_MINOR(python))) &&
           (!requirement->version || tb_version_parse(version) == tb_version_parse(requirement->version));
}

static const char *find_cached_wheel(struct reader *reader, const struct tb_requirement *requirement)
{
    const char *name = requirement->name, *file = TEXT(reader, "%s-*.whl", name_pattern(reader, name));
    TB_CLEANUP(tb_strv_done) struct tb_strv wheels = {0};

    if (reader->facts->command.installer == TB_BY_PIP) {
        tb_glob(reader->wheel_cache, TEXT(reader, "wheels/*/*/*/*/%s", file), &wheels);
    } else if (reader->facts->command.installer == TB_BY_POETRY) {
        return NULL; /* its cache does not tell a built wheel from a download */
    } else if (requirement->via == TB_VIA_INDEX) {
        tb_glob(reader->wheel_cache, TEXT(reader, "sdists-v*/pypi/%s/*/*/%s", name, file), &wheels);
        tb_glob(reader->wheel_cache, TEXT(reader, "sdists-v*/index/*/%s/*/*/%s", name, file), &wheels);
    } else {
        tb_glob(reader->wheel_cache, TEXT(reader, "sdists-v*/*/*/*/%s", file), &wheels);
    }
    for (size_t i = wheels.count; i-- > 0;)
        if (suits(reader, wheels.items[i], requirement))
            return reader_keep(reader, wheels.items[i]);
    return NULL;
}

static void inspect_wheels(struct reader *reader)
{
    struct tb_facts *facts = reader->facts;
    struct probe_setting setting = probe_setting(reader, PROBE_WHEEL);
    struct probe *probes = tb_alloc(facts->requirement_count * sizeof *probes);

    for (size_t i = 0; i < facts->requirement_count; i++) {
        const char *wheel = facts->requirements[i].cached_wheel;

        if (wheel)
            probe_start_python(&probes[i], &setting,
                               (struct python_call){facts->python.path, inspect_wheel_py, (const char *[]){wheel, NULL},
                                                    .ignores_environment = true});
    }
    for (size_t i = 0; i < facts->requirement_count; i++) {
        json_auto_t *fields = python_fields(probe_answer(&probes[i]), NULL);

        facts->requirements[i].cached_for_cpu = json_is_true(json_object_get(fields, "for_cpu"));
        probe_done(&probes[i]);
    }
    free(probes);
}

void read_installed(struct reader *reader)
{
    struct tb_facts *facts = reader->facts;

    facts->command.cache = facts->command.fixes_cache ? NULL : reader_keep(reader, reader->wheel_cache);
    if (facts->requirement_count == 0 || !facts->python.path)
        return;
    for (size_t i = 0; i < facts->requirement_count; i++) {
        struct tb_requirement *requirement = &facts->requirements[i];

        if (!requirement->name || requirement->via == TB_VIA_TREE)
            continue;
        requirement->installed =
            reader_keep(reader, version_at(reader, tb_env_get(&facts->python.distributions, requirement->name)));
        if (reader->wheel_cache)
            requirement->cached_wheel = find_cached_wheel(reader, requirement);
    }
    inspect_wheels(reader);
}

/* pip knows `cache dir` from 20.1. Where uv is to use no cache, it names a temporary one. */
char *tb_installer_cache(const struct tb_facts *facts, char *const *command)
{
    const struct tb_command *parsed = &facts->command;
    bool is_uv = parsed->installer == TB_BY_UV;
    const char *program = tb_equal(tb_basename(command[parsed->start]), "uv") ? command[parsed->start] : "uv";
    TB_AUTO_FREE char *uv = is_uv ? tb_find_program(program, tb_env_get(&parsed->vars, "PATH")) : NULL;
    TB_CLEANUP(probe_done) struct probe probe = {0};

    if (parsed->installer == TB_BY_POETRY)
        return tb_strdup(parsed->cache);
    if (!tb_env_get_filled(&parsed->vars, is_uv ? "UV_CACHE_DIR" : "PIP_CACHE_DIR") &&
        !strstr(parsed->text ? parsed->text : "", "--cache-dir"))
        probe_start(&probe, &(struct probe_setting){&parsed->vars, parsed->directory, ASKING_LIMIT_MS},
                    is_uv ? (const char *[]){uv, "cache", "dir", NULL}
                          : (const char *[]){facts->python.path, "-m", "pip", "cache", "dir", NULL});

    TB_CLEANUP(tb_strv_done) struct tb_strv lines = {0};
    const char *output = probe_finish(&probe);
    tb_strv_split(&lines, probe_answer(&probe), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];

        if (*line == '/' ? !strstr(line, ": ") : !strchr(line, ' '))
            return tb_after(tb_basename(line), ".tmp") ? NULL
                   : *line == '/'                      ? tb_strdup(line)
                                                       : tb_format("%s/%s", parsed->directory, line);
    }
    return strstr(output, "cache is disabled") ? NULL : tb_strdup(parsed->cache);
}

int tb_copy_tree(const char *from, const char *to)
{
    TB_CLEANUP(probe_done) struct probe probe = {0};

    probe_start(&probe, &(struct probe_setting){&(struct tb_strv){(char *[]){NULL}}, "/", COPY_LIMIT_MS},
                (const char *[]){"/bin/cp", "-a", "--reflink=auto", from, to, NULL});

    bool started = probe.pid > 0;
    probe_finish(&probe);
    return started && !probe.cut_short && probe.wait_status == 0 ? 0 : -EIO;
}
