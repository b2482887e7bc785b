/* report.h: a JSON report (docs/report.md), written for people. Any of its fields may be missing. */
#ifndef TBUILD_REPORT_H
#define TBUILD_REPORT_H

#include "tbuild/diagnose.h"

/* The part of a report that a log alone can give. Its `exit_status` and `log` are null. */
json_t *tb_diagnosis_json(const struct tb_diagnosis *diagnosis);
json_t *tb_progress_json(struct tb_progress progress);
/* Adds the strings and numbers of an object, such as a report's `facts`, as NAME=value. The object may be NULL. */
void tb_vars_add_json(struct tb_strv *vars, const json_t *object);

/* The last screen: safe for a terminal, and within 80 by 24 where the cause allows. */
void tb_report_text(const json_t *report, bool colour, struct tb_buf *out);
/* What a maintainer asks for in a bug report, without home folders or anything that looks like a secret. */
void tb_report_markdown(const json_t *report, const char *home /* or NULL */, struct tb_buf *out);
/* One self-contained page, for a finished or a running build. Its size does not grow with the build's length. */
void tb_report_html(const json_t *report, struct tb_buf *out);
/* The last screen as one line that GitHub Actions shows as an error. Nothing, for a build that did not fail. */
void tb_report_annotation(const json_t *report, struct tb_buf *out);

#endif
