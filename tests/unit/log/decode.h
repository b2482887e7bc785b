/* Runs the decoder over a log, for the suites of this folder. */
#ifndef TBUILD_TESTS_DECODE_H
#define TBUILD_TESTS_DECODE_H

#include "suite.h"
#include "tbuild/log.h"

/* Feeds the bytes in chunks of this size. */
void decode(const char *bytes, size_t length, size_t chunk, void (*on_line)(void *, struct tb_line *), void *data);
void decode_text(const char *text, void (*on_line)(void *, struct tb_line *), void *data);

#endif
