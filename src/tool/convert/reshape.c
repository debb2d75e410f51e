#include "tool/convert/reshape.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "profile/formats/write_order.h"
#include "profile/model/builder.h"

enum fold_action {
    FOLD_KEEP,
    FOLD_TO_CALL, /* an inlinee that becomes a call */
    FOLD_DROP,    /* within an outlined inlinee whose counts its function's record has already */
};

struct fold {
    enum fold_action action;
    uint32_t frames;      /* in the result, itself included */
    uint32_t node;        /* in the result; NO_INDEX if it has none */
    uint64_t moved_total; /* the part of its total that outlined inlinees take with them */
};

struct profile_copier {
    const struct profile *profile;
    struct profile_builder *builder;
    const uint32_t *names; /* in the result */
    const uint64_t *entries;
    const bool *duplicated;
    struct fold *folds;
    uint32_t *frames;
    bool drop_checksums;
};

static void plan_folds(const struct profile_copier *copier, const struct reshaping *reshaping)
{
    const struct profile *profile = copier->profile;
    const uint64_t max_depth = reshaping->max_depth ? reshaping->max_depth : MAX_NESTING_DEPTH;
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        const bool is_cold = node->total < reshaping->min_count;
        struct fold *fold = &copier->folds[i];
        *fold = (struct fold){.frames = 1, .node = NO_INDEX};
        if (node->kind != NODE_INLINEE) {
            fold->frames = is_cold ? 1 : (uint32_t)min_u64(node->depth + 1U, max_depth);
            continue;
        }
        const struct fold *parent = &copier->folds[node->parent];
        if (parent->action != FOLD_KEEP && copier->duplicated[node->parent])
            fold->action = FOLD_DROP;
        else if (is_cold || parent->frames >= max_depth)
            fold->action = FOLD_TO_CALL;
        else
            fold->frames = parent->frames + 1;
    }
    for (size_t i = profile->node_count; i-- > 0;) {
        const struct profile_node *node = &profile->nodes[i];
        const struct fold *fold = &copier->folds[i];
        if (node->kind == NODE_INLINEE)
            accumulate(&copier->folds[node->parent].moved_total,
                       fold->action == FOLD_KEEP ? min_u64(fold->moved_total, node->total) : node->total);
    }
}

static uint32_t add_context(const struct profile_copier *copier, uint32_t record)
{
    const struct index_span frames = context_frames(copier->profile, record, copier->frames);
    uint32_t node = NO_INDEX;
    for (size_t i = frames.len - copier->folds[record].frames; i < frames.len; i++) {
        const struct profile_node *frame = &copier->profile->nodes[frames.items[i]];
        const uint32_t name = copier->names[frame->name];
        node = node == NO_INDEX ? builder_root(copier->builder, name)
                                : builder_child(copier->builder, node, NODE_CONTEXT, frame->site, name);
    }
    return node;
}

static uint32_t add_inlinee(const struct profile_copier *copier, uint32_t inlinee)
{
    const struct profile_node *node = &copier->profile->nodes[inlinee];
    const uint32_t caller = copier->folds[node->parent].node;
    const uint32_t name = copier->names[node->name];
    if (copier->folds[inlinee].action == FOLD_KEEP)
        return builder_child(copier->builder, caller, NODE_INLINEE, node->site, name);
    builder_add_count(copier->builder, COUNT_CALL,
                      (struct profile_count){caller, name, node->site, copier->entries[inlinee]});
    return copier->duplicated[inlinee] ? NO_INDEX : builder_root(copier->builder, name);
}

static void copy_counts(const struct profile_copier *copier, uint32_t from, uint32_t to)
{
    const struct body_span body = copier->profile->bodies[from];
    for (size_t i = 0; i < body.len; i++)
        builder_add_body(copier->builder, to, body_item(body, i).at, body_item(body, i).count);
    for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
        const struct count_span counts = node_counts(copier->profile, from, (enum count_kind)kind);
        for (size_t i = 0; i < counts.len; i++) {
            struct profile_count count = counts.items[i];
            count.node = to;
            count.name = copier->names[count.name];
            builder_add_count(copier->builder, (enum count_kind)kind, count);
        }
    }
}

static void copy_node(const struct profile_copier *copier, uint32_t index)
{
    const struct profile_node *node = &copier->profile->nodes[index];
    struct fold *fold = &copier->folds[index];
    if (!node->has_data || fold->action == FOLD_DROP)
        return;
    fold->node = node->kind == NODE_INLINEE ? add_inlinee(copier, index) : add_context(copier, index);
    if (fold->node == NO_INDEX)
        return;
    builder_add_totals(copier->builder, fold->node, node->total - min_u64(fold->moved_total, node->total),
                       fold->action == FOLD_TO_CALL ? copier->entries[index] : node->head);
    copy_counts(copier, index, fold->node);
    builder_set_checksum(copier->builder, fold->node, copier->drop_checksums ? 0 : node->checksum);
    /* Attributes are about inlining into a caller, and mean nothing once the caller is gone. */
    if (fold->frames > 1 || node->kind == NODE_ROOT)
        builder_add_attributes(copier->builder, fold->node, node->attributes);
    if (node->is_flat)
        builder_mark_flat(copier->builder, fold->node);
}

static const uint32_t *copy_names(struct arena *arena, struct profile_builder *builder, const struct profile *profile)
{
    uint32_t *names = ARENA_ARRAY(arena, uint32_t, profile->name_count);
    for (size_t i = 0; i < profile->name_count; i++) {
        const struct profile_name *name = &profile->names[i];
        names[i] = name->text ? builder_name(builder, str_of(name->text)) : builder_guid(builder, name->guid);
    }
    for (size_t i = 0; i < profile->symbol_list_len; i++)
        builder_list_symbol(builder, names[profile->symbol_list[i]]);
    return names;
}

static const struct profile *copy_profile(struct arena *arena, const struct profile *profile,
                                          const struct reshaping *reshaping)
{
    struct arena *scratch = arena_new();
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, profile->label, 1);
    builder_set_format(builder, profile->format);
    const struct profile_copier copier = {
        .profile = profile,
        .builder = builder,
        .names = copy_names(scratch, builder, profile),
        .entries = profile_node_entries(scratch, profile),
        .duplicated = profile_duplicated_nodes(scratch, profile),
        .folds = ARENA_ARRAY(scratch, struct fold, profile->node_count),
        .frames = ARENA_ARRAY(scratch, uint32_t, MAX_NESTING_DEPTH),
        .drop_checksums = reshaping->drop_checksums,
    };
    *builder_flags(builder) = profile->flags;
    builder_flags(builder)->has_probes &= !reshaping->drop_checksums;
    plan_folds(&copier, reshaping);
    for (uint32_t i = 0; i < profile->node_count; i++)
        copy_node(&copier, i);
    builder_add_blocks(builder, &profile->blocks);
    builder_add_origins(builder, &profile->origins);
    arena_free(scratch);
    return builder_finish(builder);
}

const struct profile *profile_reshape(struct arena *arena, const struct profile *profile,
                                      const struct reshaping *reshaping)
{
    /* Two passes, so that contexts which are under the minimum apart, but reach it once cut short, are kept. */
    if (reshaping->drop_checksums || reshaping->max_depth)
        profile = copy_profile(
            arena, profile,
            &(struct reshaping){.drop_checksums = reshaping->drop_checksums, .max_depth = reshaping->max_depth});
    if (reshaping->min_count)
        profile = copy_profile(arena, profile, &(struct reshaping){.min_count = reshaping->min_count});
    return profile;
}
