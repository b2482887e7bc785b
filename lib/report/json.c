/* Writes results as the fields of a report (docs/report.md). */
#include "tbuild/report.h"

static json_t *vars_json(const struct tb_strv *vars)
{
    json_t *object = json_object();

    for (size_t i = 0; i < vars->count; i++) {
        TB_AUTO_FREE char *name = tb_name_of(vars->items[i]);

        json_object_set_new(object, name, tb_json_text(tb_vars_get(vars, name)));
    }
    return object;
}

void tb_vars_add_json(struct tb_strv *vars, const json_t *object)
{
    const char *name;
    json_t *value;

    json_object_foreach((json_t *)object, name, value) {
        if (json_is_string(value))
            tb_strv_take(vars, tb_format("%s=%s", name, json_string_value(value)));
        else if (json_is_number(value))
            tb_strv_take(vars, tb_format("%s=%.0f", name, json_number_value(value)));
    }
}

json_t *tb_progress_json(struct tb_progress progress)
{
    if (progress.percent < 0)
        return json_null();
    if (progress.total == 0)
        return json_pack("{s:i}", "percent", progress.percent);
    return json_pack("{s:i,s:i,s:i}", "percent", progress.percent, "done", (int)progress.done, "total",
                     (int)progress.total);
}

static json_t *error_json(const struct tb_error *error)
{
    return json_pack("{s:I,s:o,s:s,s:i}", "line", (json_int_t)error->line, "text", tb_json_text(error->text), "kind",
                     error->kind, "count", (int)TB_MIN(error->count, INT32_MAX));
}

static json_t *cause_json(const struct tb_error *cause)
{
    if (!cause->text)
        return json_null();

    json_t *object = error_json(cause), *context = json_array();
    for (size_t i = 0; i < cause->context_count; i++)
        json_array_append_new(context, json_pack("{s:I,s:o}", "line", (json_int_t)cause->context[i].number, "text",
                                                 tb_json_text(cause->context[i].text)));
    json_object_set_new(object, "file", tb_json_text(cause->file));
    json_object_set_new(object, "file_line", cause->file ? json_integer(cause->file_line) : json_null());
    json_object_set_new(object, "why", tb_json_text(cause->why));
    json_object_set_new(object, "context", context);
    if (cause->symbols.count > 0)
        json_object_set_new(object, "symbols", vars_json(&cause->symbols));
    return object;
}

static json_t *remedy_json(const struct tb_remedy *remedy)
{
    if (tb_remedy_is_empty(remedy))
        return json_null();

    json_t *object = json_object();
    if (remedy->set.count > 0)
        json_object_set_new(object, "set", vars_json(&remedy->set));
    if (remedy->append.count > 0)
        json_object_set_new(object, "append", vars_json(&remedy->append));
    if (remedy->fresh_cache)
        json_object_set_new(object, "fresh_cache", json_true());
    if (remedy->fewer_jobs)
        json_object_set_new(object, "fewer_jobs", json_true());
    if (remedy->retry)
        json_object_set_new(object, "retry", json_true());
    return object;
}

static json_t *other_failures_json(const struct tb_diagnosis *diagnosis)
{
    json_t *others = json_array();

    for (size_t i = 0; i < diagnosis->other_count; i++) {
        json_t *other = error_json(&diagnosis->others[i].error);

        json_object_set_new(other, "target", tb_json_text(diagnosis->others[i].target));
        json_array_append_new(others, other);
    }
    return others;
}

json_t *tb_diagnosis_json(const struct tb_diagnosis *diagnosis)
{
    json_t *report =
        json_pack("{s:i,s:s,s:n}", "format", 1, "outcome", diagnosis->failed ? "failed" : "ok", "exit_status");

    json_object_set_new(report, "cause", cause_json(&diagnosis->cause));
    json_object_set_new(report, "advice", tb_json_texts(diagnosis->advice.items));
    json_object_set_new(report, "log", json_null());
    json_object_set_new(report, "target", tb_json_text(diagnosis->target));
    json_object_set_new(report, "progress", tb_progress_json(diagnosis->progress));
    json_object_set_new(report, "remedy", remedy_json(&diagnosis->remedy));
    json_object_set_new(report, "other_failures", other_failures_json(diagnosis));
    json_object_set_new(report, "learned",
                        json_pack("{s:o,s:o}", "facts", vars_json(&diagnosis->learned_facts), "variables",
                                  vars_json(&diagnosis->learned_variables)));
    return report;
}
