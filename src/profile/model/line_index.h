/* Looks up a profile's counts by function, inlined call and line, with each function's calling contexts summed. */
#ifndef HOTCOLD_PROFILE_MODEL_LINE_INDEX_H
#define HOTCOLD_PROFILE_MODEL_LINE_INDEX_H

#include "base/buckets.h"
#include "profile/model/profile.h"

struct line_index {
    const struct profile *profile;
    struct buckets by_name;  /* nodes, without those whose counts another has too */
    struct buckets children; /* nodes, by parent */
    const uint64_t *entries; /* by node */
    bool lists_idle_lines;   /* a line that did not run has a count of 0, so one with no count had no code */
};

/* NULL if the profile has no locations. In one of pseudo-probes, those take the place of lines. */
const struct line_index *line_index_of(struct arena *arena, const struct profile *profile);

/* The sum of several nodes of one function. */
struct line_record {
    struct index_vec nodes;
    VEC(struct body_count) counts; /* in no order */
    uint64_t entries;
    uint32_t id;
    bool has_lines; /* a function that was profiled without DWARF has everything at line 0 */
    bool is_summed;
};

/* The records that one thread has asked for. */
struct line_records {
    struct arena *arena;
    const struct line_index *index;
    VEC(struct line_record *) records;
    struct map record_by_key;
    struct map count_by_key;
};

struct line_records line_records_in(struct arena *arena, const struct line_index *index);

/* These two return NULL if the profile has no such record. A name is an index into the profile's, or NO_INDEX. */

/* The function's own code or, if only inlined copies of it ran, those. */
const struct line_record *record_of_function(struct line_records *records, uint32_t name);
/* The callee as it ran from this one call, whether it was inlined there or not. */
const struct line_record *record_of_call(struct line_records *records, const struct line_record *caller,
                                         struct location site, uint32_t name);

/* NULL if the location has none. */
const uint64_t *count_at(const struct line_records *records, const struct line_record *record, struct location at);

struct counted_calls {
    VEC_FIELDS(struct counted_call);
};

/* Appends each function that was called or inlined at the location, as called `from` that offset. */
void add_targets_at(struct counted_calls *calls, const struct line_records *records, const struct line_record *record,
                    struct location at, uint32_t from);

#endif
