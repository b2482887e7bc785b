/* The Python that the command will really run. */
#include "../reader.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIAL_LIMIT_MS = 180000 }; /* a board takes most of a minute to start CUDA for the first time */

/* For Python 2.7 and later. It finds the modules named by its arguments without importing them, and never in the
 * current folder. */
static const char describe_python[] =
    "import sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "import json, site, sysconfig\n"
    "def find(name):\n"
    "    try:\n"
    "        if sys.version_info[0] == 2:\n"
    "            return __import__('pkgutil').find_loader(name).get_filename(name)\n"
    "        return __import__('importlib.util').util.find_spec(name).origin or ''\n"
    "    except AttributeError:\n"
    "        return None\n"
    "    except Exception:\n"
    "        return ''\n"
    "print('tbuild:' + json.dumps({\n"
    "    'path': sys.executable,\n"
    "    'version': '%d.%d.%d' % sys.version_info[:3],\n"
    "    'include': sysconfig.get_path('include'),\n"
    "    'config': sysconfig.get_config_var('INCLUDEPY'),\n"
    "    'sites': [sysconfig.get_path('platlib')] + getattr(site, 'getsitepackages', list)()[:1],\n"
    "    'search': sys.path,\n"
    "    'virtual': hasattr(sys, 'real_prefix') or getattr(sys, 'base_prefix', sys.prefix) != sys.prefix,\n"
    "    'modules': dict((name, find(name)) for name in sys.argv[1:])}))\n";

json_t *python_answer(const char *output, struct tb_buf *rest)
{
    json_t *fields = json_object();

    while (*output) {
        size_t length = strcspn(output, "\n");
        const char *tagged = tb_after(output, "tbuild:");
        json_t *object = tagged ? json_loadb(tagged, output + length - tagged, 0, NULL) : NULL;

        length += output[length] == '\n';
        if (json_object_update(fields, object) < 0 && rest)
            tb_buf_add(rest, output, length);
        json_decref(object);
        output += length;
    }
    return fields;
}

json_t *run_trial(const char *const *words, const struct tb_strv *vars, struct tb_buf *output)
{
    struct probe_setting setting = {vars, "/", TRIAL_LIMIT_MS};
    TB_CLEANUP(probe_done) struct probe probe = {0};

    probe_start(&probe, &setting, words);
    json_t *fields = python_answer(probe_finish(&probe), output);
    if (probe.cut_short)
        tb_buf_printf(output, TB_TRIAL_CUT_SHORT ", or did not finish within %s\n",
                      tb_duration_label(TRIAL_LIMIT_MS).text);
    else if (WIFSIGNALED(probe.wait_status))
        tb_buf_printf(output, "%s%s\n", strsignal(WTERMSIG(probe.wait_status)),
                      WCOREDUMP(probe.wait_status) ? " (core dumped)" : "");
    return fields;
}

/* The pip that a user would type beside this Python: pip3 for python3. */
static const char *usual_pip(struct reader *reader)
{
    const char *pip3 = find_program(reader, "pip3");
    bool named_3 = tb_after(tb_basename(reader->facts->command.python), "python3");

    return named_3 && pip3 ? pip3 : find_program(reader, "pip");
}

void start_python(struct reader *reader)
{
    const struct tb_facts *facts = reader->facts;
    const char *python = facts->command.python;
    struct tb_strv words = {0};

    if (!python)
        return;
    tb_strv_add(&words, python);
    tb_strv_split(&words, "-B -c", " ");
    tb_strv_add(&words, describe_python);
    tb_strv_split(&words, facts->source.project == TB_PROJECT_EXTENSION ? "torch" : "numpy cmake", " ");
    tb_strv_split(&words, "pip setuptools wheel", " ");
    for (size_t i = 0; i < facts->source.modules.count; i++)
        tb_strv_add(&words, match_first(reader, facts->source.modules.items[i], "[^=]+"));
    start_probe(reader, PROBE_PYTHON, (const char *const *)words.items);
    tb_strv_done(&words);

    const char *pip = usual_pip(reader);
    if (pip && !script_python(reader, pip) &&
        !same_file(reader, parent_folder(reader, pip), parent_folder(reader, python)))
        START_PROBE(reader, PROBE_PIP, pip, "--version");
}

/* A folder that does not exist yet needs the right to make it. */
static bool can_write(struct reader *reader, const char *folder)
{
    while (access(folder, F_OK) < 0 && strlen(folder) > 1)
        folder = parent_folder(reader, folder);
    return access(folder, W_OK) == 0;
}

/* Distributions disagree with their own sysconfig on where packages go, so either answer will do. */
static const char *find_unwritable(struct reader *reader, const json_t *sites)
{
    const char *home = command_variable(reader, "HOME"), *site = NULL;

    if (home && has_file(reader, home, ".pydistutils.cfg"))
        return NULL;
    for (size_t i = 0; i < json_array_size(sites); i++) {
        site = json_string_value(json_array_get(sites, i));
        if (!site || can_write(reader, site))
            return NULL;
    }
    return site;
}

static bool pip_is_foreign(struct reader *reader, const char *pip)
{
    const struct tb_python *python = &reader->facts->python;
    const char *owner = script_python(reader, pip);
    tb_version version = match_version(reader, await_answer(reader, PROBE_PIP), "\\(python " VERSION_PATTERN);

    if (!owner)
        return version && version != TB_SERIES(python->version);
    if (same_file(reader, owner, reader->facts->command.python) && !python->virtual)
        return false;
    /* Virtual environments link to one interpreter, and differ only by folder. */
    return !same_file(reader, owner, python->path) ||
           !same_file(reader, parent_folder(reader, owner), parent_folder(reader, python->path));
}

/* An extension is built by the installed torch, which knows only the architectures that it lists. */
static void read_installed_torch(struct reader *reader, const char *init_py)
{
    struct tb_python *python = &reader->facts->python;
    const char *folder = parent_folder(reader, init_py);
    const char *list = match_first(reader, read_text(reader, folder, "utils/cpp_extension.py"),
                                   "supported_arches *= *\\[(([^]]|\n)*)");
    const char *version_py = read_text(reader, folder, "version.py");
    const char *header = read_text(reader, folder, "include/torch/csrc/api/include/torch/all.h");
    python->has_torch = true;
    python->torch = match_version(reader, version_py, "^__version__.*= *['\"]" VERSION_PATTERN);
    python->torch_rocm = TB_SERIES(match_version(reader, version_py, "^hip.*= *['\"]" VERSION_PATTERN));
    python->torch_standard =
        TB_MAJOR(match_version(reader, TEXT(reader, "%s%s", header, read_text(reader, folder, "include/ATen/ATen.h")),
                               "C\\+\\+([0-9]+) or later"));
    python->torch_lacks_cuda = match_first(reader, version_py, "^cuda.*= *None");
    python->torch_cuda = match_version(reader, version_py, "^cuda.*= *['\"]" VERSION_PATTERN);
    match_all(list ? list : "", "[0-9]+\\.[0-9][a-z]?", &python->torch_arch_names);
    for (size_t i = 0; i < python->torch_arch_names.count; i++)
        tb_versions_add(&python->torch_archs, tb_version_parse(python->torch_arch_names.items[i]));
}

static void read_modules(struct reader *reader, json_t *modules)
{
    const char *name, *torch = tb_json_get_text(modules, "torch"), *pip = tb_json_get_text(modules, "pip");
    json_t *origin;

    json_object_foreach(modules, name, origin) {
        if (json_is_null(origin))
            tb_strv_add(&reader->facts->python.missing, name);
    }
    if (pip && *pip)
        reader->facts->python.pip = match_version(reader, read_text(reader, parent_folder(reader, pip), "__init__.py"),
                                                  "^__version__ *= *['\"]" VERSION_PATTERN);
    if (torch && *torch)
        read_installed_torch(reader, torch);
}

static void read_sites(struct reader *reader, const json_t *folders)
{
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (json_is_string(json_array_get(folders, i)))
            tb_strv_add(&reader->sites, json_string_value(json_array_get(folders, i)));
}

void finish_python(struct reader *reader)
{
    struct tb_python *python = &reader->facts->python;
    json_t *fields = python_answer(await_answer(reader, PROBE_PYTHON), NULL);
    const char *include = tb_json_get_text(fields, "include"), *config = tb_json_get_text(fields, "config");

    python->path = reader_keep(reader, tb_json_get_text(fields, "path"));
    python->version = tb_version_parse(tb_json_get_text(fields, "version"));
    python->virtual = json_is_true(json_object_get(fields, "virtual"));
    python->lacks_headers =
        include && config && !has_file(reader, include, "Python.h") && !has_file(reader, config, "Python.h");
    python->unwritable = reader_keep(reader, find_unwritable(reader, json_object_get(fields, "sites")));
    python->has_own_ninja = python->path && has_file(reader, parent_folder(reader, python->path), "ninja");
    read_sites(reader, json_object_get(fields, "search"));
    read_modules(reader, json_object_get(fields, "modules"));

    const char *pip = python->path ? usual_pip(reader) : NULL;
    if (pip && pip_is_foreign(reader, pip))
        python->other_pip = reader_keep(reader, pip);
    json_decref(fields);
}
