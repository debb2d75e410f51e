#include "rewrite/debuginfo/leaf_sources.h"

#include "elf/dwarf/debug_info.h"

/* What the DWARF gave goes with its sections, so it is copied. Each item is copied once. */
struct source_keeper {
    struct arena *arena;
    struct map index_by_address;
    VEC(const void *) copies;
};

/* Returns the copy if there is one already. Otherwise `*fresh` is a new one, which may need copies of its own. */
static const void *keep(struct source_keeper *keeper, const void *item, size_t size, void **fresh)
{
    *fresh = NULL;
    const uint32_t index =
        item ? map_intern(&keeper->index_by_address, (uintptr_t)item, (uint32_t)keeper->copies.len) : 0;
    if (item && index == keeper->copies.len) {
        *fresh = copy_items(keeper->arena, item, 1, size);
        VEC_PUSH(keeper->index_by_address.arena, keeper->copies, *fresh);
    }
    return item ? keeper->copies.items[index] : NULL;
}

static const char *keep_text(struct source_keeper *keeper, const char *text)
{
    return keep(keeper, text, text ? strlen(text) + 1 : 0, &(void *){NULL});
}

static const struct named_scope *keep_scope(struct source_keeper *keeper, const struct named_scope *scope)
{
    void *fresh = NULL;
    const struct named_scope *kept = keep(keeper, scope, sizeof *scope, &fresh);
    if (fresh)
        *(struct named_scope *)fresh =
            (struct named_scope){keep_scope(keeper, scope->parent), keep_text(keeper, scope->name), scope->tag};
    return kept;
}

static const struct described_frame *keep_frame(struct source_keeper *keeper, const struct described_frame *frame)
{
    void *fresh = NULL;
    const struct described_frame *kept = keep(keeper, frame, sizeof *frame, &fresh);
    if (fresh)
        *(struct described_frame *)fresh = (struct described_frame){
            keep_frame(keeper, frame->caller), {keep_text(keeper, frame->call.file), frame->call.line},
            keep_text(keeper, frame->name),    keep_text(keeper, frame->linkage_name),
            keep_scope(keeper, frame->scope),  {keep_text(keeper, frame->declared.file), frame->declared.line}};
    return kept;
}

void describe_leaves(struct arena *arena, struct diag *diag, const char *label, struct bytes object,
                     const struct placed_leaf *leaves, size_t count)
{
    struct arena *scratch = arena_new();
    struct debug_info *info = debug_info_open(scratch, diag, label, object);
    VEC(uint64_t) addresses = {0};
    for (size_t i = 0; info && i < count; i++)
        for (size_t k = 0; k < leaves[i].leaf->code.len; k++)
            VEC_PUSH(scratch, addresses,
                     debug_address(info, leaves[i].section, leaves[i].offset + leaves[i].leaf->origins[k]));
    const struct code_source *found = debug_sources_at(info, diag, addresses.items, addresses.len);
    struct source_keeper keeper = {arena, map_in(scratch)};
    for (size_t i = 0; found && i < count; found += leaves[i++].leaf->code.len) {
        struct leaf *leaf = leaves[i].leaf;
        struct code_source *sources = found->unit ? ARENA_ARRAY(arena, struct code_source, leaf->code.len) : NULL;
        for (size_t k = 0; sources && k < leaf->code.len; k++)
            sources[k] = (struct code_source){keep_frame(&keeper, found[k].frame),
                                              {keep_text(&keeper, found[k].place.file), found[k].place.line}};
        leaf->sources = sources;
    }
    arena_free(scratch);
}
