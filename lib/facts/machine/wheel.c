#include "../reader.h"

#include <errno.h>
#include <stdlib.h>

enum { TAGS_LIMIT_MS = 30000 }; /* importing pip takes seconds on a board */

/* pip itself is asked, since an old one rejects tags that the interpreter could load. Without pip, the plain ones. */
static const char list_tags[] =
    "import sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "import importlib, json, re, sysconfig\n"
    "python = 'cp%d%d' % sys.version_info[:2]\n"
    "platform = re.sub('[-.]', '_', sysconfig.get_platform())\n"
    "tags, pip = [(python, python + getattr(sys, 'abiflags', 'mu'), platform), (python[:3].replace('cp', 'py'), "
    "'none', 'any')], None\n"
    "for name in 'pip._internal.utils.compatibility_tags', 'pip._internal.pep425tags', 'pip.pep425tags':\n"
    "    try:\n"
    "        tags, pip = importlib.import_module(name).get_supported(), sys.modules['pip'].__version__\n"
    "        break\n"
    "    except Exception:\n"
    "        pass\n"
    "tags = ['-'.join(tag) if isinstance(tag, tuple) else str(tag) for tag in tags]\n"
    "print('tbuild:' + json.dumps({'path': sys.executable, 'pip': pip, 'tags': ' '.join(tags)}))\n";

static json_t *ask_for_tags(struct reader *reader, const char *program)
{
    bool is_pip = tb_after(tb_basename(program), "pip");
    const char *words[] = {is_pip ? pip_python(reader, program) : find_program(reader, program), "-B", "-c", list_tags,
                           NULL};
    struct probe_setting setting = probe_setting(reader, PROBE_PYTHON);

    setting.limit_ms = TAGS_LIMIT_MS;
    probe_start(&reader->probes[PROBE_PYTHON], &setting, words);
    return python_answer(await_answer(reader, PROBE_PYTHON), NULL);
}

int tb_wheel_target_read(struct tb_wheel_target *target, const char *program, const struct tb_strv *vars)
{
    struct tb_facts facts;
    struct reader reader;

    reader_init(&reader, &facts, vars);
    json_t *fields = ask_for_tags(&reader, program);
    const char *path = tb_json_get_text(fields, "path"), *pip = tb_json_get_text(fields, "pip");
    const char *tags = tb_json_get_text(fields, "tags");
    bool answered = path && tags && *tags;

    if (answered) {
        *target = (struct tb_wheel_target){.python = tb_strdup(path), .pip = pip ? tb_strdup(pip) : NULL};
        tb_strv_split(&target->tags, tags, " ");
    }
    json_decref(fields);
    reader_done(&reader);
    tb_facts_done(&facts);
    return answered ? 0 : -ENOENT;
}

void tb_wheel_target_done(struct tb_wheel_target *target)
{
    free(target->python);
    free(target->pip);
    tb_strv_done(&target->tags);
}
