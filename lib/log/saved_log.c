/* Reads a saved log into a decoder. */
#include "tbuild/log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16 };

static const struct {
    const char *magic, *complaint;
} other_formats[] = {
    {"\177ELF", "it is a program or an object file, not a log"},
    {"!<arch>\n", "it is a library, not a log"},
    {"\x89PNG", "it is a picture; tbuild needs the text"},
    {"\xff\xd8\xff", "it is a picture; tbuild needs the text"},
    {"%PDF-", "it is a PDF file; tbuild needs the text"},
    {"PK\3\4", "it is a zip archive; try: unzip -p FILE | tbuild explain -"},
    {"\3757zXZ", "it is compressed with xz; try: xzcat FILE | tbuild explain -"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; try: zstdcat FILE | tbuild explain -"},
    {"BZh91AY", "it is compressed with bzip2; try: bzcat FILE | tbuild explain -"},
};

static const char *complaint_about(gzFile file, const char *block, size_t length)
{
    /* From 1.3.2, zlib reports no error for data that is damaged before its first byte comes out. */
    if (length == 0)
        return gzdirect(file) ? "it is empty" : "its compressed data is empty or damaged";
    for (size_t i = 0; i < TB_COUNT(other_formats); i++) {
        size_t magic_length = strlen(other_formats[i].magic);

        if (length >= magic_length && memcmp(block, other_formats[i].magic, magic_length) == 0)
            return other_formats[i].complaint;
    }
    return NULL;
}

/* Random bytes are a tenth control characters. UTF-16 is at most half NULs, and other scripts have a BOM. */
static bool looks_binary(const char *block, size_t length)
{
    size_t controls = 0, nuls = 0;

    for (size_t i = 0; i < length; i++) {
        nuls += block[i] == '\0';
        controls += block[i] > 0 && block[i] < ' ' && !strchr("\a\b\t\n\f\r\033", block[i]);
    }
    bool marked = length >= 2 && (memcmp(block, "\xff\xfe", 2) == 0 || memcmp(block, "\xfe\xff", 2) == 0);
    return !marked && (controls > length / 25 || nuls > length * 3 / 5);
}

static int feed_all(struct tb_decoder *decoder, gzFile file, char *block, struct tb_buf *problem)
{
    int length = gzread(file, block, BLOCK_BYTES), error;
    const char *complaint = length < 0 ? NULL : complaint_about(file, block, length);
    bool binary = length > 0 && looks_binary(block, length);

    if (complaint) {
        tb_buf_puts(problem, complaint);
        return -EINVAL;
    }
    for (; length > 0; length = gzread(file, block, BLOCK_BYTES))
        tb_decoder_feed(decoder, block, length);
    if (length == 0)
        return binary; /* also for compressed data that ends early: a log that is still being written */

    int status = errno;
    gzerror(file, &error);
    tb_buf_puts(problem, error != Z_ERRNO   ? "its compressed data is damaged"
                         : status == EISDIR ? "it is a folder; name the log inside it"
                                            : strerror(status));
    return error == Z_ERRNO ? -status : -EBADMSG;
}

int tb_decoder_read(struct tb_decoder *decoder, int fd, struct tb_buf *problem)
{
    int copy = dup(fd);
    gzFile file = copy < 0 ? NULL : gzdopen(copy, "rb"); /* it passes on what is not gzip as it is */

    if (!file) {
        int status = errno;

        tb_buf_puts(problem, strerror(status));
        if (copy >= 0)
            close(copy);
        return -status;
    }
    TB_AUTO_FREE char *block = tb_alloc(BLOCK_BYTES);
    int status = feed_all(decoder, file, block, problem);
    gzclose(file);
    return status;
}
