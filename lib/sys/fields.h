/* fields.h: the kernel's files of "name value" lines. */
#ifndef TBUILD_SYS_FIELDS_H
#define TBUILD_SYS_FIELDS_H

#include "tbuild/base.h"

enum { TB_FIELDS_SIZE = 16384 }; /* holds /proc/vmstat, the longest */

bool tb_fields_read(const char *folder, const char *file, char text[TB_FIELDS_SIZE]);
/* The number after `name` at the start of a line, or 0. The name includes its separator. */
uint64_t tb_field(const char *text, const char *name);

#endif
