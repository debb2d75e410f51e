/* Notices when the pseudo-probe checksums given for a function cannot all describe one build. */
#ifndef HOTCOLD_PROFILE_MODEL_CHECKSUMS_H
#define HOTCOLD_PROFILE_MODEL_CHECKSUMS_H

#include "profile/model/profile.h"

/* By name, as far as any has a checksum. A zeroed one is empty. */
struct checksum_log {
    VEC_FIELDS(struct checksum_history);
};

/* File number `file` gives `checksum`, which is not 0, to `node`, which still has its earlier one. */
void checksums_note(struct arena *arena, struct checksum_log *log, const struct profile_node *node, size_t file,
                    uint64_t checksum);

/* Adds the disagreements seen within one part of a file, whose name i is names[i] here. */
void checksums_absorb(struct arena *arena, struct checksum_log *log, const struct checksum_log *part,
                      const uint32_t *names);

/* Of the names whose checksums disagree, the one with the lowest GUID; or NO_INDEX. */
uint32_t checksums_conflict(const struct checksum_log *log, const struct profile_name *names);

#endif
