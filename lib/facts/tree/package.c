/* Which package a requirement or a directory is, going by its pyproject.toml, its setup.py and its other files. */
#include "../reader.h"

#include <fnmatch.h>
#include <string.h>

#define QUOTED_NAME " *= *[\"']([A-Za-z0-9._-]+)[\"']"

/* The extensions in a setup.py have a name= too, so only the arguments of setup() count. */
static const char *name_in_setup_py(struct reader *reader, const char *text)
{
    const char *call = match_first(reader, text, "^ *(setuptools\\.)?setup\\(") ? text : NULL;

    for (const char *at = call; at; at = strstr(at + 1, "setup("))
        if (at == text || strchr("\n .", at[-1]))
            call = at;

    const char *argument = call ? match_first(reader, call, "\\<(name *=[^,)]*)") : NULL;
    const char *constant = argument ? match_first(reader, argument, "= *([A-Za-z_]+) *$") : NULL;
    if (constant)
        return match_first(reader, text, TEXT(reader, "^ *%s" QUOTED_NAME, constant));
    return argument ? match_first(reader, argument, QUOTED_NAME) : NULL;
}

static const char *name_in_setup_cfg(struct reader *reader, const char *text)
{
    const char *section = strstr(text, "[metadata]"), *next = section ? strstr(section, "\n[") : NULL;

    if (next)
        section = TEXT(reader, "%.*s", (int)(next - section), section);
    return section ? match_first(reader, section, "^name *= *([A-Za-z0-9._-]+)") : NULL;
}

const char *declared_name(struct reader *reader, const char *directory)
{
    json_t *project = read_toml(reader, directory, "pyproject.toml");
    const char *names[] = {
        json_string_value(toml_at(project, "project.name")),
        json_string_value(toml_at(project, "tool.poetry.name")),
        match_first(reader, read_text(reader, directory, "PKG-INFO"), "^Name: *([A-Za-z0-9._-]+)"),
        name_in_setup_py(reader, read_text(reader, directory, "setup.py")),
        name_in_setup_cfg(reader, read_saved_text(reader, TEXT(reader, "%s/setup.cfg", directory))),
    };

    for (size_t i = 0; i < TB_COUNT(names); i++)
        if (names[i])
            return normal_name(reader, names[i]);
    return NULL;
}

static bool has_name(struct reader *reader, const struct tb_signature *signature,
                     const struct tb_requirement *requirement)
{
    struct tb_strv names = {(char *[]){(char *)signature->names, NULL}, signature->names != NULL};

    /* The index may have another project, or none, under a package's title. */
    return requirement->name && (lists_name(reader, &names, requirement->name) ||
                                 (requirement->via != TB_VIA_INDEX && tb_equal(signature->title, requirement->name)));
}

static bool has_repository(struct reader *reader, const struct tb_signature *signature,
                           const struct tb_requirement *requirement)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv patterns = {0};

    (void)reader;
    tb_strv_split(&patterns, signature->repositories && requirement->repository ? signature->repositories : "", " ");
    for (size_t i = 0; i < patterns.count; i++)
        if (fnmatch(patterns.items[i], requirement->repository, FNM_PATHNAME | FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_files(struct reader *reader, const struct tb_signature *signature,
                      const struct tb_requirement *requirement)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv files = {0};

    tb_strv_split(&files, signature->files && requirement->tree ? signature->files : "", " ");
    for (size_t i = 0; i < files.count; i++)
        if (!has_file(reader, requirement->tree, files.items[i]))
            return false;
    return files.count > 0;
}

static const struct tb_signature *find_signature(struct reader *reader, const struct tb_requirement *requirement)
{
    static bool (*const tests[])(struct reader *, const struct tb_signature *,
                                 const struct tb_requirement *) = {has_name, has_files, has_repository};

    for (size_t i = 0; i < TB_COUNT(tests); i++)
        for (const struct tb_signature *signature = reader->signatures; signature && signature->title; signature++)
            if (tests[i](reader, signature, requirement))
                return signature;
    return NULL;
}

static bool builds_with_torch(struct reader *reader, const struct tb_requirement *requirement)
{
    if (match_first(reader, requirement->build_requires ?: "", " torch([ <>=~;]|$)"))
        return true;
    return strstr(requirement->source, "torch.utils.cpp_extension") ||
           strstr(requirement->source, "from torch.utils import cpp_extension");
}

/* The check that flash-attn's setup.py began, and many have copied. */
static tb_version enforced_cuda(struct reader *reader, const char *source)
{
    return match_version(reader, source,
                         "^ *if [a-z_]*_version < Version\\([\"'](1[0-9]\\.[0-9])[\"']\\):[[:space:]]+raise\\>");
}

/* Of owner/name, or owner/name/directory. A directory named for torch holds a binding for it, and is not torch. */
static const char *name_of_repository(struct reader *reader, const char *repository)
{
    const char *binds = match_first(reader, repository, "^[^/]+/([^/]+)/(.*/)?(py)?torch$");

    return normal_name(reader, binds ? binds : tb_basename(repository));
}

static void add_other(struct reader *reader, struct tb_requirement requirement)
{
    struct tb_facts *facts = reader->facts;

    for (size_t i = 0; i < facts->other_count; i++)
        if (tb_equal(facts->others[i].source, requirement.source) && tb_equal(facts->others[i].name, requirement.name))
            return;
    requirement.name = reader_keep(reader, requirement.name);
    facts->others = tb_resize(facts->others, facts->other_count + 1, sizeof requirement);
    facts->others[facts->other_count++] = requirement;
}

bool add_identified(struct reader *reader, struct tb_requirement requirement)
{
    struct tb_facts *facts = reader->facts;
    const struct tb_signature *signature = find_signature(reader, &requirement);

    requirement.guessed = !signature && !(requirement.source && builds_with_torch(reader, &requirement));
    if (requirement.guessed && requirement.source) {
        add_other(reader, requirement);
        return false;
    }
    if (!requirement.name && signature && !signature->is_default)
        requirement.name = signature->title;
    if (!requirement.name && requirement.repository)
        requirement.name = name_of_repository(reader, requirement.repository);
    requirement.name = reader_keep(reader, requirement.name);
    requirement.description = reader_keep(reader, signature ? signature->title : NULL);
    requirement.prebuilt = signature && signature->prebuilt && requirement.via == TB_VIA_INDEX;
    requirement.uses_torch = !(signature && signature->without_torch);
    if (requirement.tree && requirement.uses_torch)
        requirement.code = read_code(reader, requirement.tree, requirement.source);
    requirement.min_cuda = requirement.source ? enforced_cuda(reader, requirement.source) : 0;
    for (size_t i = 0; i < facts->requirement_count; i++)
        if (tb_equal(facts->requirements[i].name, requirement.name))
            return !facts->requirements[i].guessed;
    facts->requirements = tb_resize(facts->requirements, facts->requirement_count + 1, sizeof requirement);
    facts->requirements[facts->requirement_count++] = requirement;
    return !requirement.guessed;
}

/* A library in C++ has it in macros. Between two releases it is neither. */
static const char *version_in_header(struct reader *reader, const char *directory)
{
    const char *path = last_match(reader, directory, "modules/core/include/*/core/version.hpp");
    TB_CLEANUP(tb_strv_done) struct tb_strv parts = {0};
    const char *text = path ? read_saved_text(reader, path) : "";

    match_all(text, "^#define [A-Z]+_VERSION_[A-Z]+ +([0-9]+)", &parts);
    return parts.count == 3 && !match_first(reader, text, "_VERSION_STATUS +\"-")
               ? TEXT(reader, "%s.%s.%s", parts.items[0], parts.items[1], parts.items[2])
               : NULL;
}

/* An sdist says its version in PKG-INFO. A checkout has it wherever its setup.py looks. */
static const char *declared_version(struct reader *reader, const char *directory, const char *name)
{
    TB_AUTO_FREE char *module = tb_format("%s/__init__.py", name ? name : ".");
    const struct {
        const char *file, *pattern;
    } places[] = {
        {"PKG-INFO", "^Version: *" VERSION_PATTERN},      {"version.txt", "^" VERSION_PATTERN},
        {"build_tools/VERSION.txt", "^" VERSION_PATTERN}, {module, "^__version__ *= *[\"']" VERSION_PATTERN},
        {"setup.py", "^ +version=[\"']" VERSION_PATTERN},
    };
    const char *version = NULL;

    for (char *dash = module; (dash = strchr(dash, '-'));)
        *dash = '_';
    for (size_t i = 0; i < TB_COUNT(places) && !version; i++)
        version = match_first(reader, read_text(reader, directory, places[i].file), places[i].pattern);
    return version ?: version_in_header(reader, directory);
}

/* Where no file names the package, the directory is probably named after its repository. */
bool add_tree(struct reader *reader, const char *directory)
{
    const char *setup_py = read_text(reader, directory, "setup.py"), *name = declared_name(reader, directory);
    const char *project = read_saved_text(reader, TEXT(reader, "%s/pyproject.toml", directory));
    const char *as_repository = TEXT(reader, "./%s", tb_basename(directory));
    struct tb_requirement requirement = {
        .via = TB_VIA_TREE,
        .name = name,
        .version = reader_keep(reader, declared_version(reader, directory, name)),
        .repository = !name && *setup_py ? reader_keep(reader, as_repository) : NULL,
        .tree = reader_keep(reader, directory),
        .source = reader_keep(reader, TEXT(reader, "%s\n%s", setup_py, project)),
    };

    read_stated(reader, &requirement, read_toml(reader, directory, "pyproject.toml"));
    return add_identified(reader, requirement);
}
