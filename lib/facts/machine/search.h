/* search.h: a walk through folders, for files of a name. */
#ifndef TBUILD_FACTS_SEARCH_H
#define TBUILD_FACTS_SEARCH_H

#include "tbuild/facts.h"

/* Takes a struct tb_search, and writes each match to standard output as a line. It runs as a probe: a disk can hang. */
void search_files(void *data);

#endif
