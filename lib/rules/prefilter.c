/* Each literal is filed under the hashes of two four-byte windows, one byte apart, so that a scan need only look up
 * every second position of a line. Unlike an automaton's, these look-ups do not wait for each other, the bits that
 * they test fit the fastest cache, and the table is built in microseconds. */
#include "prefilter.h"

#include <limits.h>
#include <string.h>

enum { WINDOW = 4, STRIDE = 2, HASH_BITS = 17, CHAIN_BITS = 12 };

struct entry {
    const char *literal;
    uint32_t number, length, window_at;
    uint32_t next; /* in the same chain, counted from 1 */
};

struct prefilter {
    uint64_t bits[(1 << HASH_BITS) / 64];
    uint32_t chains[1 << CHAIN_BITS]; /* the first entry of each, counted from 1 */
    unsigned char commonness[256];
    struct entry *entries;
    uint32_t *found;
    size_t count, capacity, found_count;
};

static uint32_t hash_of(const char *window)
{
    uint32_t word;

    memcpy(&word, window, sizeof word);
    return word * 0x9e3779b1 >> (32 - HASH_BITS);
}

struct prefilter *prefilter_new(void)
{
    /* Most of a healthy log is paths and flags, so the rare bytes are spaces, colons and a few letters. */
    static const unsigned char rarest_first[] = "ZQJzjq':YXKWVHGx kwvyUBbPRINOSLDETFAMChfg_mdup.-loinrsac/te";
    struct prefilter *filter = tb_alloc(sizeof *filter);

    for (size_t i = 0; rarest_first[i]; i++)
        filter->commonness[rarest_first[i]] = i;
    return filter;
}

static size_t rarest_offset(const struct prefilter *filter, const char *literal, size_t length)
{
    size_t best = 0;
    unsigned least = UINT_MAX;

    for (size_t at = 0; at + PREFILTER_LITERAL_MIN <= length; at++) {
        unsigned score = 0;

        for (size_t i = 0; i < PREFILTER_LITERAL_MIN; i++)
            score += filter->commonness[(unsigned char)literal[at + i]];
        best = score < least ? at : best;
        least = TB_MIN(score, least);
    }
    return best;
}

void prefilter_add(struct prefilter *filter, const char *literal)
{
    size_t length = strlen(literal), place = rarest_offset(filter, literal, length), number = filter->count / STRIDE;

    if (filter->count == filter->capacity) {
        filter->capacity = TB_MAX(2 * filter->capacity, 512);
        filter->entries = tb_resize(filter->entries, filter->capacity, sizeof *filter->entries);
        filter->found = tb_resize(filter->found, filter->capacity / STRIDE, sizeof *filter->found);
    }
    for (size_t at = place; at < place + STRIDE; at++) {
        uint32_t hash = hash_of(literal + at), *chain = &filter->chains[hash % TB_COUNT(filter->chains)];

        filter->bits[hash / 64] |= 1ULL << hash % 64;
        filter->entries[filter->count++] = (struct entry){literal, number, length, at, *chain};
        *chain = filter->count;
    }
}

static void note_found(struct prefilter *filter, uint32_t number)
{
    size_t place = 0;

    while (place < filter->found_count && filter->found[place] < number)
        place++;
    if (place < filter->found_count && filter->found[place] == number)
        return;
    memmove(filter->found + place + 1, filter->found + place, (filter->found_count++ - place) * sizeof *filter->found);
    filter->found[place] = number;
}

static void check_chain(struct prefilter *filter, uint32_t hash, const char *text, size_t length, size_t at)
{
    for (uint32_t link = filter->chains[hash % TB_COUNT(filter->chains)]; link > 0;) {
        const struct entry *entry = &filter->entries[link - 1];
        size_t start = at - entry->window_at;

        if (at >= entry->window_at && start + entry->length <= length && text[start] == entry->literal[0] &&
            memcmp(text + start, entry->literal, entry->length) == 0)
            note_found(filter, entry->number);
        link = entry->next;
    }
}

size_t prefilter_scan(struct prefilter *filter, const char *text, size_t length, const uint32_t **ret_found)
{
    filter->found_count = 0;
    for (size_t at = 0; at + WINDOW <= length; at += STRIDE) {
        uint32_t hash = hash_of(text + at);

        if (filter->bits[hash / 64] >> hash % 64 & 1)
            check_chain(filter, hash, text, length, at);
    }
    *ret_found = filter->found;
    return filter->found_count;
}

void prefilter_free(struct prefilter *filter)
{
    if (!filter)
        return;
    free(filter->entries);
    free(filter->found);
    free(filter);
}
