/* decoder.h: bytes in, as people bring them; clean lines of bounded length out. */
#ifndef TBUILD_DIAGNOSE_DECODER_H
#define TBUILD_DIAGNOSE_DECODER_H

#include "tbuild/base.h"

/* Of a longer line, the start and the end are kept: that is where tools say what went wrong. */
enum { LINE_HEAD = 1536, LINE_TAIL = 512, LINE_RAW_MAX = LINE_HEAD + LINE_TAIL + 8, LINE_TEXT_MAX = 2 * LINE_RAW_MAX };

struct line {
    uint64_t number;  /* what carriage returns separate shares one number, as in an editor */
    const char *text; /* printable UTF-8, without colour codes, a relay's prefix or its indent */
    const char *key;  /* the same with every kind of quotation mark as ', for matching */
    size_t text_length, key_length;
    unsigned indent;
};

enum { SNIFF_BYTES = 32 };

struct decoder {
    void (*on_line)(void *, const struct line *);
    void *data;
    enum { ENCODING_UNKNOWN, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE } encoding;
    unsigned char held[SNIFF_BYTES]; /* the first bytes, until they tell the encoding; then half of a UTF-16 unit */
    size_t held_count;
    uint32_t high_surrogate;
    uint64_t newlines;
    bool line_begun; /* a carriage return has already ended part of this line */
    char head[LINE_HEAD], tail[LINE_TAIL];
    uint64_t length; /* of the line so far, kept or not */
};

void decoder_feed(struct decoder *decoder, const char *bytes, size_t length);
void decoder_finish(struct decoder *decoder);

/* strip_escapes.c. `text` and `key` have room for LINE_TEXT_MAX bytes, and the line points into them. */
void strip_escapes(const char *raw, size_t length, char *text, char *key, struct line *line);
/* Writes the key of a text, which is never longer, and returns its length. */
size_t fold_quotation_marks(const char *text, char *key);
/* strip_prefix.c. Skips what Docker, CI services, journalctl and mail put before each line. */
const char *strip_prefixes(const char *text);

#endif
