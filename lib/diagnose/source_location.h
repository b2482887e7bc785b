/* source_location.h: the source files and line numbers that messages name. */
#ifndef TBUILD_DIAGNOSE_SOURCE_LOCATION_H
#define TBUILD_DIAGNOSE_SOURCE_LOCATION_H

#include "tbuild/base.h"

/* It points into the text that it was read from. */
struct source_location {
    const char *file;
    size_t file_length;
    unsigned line;
    const char *rest; /* what follows the line and the column */
};

/* Reads "a.c:3:5" or "a.cu(3)" at the start of the text. */
bool location_read(const char *text, struct source_location *location);
/* The same after the words with which compilers, CMake and Python introduce a place. */
bool location_read_introduced(const char *text, struct source_location *location);
/* Whether the text is a place and then a message. */
bool starts_with_location(const char *text);
/* Whether the file is one that a compiler is given, and not a header. */
bool location_is_unit(const struct source_location *location);
/* Whether a target such as dir/a.cpp.o or a.o is named after the unit a.cpp. */
bool target_is_made_from(const char *target, const char *unit);
bool target_is_object(const char *target);
/* Whether it is one that usually runs another make, as "all" and "install" do. */
bool target_gathers_others(const char *target);
/* Whether CMake made it only to see if it could. */
bool target_is_probe(const char *target);

#endif
