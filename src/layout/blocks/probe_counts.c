/*
 * A probe marks a block or a call of the source, wherever the compiler has put it, so its count is that of the block
 * that holds it. The profile's records nest as the probes' frames do. A probe that was copied has the sum of its
 * copies' counts, which says of each only whether it can have run.
 */
#include "layout/blocks/probe_counts.h"

#include "base/arith.h"
#include "base/guid.h"
#include "elf/read/pseudo_probes.h"

/* What the profile has for a frame. With no record, it is known only if it never ran. */
struct frame_counts {
    const struct line_record *record;
    double share; /* of the record's counts that belong to this copy of its code */
    bool is_known;
    uint64_t key; /* alike for copies of one inlined call */
};

struct probe_vote {
    uint32_t block;
    uint64_t count;
};

struct probe_counter {
    struct arena *arena;
    const struct profile *profile;
    struct line_records records;
    struct map description_by_guid;
    VEC(uint64_t) checksums;
    struct probe_tree tree;
};

static bool has_same_checksum(const struct probe_counter *counter, const struct line_record *record, uint64_t guid)
{
    const uint32_t index = map_get(&counter->description_by_guid, guid);
    for (size_t i = 0; index != NO_INDEX && i < record->nodes.len; i++) {
        const uint64_t checksum = counter->profile->nodes[record->nodes.items[i]].checksum;
        if (checksum && checksum != counter->checksums.items[index])
            return false;
    }
    return index != NO_INDEX;
}

static uint64_t count_of_probe(const struct probe_counter *counter, const struct frame_counts *frame,
                               struct location at)
{
    at.discriminator = counter->profile->flags.has_fs_discriminators ? at.discriminator : 0;
    const uint64_t *count = frame->record ? count_at(&counter->records, frame->record, at) : NULL;
    return count && *count ? max_u64(scaled_down(*count, frame->share), 1) : 0;
}

/* If the profile lacks the call's context, the callee's own record stands in, scaled to how often this call was made.
 */
static struct frame_counts counts_of_call(struct probe_counter *counter, const struct frame_counts *caller,
                                          const struct probe_frame *frame)
{
    const uint32_t name = map_get(&counter->profile->name_by_guid, frame->guid);
    const struct location site = {frame->site, 0};
    struct frame_counts counts = {NULL, caller->share, caller->is_known,
                                  hash_combine(hash_combine(caller->key, frame->site), frame->guid)};
    counts.record = caller->record ? record_of_call(&counter->records, caller->record, site, name) : NULL;
    const uint64_t calls = counts.record ? 0 : count_of_probe(counter, caller, site);
    if (calls) {
        counts.record = record_of_function(&counter->records, name);
        counts.is_known = counts.record && counts.record->entries;
        counts.share = counts.is_known ? (double)calls / (double)counts.record->entries : 0;
    }
    counts.is_known &= !counts.record || has_same_checksum(counter, counts.record, frame->guid);
    counts.record = counts.is_known ? counts.record : NULL;
    return counts;
}

static uint32_t block_holding(const struct flow_graph *graph, uint64_t offset)
{
    size_t after = 0;
    BISECT(after, graph->blocks.len, graph->blocks.items[after].start <= offset);
    return after && offset < graph->blocks.items[after - 1].end ? (uint32_t)after - 1 : NO_INDEX;
}

static int compare_votes(const void *left, const void *right)
{
    const struct probe_vote *a = left;
    const struct probe_vote *b = right;
    return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->count, b->count);
}

static uint64_t key_of_probe(const struct frame_counts *frames, const struct pseudo_probe *probe)
{
    return hash_combine(frames[probe->frame].key, pair_key(probe->id, probe->discriminator));
}

/* A block takes the median of its probes, since code that was merged or hoisted brings probes along. */
static void count_blocks(struct probe_counter *counter, struct line_query *query, const struct frame_counts *frames)
{
    const uint32_t several = NO_INDEX - 1;
    const struct probe_tree *tree = &counter->tree;
    struct arena *scratch = arena_new();
    struct map block_by_probe = map_in(scratch);
    for (const struct pseudo_probe *probe = tree->probes.items; probe < VEC_END(tree->probes); probe++) {
        const uint32_t block = block_holding(query->graph, probe->offset);
        if (block != NO_INDEX && map_intern(&block_by_probe, key_of_probe(frames, probe), block) != block)
            map_set(&block_by_probe, key_of_probe(frames, probe), several);
    }
    VEC(struct probe_vote) votes = {0};
    for (const struct pseudo_probe *probe = tree->probes.items; probe < VEC_END(tree->probes); probe++) {
        const struct probe_vote vote = {
            block_holding(query->graph, probe->offset),
            count_of_probe(counter, &frames[probe->frame], (struct location){probe->id, probe->discriminator})};
        if (vote.block != NO_INDEX && frames[probe->frame].is_known &&
            (!vote.count || map_get(&block_by_probe, key_of_probe(frames, probe)) != several))
            VEC_PUSH(scratch, votes, vote);
        if (query->wants_targets && vote.count && (probe->kind & PROBE_TYPE_MASK) == PROBE_OF_INDIRECT_CALL)
            add_targets_at(&query->targets, &counter->records, frames[probe->frame].record,
                           (struct location){probe->id, 0}, (uint32_t)probe->offset);
    }
    VEC_SORT(votes, compare_votes);
    bool *is_known = ARENA_ARRAY(counter->arena, bool, query->graph->blocks.len);
    for (size_t first = 0, end = 0; first < votes.len; first = end) {
        while (end < votes.len && votes.items[end].block == votes.items[first].block)
            end++;
        const struct probe_vote *median = &votes.items[(first + end) / 2];
        is_known[median->block] = true;
        query->graph->blocks.items[median->block].count = median->count;
        query->fit = median->count ? LINES_FIT : query->fit;
    }
    query->is_known = is_known;
    arena_free(scratch);
}

static void count_tree(struct probe_counter *counter, struct line_query *query)
{
    const struct probe_tree *tree = &counter->tree;
    const uint64_t guid = tree->frames.items[0].guid;
    const struct line_record *record =
        record_of_function(&counter->records, map_get(&counter->profile->name_by_guid, guid));
    if (!record || query->fit == LINES_FIT)
        return;
    if (!has_same_checksum(counter, record, guid)) {
        query->fit = LINES_STALE;
        return;
    }
    struct frame_counts *frames = ARENA_ARRAY(counter->arena, struct frame_counts, tree->frames.len);
    frames[0] = (struct frame_counts){record, 1, true, guid};
    for (size_t i = 1; i < tree->frames.len; i++)
        frames[i] = counts_of_call(counter, &frames[tree->frames.items[i].parent], &tree->frames.items[i]);
    count_blocks(counter, query, frames);
}

void count_by_probes(struct arena *arena, const struct line_index *index, const struct elf_view *view,
                     struct line_query *queries, size_t count)
{
    struct probe_counter counter = {arena, index->profile, line_records_in(arena, index), map_in(arena)};
    struct map query_by_key = map_in(arena);
    for (uint32_t i = 0; i < count; i++) {
        queries[i].fit = LINES_ABSENT;
        for (size_t k = 0; k < queries[i].names.len; k++)
            map_set(&query_by_key, hash_combine(queries[i].section, guid_of(str_of(queries[i].names.items[k]))), i);
    }
    for (size_t i = 1; i < view->section_count; i++) {
        struct cursor cursor = cursor_over(elf_section_bytes(view, i));
        struct probe_description description;
        while (strcmp(elf_section_name(view, i), PROBE_DESC_SECTION) == 0 &&
               next_probe_description(&cursor, view->order, &description)) {
            map_set(&counter.description_by_guid, description.guid, (uint32_t)counter.checksums.len);
            VEC_PUSH(arena, counter.checksums, description.checksum);
        }
    }
    for (size_t i = 1; i < view->section_count; i++) {
        struct cursor cursor = cursor_over(elf_section_bytes(view, i));
        while (strcmp(elf_section_name(view, i), PROBE_SECTION) == 0 &&
               next_probe_tree(&cursor, arena, &counter.tree)) {
            const uint32_t query = map_get(&query_by_key, hash_combine(view->sections[i].sh_link, counter.tree.symbol));
            if (query != NO_INDEX)
                count_tree(&counter, &queries[query]);
        }
    }
}
