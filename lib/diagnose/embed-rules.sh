#!/bin/sh
# Prints C source that holds the given rule files, without their comments and examples. It runs no compiled program, so
# it works when cross-compiling.
set -eu

printf '#include "tbuild/base.h"\n\n'
printf 'const struct rule_file { const char *name; const unsigned char *text; } builtin_rule_files[] = {\n'
for file in "$@"; do
    printf '{"%s", (const unsigned char[]){\n' "${file##*/}"
    LC_ALL=C sed -E '/^(#|example:|then:|expect:)/d' "$file" | od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g'
    printf '0}},\n'
done
printf '{NULL, NULL}};\n'
