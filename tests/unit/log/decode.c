#include "decode.h"

#include <string.h>

void decode(const char *bytes, size_t length, size_t chunk, void (*on_line)(void *, struct tb_line *), void *data)
{
    struct tb_decoder decoder = {on_line, data};

    for (size_t at = 0; at < length; at += chunk)
        tb_decoder_feed(&decoder, bytes + at, TB_MIN(chunk, length - at));
    tb_decoder_finish(&decoder);
}

void decode_text(const char *text, void (*on_line)(void *, struct tb_line *), void *data)
{
    decode(text, strlen(text), strlen(text), on_line, data);
}
