/* redact.h: takes out of a text what should not be posted in public. */
#ifndef TBUILD_REPORT_REDACT_H
#define TBUILD_REPORT_REDACT_H

#include "tbuild/base.h"

/* Adds the text with home folders as ~, and with passwords, tokens and keys as <removed>. `home` may be NULL. */
void redact(const char *text, const char *home, struct tb_buf *out);
char *mask_secrets(const char *text); /* the same, but for home folders */
/* Adds the words of a command, masked so. Returns whether any has changed. */
bool mask_command(const struct tb_strv *command, struct tb_strv *masked);

#endif
