/* tbuild doctor FILE.whl. "Not supported on this platform" most often means that `pip` belongs to another Python, so
 * each pip on PATH is judged. */
#include "commands.h"
#include "doctor.h"
#include "say.h"
#include "tbuild/plan.h"

#include <string.h>
#include <unistd.h>

static const char *const installers[] = {"python3", "pip3", "pip"};

/* python, python3 and python3.6 in one folder are the same if they also give the same answer. */
static bool is_repeat(const json_t *verdicts, const json_t *verdict, const char *python)
{
    for (size_t i = 0; i < json_array_size(verdicts); i++) {
        const json_t *earlier = json_array_get(verdicts, i);

        if (strncmp(tb_json_get_text(earlier, "python"), python, tb_basename(python) - python) == 0 &&
            json_equal(json_object_get(earlier, "tags"), json_object_get(verdict, "tags")))
            return true;
    }
    return false;
}

/* False when the name is not a wheel's. */
static bool judge(json_t *verdicts, const char *name, const char *installer, const struct tb_strv *vars)
{
    struct tb_wheel_target target;

    if (tb_wheel_target_read(&target, installer, vars) < 0)
        return true;

    json_t *verdict = tb_wheel_judge(name, &target);
    bool valid = verdict;
    if (valid && !is_repeat(verdicts, verdict, target.python)) {
        json_object_set_new(verdict, "command", json_string(installer));
        json_object_set_new(verdict, "python", tb_json_text(target.python));
        json_object_set_new(verdict, "pip", tb_json_text(target.pip));
        json_array_append(verdicts, verdict);
    }
    json_decref(verdict);
    tb_wheel_target_done(&target);
    return valid;
}

static void add_verdict(struct tb_buf *page, const json_t *verdict, const char *path)
{
    const json_t *tags = json_object_get(verdict, "tags"), *advice = json_object_get(verdict, "advice");
    const char *pip = tb_json_get_text(verdict, "pip"), *python = tb_json_get_text(verdict, "python");
    bool supported = json_is_true(json_object_get(verdict, "supported"));
    struct tb_buf command = {0};

    add_line(page, "%s (%s, %s%s) %s this wheel", tb_json_get_text(verdict, "command"), python, pip ? "pip " : "no pip",
             pip ? pip : "", supported ? "takes" : "does not take");
    for (size_t i = 0; i < json_array_size(tags); i++) {
        const json_t *tag = json_array_get(tags, i);

        add_line(page, "  %-8s  %s: %s", tb_json_get_text(tag, "part"), tb_json_get_text(tag, "value"),
                 tb_json_get_text(tag, "text"));
    }
    for (size_t i = 0; i < json_array_size(advice); i++)
        add_line(page, "  try: %s", json_string_value(json_array_get(advice, i)));
    tb_buf_add_quoted(&command, python);
    tb_buf_puts(&command, " -m pip install ");
    tb_buf_add_quoted(&command, path);
    if (supported)
        add_line(page, "  install it with: %s", command.data);
    tb_buf_done(&command);
}

static int report_verdicts(json_t *verdicts, const char *path, bool json)
{
    struct tb_buf page = {0};

    for (size_t i = 0; i < json_array_size(verdicts); i++)
        add_verdict(&page, json_array_get(verdicts, i), path);
    return print_diagnosis(json_pack("{si so sO sO}", "format", 1, "wheel", tb_json_text(tb_basename(path)),
                                     "supported", json_object_get(json_array_get(verdicts, 0), "supported"),
                                     "installers", verdicts),
                           &page, json, 0);
}

int doctor_wheel(const char *path, bool json)
{
    json_t *verdicts = json_array();
    struct tb_strv vars = {0};
    bool valid = true;
    int status;

    tb_strv_add_all(&vars, environ);
    for (size_t i = 0; i < TB_COUNT(installers) && valid; i++)
        valid = judge(verdicts, tb_basename(path), installers[i], &vars);
    if (!valid)
        status =
            fail("pip goes by a wheel's name, and %s is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl: give the file its "
                 "first name back",
                 tb_basename(path));
    else if (json_array_size(verdicts) == 0)
        status = fail("there is no working python3 or pip on PATH");
    else
        status = report_verdicts(verdicts, path, json);
    json_decref(verdicts);
    tb_strv_done(&vars);
    return status;
}
