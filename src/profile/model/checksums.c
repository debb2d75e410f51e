#include "profile/model/checksums.h"

enum variation { WITHIN_RECORD = 1, WITHIN_FILE = 2, BETWEEN_FILES = 4 };

struct checksum_history {
    uint64_t last;
    size_t last_file;
    unsigned variations;
};

static struct checksum_history *history_of(struct arena *arena, struct checksum_log *log, uint32_t name)
{
    while (log->len <= name)
        VEC_PUSH(arena, *log, (struct checksum_history){0});
    return &log->items[name];
}

void checksums_note(struct arena *arena, struct checksum_log *log, const struct profile_node *node, size_t file,
                    uint64_t checksum)
{
    struct checksum_history *history = history_of(arena, log, node->name);
    if (history->last && history->last != checksum)
        history->variations |= history->last_file == file ? WITHIN_FILE : BETWEEN_FILES;
    if (node->checksum && node->checksum != checksum)
        history->variations |= WITHIN_RECORD;
    history->last = checksum;
    history->last_file = file;
}

void checksums_absorb(struct arena *arena, struct checksum_log *log, const struct checksum_log *part,
                      const uint32_t *names)
{
    for (size_t i = 0; i < part->len; i++)
        history_of(arena, log, names[i])->variations |= part->items[i].variations;
}

uint32_t checksums_conflict(const struct checksum_log *log, const struct profile_name *names)
{
    uint32_t found = NO_INDEX;
    for (uint32_t i = 0; i < log->len; i++) {
        /* One build may have two statics of a name. If no file shows that, a second checksum means a second build. */
        const unsigned variations = log->items[i].variations;
        const bool disagrees = (variations & WITHIN_RECORD) || variations == BETWEEN_FILES;
        if (disagrees && (found == NO_INDEX || names[i].guid < names[found].guid))
            found = i;
    }
    return found;
}
