/* Splits bytes into lines, in UTF-8, UTF-16 or Latin-1, and however they arrive in chunks. */
#include "line.h"

static void keep(struct tb_decoder *decoder, const char *bytes, size_t length)
{
    if (decoder->length < TB_LINE_HEAD) {
        size_t taken = TB_MIN(length, TB_LINE_HEAD - decoder->length);

        memcpy(decoder->head + decoder->length, bytes, taken);
        decoder->length += taken;
        bytes += taken;
        length -= taken;
    }
    if (length == 0)
        return;

    size_t fresh = TB_MIN(length, TB_LINE_TAIL), had = TB_MIN(decoder->length - TB_LINE_HEAD, TB_LINE_TAIL);
    size_t old = TB_MIN(had, TB_LINE_TAIL - fresh);
    memmove(decoder->tail, decoder->tail + had - old, old);
    memcpy(decoder->tail + old, bytes + length - fresh, fresh);
    decoder->length += length;
}

static void emit(struct tb_decoder *decoder, const char *raw, size_t length)
{
    char text[TB_LINE_TEXT_MAX], key[TB_LINE_TEXT_MAX];
    struct tb_line line; /* not zeroed: its target is large, and this runs for every line */

    line.number = decoder->newlines + 1;
    strip_escapes(raw, length, text, key, &line);
    parse_line(&line);
    unwrap(decoder, &line);
}

static void emit_kept(struct tb_decoder *decoder)
{
    static const char gap[5] = " ... ";
    char raw[TB_LINE_HEAD + sizeof gap + TB_LINE_TAIL];
    char *end = mempcpy(raw, decoder->head, TB_MIN(decoder->length, TB_LINE_HEAD));

    if (decoder->length > TB_LINE_HEAD + TB_LINE_TAIL)
        end = mempcpy(end, gap, sizeof gap);
    end = mempcpy(end, decoder->tail, TB_MIN(tb_less(decoder->length, TB_LINE_HEAD), TB_LINE_TAIL));
    decoder->length = 0;
    emit(decoder, raw, end - raw);
}

/* Takes the last bytes before a carriage return or a newline. */
static void end_part(struct tb_decoder *decoder, const char *bytes, size_t length, char terminator)
{
    bool empty = decoder->length + length == 0;

    if (decoder->length > 0 || length > TB_LINE_HEAD) {
        keep(decoder, bytes, length);
        emit_kept(decoder);
    } else if (!empty || (terminator == '\n' && !decoder->line_begun)) {
        emit(decoder, bytes, length);
    }
    decoder->line_begun = terminator == '\r' && (decoder->line_begun || !empty);
    decoder->newlines += terminator == '\n';
}

static const char *find_or_end(const char *bytes, const char *end, char wanted)
{
    const char *found = memchr(bytes, wanted, end - bytes);

    return found ? found : end;
}

static void split(struct tb_decoder *decoder, const char *bytes, size_t length)
{
    const char *end = bytes + length;
    const char *newline = find_or_end(bytes, end, '\n'), *carriage = find_or_end(bytes, end, '\r');

    for (const char *stop; (stop = TB_MIN(newline, carriage)) < end;) {
        end_part(decoder, bytes, stop - bytes, *stop);
        bytes = stop + 1;
        if (stop == newline)
            newline = find_or_end(bytes, end, '\n');
        else
            carriage = find_or_end(bytes, end, '\r');
    }
    keep(decoder, bytes, end - bytes);
}

static char *put_utf8(char *out, uint32_t code)
{
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *out++ = lead[extra] | code >> 6 * extra;
    while (extra-- > 0)
        *out++ = 0x80 | (code >> 6 * extra & 0x3f);
    return out;
}

static char *put_utf16_unit(struct tb_decoder *decoder, char *out, uint32_t unit)
{
    uint32_t high = decoder->high_surrogate;

    decoder->high_surrogate = unit >> 10 == 0x36 ? unit : 0;
    if (unit >> 11 != 0x1b)
        return put_utf8(out, unit);
    return high && unit >> 10 == 0x37 ? put_utf8(out, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff))) : out;
}

/* iconv would need its conversion modules, which small containers lack. */
static void split_utf16(struct tb_decoder *decoder, const char *bytes, size_t length)
{
    bool big = decoder->encoding == TB_ENCODING_UTF16_BE;
    char utf8[1024], *out = utf8;

    for (size_t i = 0; i < length; i++) {
        decoder->held[decoder->held_count++] = bytes[i];
        if (decoder->held_count < 2)
            continue;
        decoder->held_count = 0;
        out = put_utf16_unit(decoder, out, decoder->held[!big] << 8 | decoder->held[big]);
        if (out > utf8 + sizeof utf8 - 4) {
            split(decoder, utf8, out - utf8);
            out = utf8;
        }
    }
    split(decoder, utf8, out - utf8);
}

static bool every_other_is_zero(const unsigned char *bytes, size_t count, size_t first_zero)
{
    for (size_t i = 0; i < count; i++)
        if ((bytes[i] == 0) != (i % 2 == first_zero))
            return false;
    return true;
}

/* Decides as early as it can, so that a live build's first line is not held back. */
static int sniff(const unsigned char *bytes, size_t count)
{
    if (count < 2)
        return TB_ENCODING_UNKNOWN;
    bool little = every_other_is_zero(bytes, count, 1), big = every_other_is_zero(bytes, count, 0);

    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (little && count == TB_SNIFF_BYTES))
        return TB_ENCODING_UTF16_LE;
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (big && count == TB_SNIFF_BYTES))
        return TB_ENCODING_UTF16_BE;
    return little || big ? TB_ENCODING_UNKNOWN : TB_ENCODING_BYTES;
}

static void decode(struct tb_decoder *decoder, const char *bytes, size_t length)
{
    (decoder->encoding == TB_ENCODING_BYTES ? split : split_utf16)(decoder, bytes, length);
}

static void decode_held(struct tb_decoder *decoder)
{
    char first[TB_SNIFF_BYTES];
    size_t count = decoder->held_count;

    memcpy(first, decoder->held, count);
    decoder->held_count = 0;
    decode(decoder, first, count);
}

void tb_decoder_feed(struct tb_decoder *decoder, const char *bytes, size_t length)
{
    for (; decoder->encoding == TB_ENCODING_UNKNOWN && length > 0; bytes++, length--) {
        decoder->held[decoder->held_count++] = *bytes;
        decoder->encoding = sniff(decoder->held, decoder->held_count);
        if (decoder->encoding != TB_ENCODING_UNKNOWN)
            decode_held(decoder);
    }
    if (length > 0)
        decode(decoder, bytes, length);
}

void tb_decoder_finish(struct tb_decoder *decoder)
{
    if (decoder->encoding == TB_ENCODING_UNKNOWN) {
        decoder->encoding = TB_ENCODING_BYTES;
        decode_held(decoder);
    }
    if (decoder->length > 0)
        emit_kept(decoder);
    unwrap_flush(decoder);
}
