#include "profile/counters/module.h"

#include "base/arith.h"

static void read_names(struct counted_module *module, struct arena *arena, struct cursor *cursor)
{
    const size_t count = cursor_count(cursor, 1);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        const uint64_t distance = cursor_uleb(cursor);
        cursor->failed |= distance > i;
        struct counted_name name = {.body = i};
        if (distance && !cursor->failed) {
            name = module->names.items[i - distance];
        } else {
            name.size = (uint32_t)cursor_uleb(cursor);
            const struct str text = cursor_string(cursor);
            name.text = text.text;
            cursor->failed |= !text.len;
        }
        VEC_PUSH(arena, module->names, name);
    }
}

static uint64_t take_word(struct cursor *cursor)
{
    return cursor_uint(cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER);
}

const char *read_description(struct counted_module *module, struct arena *arena, struct bytes bytes)
{
    struct cursor cursor = cursor_over(bytes);
    *module = (struct counted_module){.arena = arena, .target_by_key = str_map_copying_in(arena)};
    uint64_t words[sizeof module->description / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = take_word(&cursor);
    const struct description_header *header = memcpy(&module->description, words, sizeof words);
    if (cursor.failed || header->magic != DESCRIPTION_MAGIC || header->size != bytes.len ||
        header->id != description_id(bytes))
        return "it is cut short or damaged";
    struct cursor sizes =
        cursor_over(cursor_take(&cursor, multiply_saturating(header->function_count, sizeof(struct function_size))));
    read_names(module, arena, &cursor);
    VEC_RESERVE(arena, module->functions, cursor_left(&sizes) / sizeof(struct function_size));
    while (cursor_left(&sizes) && !cursor.failed) {
        struct described_function head;
        const struct bytes body = read_function_head(&cursor, &head);
        const uint64_t word = take_word(&sizes);
        const struct function_size size = {(uint32_t)word, (uint32_t)(word >> 32)};
        cursor.failed |= head.name >= module->names.len || size.slots / BRANCH_SLOTS > body.len ||
                         size.slots <= (uint64_t)size.branches * BRANCH_SLOTS;
        VEC_PUSH(arena, module->functions, (struct counted_function){body, NULL, size, head.name, head.found_at});
    }
    return cursor.failed || cursor_left(&cursor) ? "it is corrupt" : NULL;
}

struct tree_walk {
    struct counted_module *module;
    struct bytes pool;
    uint64_t bytes_left; /* so that a tree with a loop ends */
    enum { WALK_CHECKS, WALK_ADDS, WALK_SUBTRACTS } action;
    bool is_damaged;
};

enum { MAX_DEPTH = 32 };

static uint32_t word_at(const uint8_t *node, size_t index)
{
    return (uint32_t)load_uint(node + index * sizeof(uint32_t), sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
}

/* NULL also for a node that was being made while the file was read. */
static const uint8_t *node_at(struct tree_walk *walk, uint32_t at, uint64_t size)
{
    const uint64_t start = pool_offset(&walk->module->description);
    walk->is_damaged |= at && (at < start || at + size > counts_file_size(&walk->module->description));
    if (!at || walk->is_damaged || !bytes_contain(walk->pool, at - start, size))
        return NULL;
    return word_at(walk->pool.data + (at - start), 0) ? walk->pool.data + (at - start) : NULL;
}

static bool spend(struct tree_walk *walk, uint64_t size, unsigned depth)
{
    walk->is_damaged |= size > walk->bytes_left || depth > MAX_DEPTH;
    walk->bytes_left -= size;
    return !walk->is_damaged;
}

static void change(const struct tree_walk *walk, uint64_t *sum, const uint8_t *counter)
{
    const uint64_t count = load_uint(counter, sizeof count, LITTLE_ENDIAN_ORDER);
    *sum = walk->action == WALK_ADDS ? add_saturating(*sum, count) : *sum - min_u64(*sum, count);
}

static void walk_targets(struct tree_walk *walk, struct counted_target target, const uint8_t *node, unsigned depth)
{
    struct counted_module *module = walk->module;
    if (!node || (depth && !spend(walk, sizeof(struct target_node), depth)))
        return;
    target.place = word_at(node, 0);
    if (walk->action != WALK_CHECKS && target.place) {
        const uint64_t key[] = {pair_key(target.function, target.branch), target.place};
        const uint32_t at = str_map_intern(&module->target_by_key, WORDS_KEY(key), (uint32_t)module->targets.len);
        if (at == module->targets.len)
            VEC_PUSH(module->arena, module->targets, target);
        change(walk, &module->targets.items[at].count, node + offsetof(struct target_node, count));
    }
    for (size_t i = 1; i <= 3; i++)
        walk_targets(walk, target, node_at(walk, word_at(node, i), sizeof(struct target_node)), depth + 1);
}

static void take_slots(const struct tree_walk *walk, struct counted_function *function, const uint8_t *slots)
{
    const uint32_t rank = word_at(slots, 0);
    if (rank && (!function->rank || rank < function->rank))
        function->rank = rank;
    if (word_at(slots, 1))
        function->place = word_at(slots, 1) + function->found_at;
    const size_t first = 1 + (size_t)function->size.branches * BRANCH_SLOTS;
    if (!function->counters)
        function->counters = ARENA_ARRAY(walk->module->arena, uint64_t, function->size.slots - first + 1);
    for (size_t i = first; i < function->size.slots; i++)
        change(walk, &function->counters[i - first], slots + i * sizeof(uint64_t));
}

static void walk_functions(struct tree_walk *walk, uint32_t at, unsigned depth)
{
    const uint8_t *node = node_at(walk, at, sizeof(struct tree_node));
    walk->is_damaged |= node && word_at(node, 0) > walk->module->functions.len;
    if (!node || walk->is_damaged)
        return;
    const uint32_t index = word_at(node, 0) - 1;
    struct counted_function *function = &walk->module->functions.items[index];
    const uint64_t size = sizeof(struct tree_node) + function->size.slots * sizeof(uint64_t);
    if (!node_at(walk, at, size) || !spend(walk, size, depth))
        return;
    const uint8_t *slots = node + sizeof(struct tree_node);
    if (walk->action != WALK_CHECKS)
        take_slots(walk, function, slots);
    for (uint32_t i = 0; i < function->size.branches; i++)
        walk_targets(walk, (struct counted_target){index, i}, slots + sizeof(uint64_t) + i * sizeof(struct target_node),
                     0);
    for (size_t i = 1; i <= 3; i++)
        walk_functions(walk, word_at(node, i), depth + 1);
}

static bool walk_sets(struct tree_walk walk, const struct counts_header *header)
{
    for (size_t i = 0; i < MAX_SETS; i++)
        walk_functions(&walk, le32toh(header->sets[i].root), 0);
    return !walk.is_damaged;
}

bool add_snapshot(struct counted_module *module, struct counts_snapshot snapshot, bool subtracts)
{
    return walk_sets((struct tree_walk){module, snapshot.pool, snapshot.pool.len, WALK_CHECKS}, snapshot.header) &&
           walk_sets(
               (struct tree_walk){module, snapshot.pool, snapshot.pool.len, subtracts ? WALK_SUBTRACTS : WALK_ADDS},
               snapshot.header);
}
