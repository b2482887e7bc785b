/* builtin.h: the files of data/, as embed-rules.sh builds them into the program. */
#ifndef TBUILD_DIAGNOSE_BUILTIN_H
#define TBUILD_DIAGNOSE_BUILTIN_H

extern const struct rule_file {
    const char *name; /* NULL in the last row */
    const unsigned char *text;
} builtin_rule_files[];

#endif
