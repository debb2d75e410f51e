#include "profile/counters/module.h"

#include "base/arith.h"

static uint32_t word_at(const uint8_t *data, size_t index)
{
    return (uint32_t)load_uint(data + index * sizeof(uint32_t), sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
}

static uint32_t counter_count(const struct counted_function *function)
{
    return function->copy.slot_count - function->copy.branches * BRANCH_SLOTS;
}

static bool read_other_names(struct counted_module *module, struct bytes text)
{
    struct cursor cursor = cursor_over(text);
    while (cursor_left(&cursor)) {
        struct counted_name other = {.number = (uint32_t)cursor_uleb(&cursor)};
        other.size = (uint32_t)cursor_uleb(&cursor);
        other.name = cursor_string(&cursor);
        cursor.failed |= !other.name.len;
        VEC_PUSH(module->arena, module->others, other);
    }
    return !cursor.failed;
}

static int compare_functions(const void *left, const void *right)
{
    return COMPARE(((const struct counted_function *)left)->body.data,
                   ((const struct counted_function *)right)->body.data);
}

bool read_copies(struct counted_module *module, struct bytes start)
{
    const struct description_header *description = &module->description;
    module->target_by_key = str_map_copying_in(module->arena);
    uint64_t slots = 0;
    for (uint32_t i = 0; i <= description->function_count; i++) {
        const uint32_t at = word_at(start.data + sizeof(struct counts_header), i);
        if (!at)
            continue;
        if (!bytes_contain(start, at, sizeof(struct function_copy)))
            return false;
        const uint8_t *data = start.data + at;
        const struct function_copy copy = {word_at(data, 0), word_at(data, 1), word_at(data, 2), word_at(data, 3),
                                           word_at(data, 4)};
        slots += copy.slot_count;
        if (!bytes_contain(start, at + sizeof copy, copy.size) ||
            (uint64_t)copy.first_slot + copy.slot_count > description->slot_count || slots > description->slot_count ||
            (uint64_t)copy.branches * BRANCH_SLOTS > copy.slot_count)
            return false;
        const struct bytes text = bytes_part(start, at + sizeof copy, copy.size);
        if (i == description->function_count) {
            if (!read_other_names(module, text))
                return false;
            continue;
        }
        struct described_function head;
        struct counted_function function = {copy, read_function_head(text, &head), .plan = i};
        if (!function.body.len)
            return false;
        function.name = head.name;
        function.number = head.number;
        function.found_at = head.found_at;
        function.counters = ARENA_ARRAY(module->arena, uint64_t, counter_count(&function) + 1);
        VEC_PUSH(module->arena, module->functions, function);
    }
    VEC_SORT(module->functions, compare_functions);
    return true;
}

static uint64_t *count_of_target(struct counted_module *module, struct counted_target target)
{
    const uint64_t key[] = {pair_key(target.function, target.branch), target.place};
    const uint32_t at = str_map_intern(&module->target_by_key, WORDS_KEY(key), (uint32_t)module->targets.len);
    if (at == module->targets.len)
        VEC_PUSH(module->arena, module->targets, target);
    return &module->targets.items[at].count;
}

/* `*nodes_left` ends a tree that has a loop. */
static bool add_targets(struct counted_module *module, const uint8_t *set, struct counted_target target,
                        const uint8_t *node, uint64_t *nodes_left, unsigned depth)
{
    enum { MAX_DEPTH = 40 };
    target.place = word_at(node, 0);
    if (target.place)
        accumulate(count_of_target(module, target),
                   load_uint(node + offsetof(struct target_node, count), sizeof target.count, LITTLE_ENDIAN_ORDER));
    for (size_t i = 1; i <= 3; i++) {
        const uint64_t child = word_at(node, i);
        if (child && (child > module->description.node_count || depth == MAX_DEPTH || !(*nodes_left)-- ||
                      !add_targets(module, set, target,
                                   set + nodes_offset(&module->description) + (child - 1) * sizeof(struct target_node),
                                   nodes_left, depth + 1)))
            return false;
    }
    return true;
}

bool add_set(struct counted_module *module, const uint8_t *set)
{
    uint64_t nodes_left = module->description.node_count;
    for (uint32_t i = 0; i < module->functions.len; i++) {
        const struct counted_function *function = &module->functions.items[i];
        const uint8_t *slot = set + slots_offset(&module->description) + function->copy.first_slot * sizeof(uint64_t);
        for (uint32_t k = 0; k < function->copy.branches; k++, slot += sizeof(struct target_node))
            if (!add_targets(module, set, (struct counted_target){i, k}, slot, &nodes_left, 0))
                return false;
        for (uint32_t k = 0; k < counter_count(function); k++, slot += sizeof(uint64_t))
            accumulate(&function->counters[k], load_uint(slot, sizeof(uint64_t), LITTLE_ENDIAN_ORDER));
    }
    return true;
}

void put_baseline(struct buffer *out, const struct counted_module *module)
{
    buffer_put_uleb(out, module->birth);
    buffer_put_uleb(out, module->functions.len);
    for (const struct counted_function *function = module->functions.items; function < VEC_END(module->functions);
         function++) {
        buffer_put_uleb(out, function->plan);
        for (uint32_t i = 0; i < counter_count(function); i++)
            buffer_put_uleb(out, function->counters[i]);
    }
    buffer_put_uleb(out, module->targets.len);
    for (const struct counted_target *target = module->targets.items; target < VEC_END(module->targets); target++) {
        const uint64_t numbers[] = {module->functions.items[target->function].plan, target->branch, target->place,
                                    target->count};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            buffer_put_uleb(out, numbers[i]);
    }
}

static void take_away(uint64_t *sum, uint64_t count)
{
    *sum -= min_u64(*sum, count);
}

bool subtract_baseline(struct counted_module *module, struct bytes baseline)
{
    struct cursor cursor = cursor_over(baseline);
    /* One from before the file was made anew is of no use. */
    if (cursor_uleb(&cursor) != module->birth)
        return !cursor.failed;
    struct map by_plan = map_in(module->arena);
    for (uint32_t i = 0; i < module->functions.len; i++)
        map_set(&by_plan, module->functions.items[i].plan, i);
    for (size_t left = cursor_count(&cursor, 1); left; left--) {
        const uint32_t function = map_get(&by_plan, cursor_uleb(&cursor));
        if (function == NO_INDEX)
            return false;
        for (uint32_t i = 0; i < counter_count(&module->functions.items[function]); i++)
            take_away(&module->functions.items[function].counters[i], cursor_uleb(&cursor));
    }
    for (size_t left = cursor_count(&cursor, 4); left; left--) {
        struct counted_target target = {map_get(&by_plan, cursor_uleb(&cursor))};
        target.branch = (uint32_t)cursor_uleb(&cursor);
        target.place = (uint32_t)cursor_uleb(&cursor);
        if (target.function == NO_INDEX)
            return false;
        take_away(count_of_target(module, target), cursor_uleb(&cursor));
    }
    return !cursor.failed && !cursor_left(&cursor);
}
