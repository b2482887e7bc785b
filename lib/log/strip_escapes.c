/* Undoes what terminals, encodings and forums do to a line. */
#include "line.h"

#include <endian.h>

enum { ESCAPE = 0x1b, BELL = 0x07 };

typedef signed char sixteen_bytes __attribute__((vector_size(16)));

/* It works on one signed byte and on a vector of them alike. A backslash differs from ^ in one bit. */
#define IS_ODD(x) (((x) < ' ') | ((x) == 0x7f) | (((x) | 2) == '^') | ((x) == '`') | ((x) == '"'))

/* How many of sixteen bytes come before the first odd one. */
static size_t plain_in_block(const char *at)
{
    sixteen_bytes bytes;
    uint64_t halves[2];

    memcpy(&bytes, at, sizeof bytes);
    bytes = IS_ODD(bytes);
    memcpy(halves, &bytes, sizeof halves);
    if ((halves[0] | halves[1]) == 0)
        return sizeof bytes;
    return halves[0] ? __builtin_ctzll(le64toh(halves[0])) / 8 : 8 + __builtin_ctzll(le64toh(halves[1])) / 8;
}

/* Copies printable ASCII that needs no thought, and returns how much. Nearly all of a log is, so this sets the pace. */
static size_t copy_plain(const char *from, size_t length, char *to)
{
    const size_t block = sizeof(sixteen_bytes);
    size_t done = 0;

    while (length >= block && done < length) {
        size_t at = TB_MIN(done, length - block), plain = plain_in_block(from + at);

        memcpy(to + at, from + at, block);
        done = at + plain;
        if (plain < block)
            return done;
    }
    for (; done < length && !IS_ODD((signed char)from[done]); done++)
        to[done] = from[done];
    return done;
}

/* Takes what follows an ESC, and returns what follows the whole sequence (ECMA-48). */
static const char *skip_sequence(const char *at, const char *end)
{
    if (at < end && *at && strchr("]PX^_", *at)) {
        while (at < end && *at != BELL && *at != ESCAPE)
            at++;
        return at < end && *at == BELL ? at + 1 : at;
    }
    bool csi = at < end && *at == '[';
    for (at += csi; at < end && *at >= ' ' && *at < (csi ? '@' : '0');)
        at++;
    return at < end && *at >= '0' && *at <= '~' ? at + 1 : at;
}

/* The length of a colour code whose ESC was lost in a paste, and shows as "^[" or as U+FFFD, or 0. */
static size_t orphan_code_length(const char *at, const char *end)
{
    const char *start = at;

    if (end - at > 3 && memcmp(at, "^[[", 3) == 0)
        return skip_sequence(at + 2, end) - start;
    if (end - at > 4 && memcmp(at, "\xef\xbf\xbd[", 4) == 0)
        return skip_sequence(at + 3, end) - start;
    return 0;
}

/* Copies one character that is not ASCII. A byte that is not UTF-8 is taken for Latin-1. */
static const char *copy_wide(const char *at, const char *end, char **out)
{
    size_t length = tb_utf8_length(at, end - at);
    unsigned char latin = length == 0 ? at[0] : (unsigned char)at[0] == 0xc2 ? at[1] : 0;

    if (latin == 0xa0) {
        *(*out)++ = ' ';
    } else if (latin >= 0x91 && latin <= 0x94 && length == 0) {
        *(*out)++ = '\''; /* Windows-1252's quotation marks */
    } else if (latin > 0xa0) {
        *(*out)++ = 0xc0 | latin >> 6;
        *(*out)++ = 0x80 | (latin & 0x3f);
    } else if (latin == 0 && !(length == 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)) {
        *out = mempcpy(*out, at, length);
    }
    return at + TB_MAX(length, 1);
}

/* Copies what one odd byte begins, or leaves it out. Returns what follows. */
static const char *copy_odd(const char *at, const char *end, char **out)
{
    unsigned char byte = *at;
    size_t orphan = orphan_code_length(at, end);
    bool escapes_markdown = byte == '\\' && end - at > 1 && at[1] && strchr("*_[]<>#", at[1]);

    if (orphan > 0)
        return at + orphan;
    if (byte >= 0x80)
        return copy_wide(at, end, out);
    if (byte == ESCAPE)
        return skip_sequence(at + 1, end);
    if ((byte >= ' ' || byte == '\t') && byte != 0x7f && !escapes_markdown)
        *(*out)++ = byte;
    return at + 1;
}

static char *copy_printable(const char *at, const char *end, char *out)
{
    while (at < end) {
        at = copy_odd(at, end, &out);

        size_t plain = copy_plain(at, end - at, out);
        at += plain;
        out += plain;
    }
    return out;
}

static size_t quotation_mark_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    if (at[0] == '"' || at[0] == '`')
        return 1;
    if (at[0] == 0xc2 && (at[1] == 0xab || at[1] == 0xbb))
        return 2;
    return at[0] == 0xe2 && at[1] == 0x80 && at[2] >= 0x98 && at[2] <= 0x9e ? 3 : 0;
}

size_t tb_fold_quotes(const char *text, char *key)
{
    const char *end = text + strlen(text);
    char *out = key;

    while (text < end) {
        size_t mark = quotation_mark_length(text);

        *out++ = mark > 0 ? '\'' : *text;
        text += TB_MAX(mark, 1);

        size_t plain = copy_plain(text, end - text, out);
        text += plain;
        out += plain;
    }
    *out = '\0';
    return out - key;
}

void strip_escapes(const char *raw, size_t length, char *text, char *key, struct tb_line *line)
{
    size_t copied = copy_plain(raw, length, text);
    bool plain = copied == length;
    char *end = copy_printable(raw + copied, raw + length, text + copied);

    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';

    const char *start = strip_prefixes(text);
    for (line->indent = 0; *start == ' ' || *start == '\t'; start++)
        line->indent++;
    line->text = start;
    line->key = plain ? start : key;
    line->text_length = end - start;
    line->key_length = plain ? line->text_length : tb_fold_quotes(start, key);
}
