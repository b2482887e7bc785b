#include "seen_errors.h"

#include <string.h>

static int strength(const struct error *error)
{
    if (error->superseded)
        return 0;
    if (error_is_probe(error))
        return 1;
    return 2 + (error->role.severity >= TB_SEVERITY_ERROR) + is_first_hand(error->role) + 2 * error->confirmed;
}

static void drop(struct seen_errors *seen, size_t at)
{
    error_free(seen->items[at]);
    for (seen->count--; at < seen->count; at++)
        seen->items[at] = seen->items[at + 1];
}

/* The search starts in the middle, and only a weaker error beats the one found. */
static size_t weakest(const struct seen_errors *seen)
{
    size_t found = seen->count / 2;
    int least = strength(seen->items[found]);

    for (size_t i = 1; i < seen->count; i++) {
        size_t at = (seen->count / 2 + i) % seen->count;
        int candidate = strength(seen->items[at]);

        found = candidate < least ? at : found;
        least = TB_MIN(candidate, least);
    }
    return found;
}

void seen_errors_add(struct seen_errors *seen, struct error *error)
{
    if (seen->count == TB_PASSED_OVER_MAX)
        drop(seen, weakest(seen));

    size_t at = seen->count++;
    for (; at > 0 && seen->items[at - 1]->line > error->line; at--)
        seen->items[at] = seen->items[at - 1];
    seen->items[at] = error_keep(error);
}

void seen_errors_set_folder(struct seen_errors *seen, const char *folder)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->items[i]->confirmed && !seen->items[i]->folder)
            seen->items[i]->folder = tb_strndup(folder, strcspn(folder, "'"));
}

void seen_errors_done(struct seen_errors *seen)
{
    while (seen->count > 0)
        drop(seen, seen->count - 1);
}
