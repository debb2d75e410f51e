/* Readies a function's slots in a set before it first counts there, and counts the targets of indirect branches. */
#include "rewrite/instrument/runtime.h"

uintptr_t code_span = UINT32_MAX;
uintptr_t before_nodes;

/* What runs before the file is open counts in the linked file's own set, and is listed here in that order. */
struct early_function {
    uint32_t next; /* plus 1 */
    uint32_t place;
};

static uint32_t first_early;
static uint32_t *last_early;
static uint32_t early_nodes;
static bool has_begun;

enum { MAX_DEPTH = 32 };

static void *part_of(void *whole, uint64_t offset)
{
    return (char *)whole + offset;
}

static struct early_function *early_functions(void)
{
    return part_of(own_set, set_size(&description));
}

static char *set_of(const struct borrower *borrower)
{
    return (char *)((uintptr_t)own_set + borrower->distance);
}

static uint64_t *slots_in(char *set, uint32_t function)
{
    return (uint64_t *)part_of(set, slots_offset(&description)) + plans[function].first_slot;
}

static uint32_t slot_count_of(uint32_t function)
{
    return plans[function + 1].first_slot - plans[function].first_slot;
}

static bool is_filled(const void *set, uint64_t function)
{
    return description.uses_segment ? ((const char *)set)[function] != 0 : ((const uint64_t *)set)[function] != 0;
}

static void set_entry(char *set, uint32_t function, bool is_set)
{
    uint64_t *entry = part_of(set, function * sizeof *entry);
    if (description.uses_segment)
        STORE(&set[function], (char)is_set);
    else
        STORE(entry, is_set ? (uintptr_t)(slots_in(set, function) + SLOT_BIAS) - (uintptr_t)entry : 0);
}

static bool has_room(const void *start, uint64_t size, uint64_t reserved)
{
    if ((uintptr_t)start - (uintptr_t)home->header + size <= reserved || can_write_to(start, size))
        return true;
    home->header->losses[LOSS_DISK] = 1;
    return false;
}

/* The file can then be read without the program. */
static bool copy_description(uint32_t function, uint32_t place)
{
    char *file = (char *)home->header;
    uint32_t *at = part_of(home->header + 1, function * sizeof *at);
    const uint32_t size = plans[function + 1].described_at - plans[function].described_at;
    const uint32_t whole = ((uint32_t)sizeof(struct function_copy) + size + 7) / 8 * 8;
    if (!LOAD(at)) {
        const uint64_t offset =
            copies_offset(&description) + __atomic_fetch_add(&home->header->copies_size, whole, __ATOMIC_RELAXED);
        if (offset + whole > sets_offset(&description) || !has_room(file + offset, whole, home->reserved_copies)) {
            home->header->losses[LOSS_DISK] = 1;
            return false;
        }
        struct function_copy *copy = (void *)(file + offset);
        *copy = (struct function_copy){
            plans[function].first_slot, slot_count_of(function), plans[function].branches, 0, size, 0};
        const char *text = (const char *)plans - sizeof description + plans[function].described_at;
        for (uint32_t i = 0; i < size; i += sizeof(uint64_t))
            __builtin_memcpy((char *)(copy + 1) + i, text + i, sizeof(uint64_t));
        SWAP_IF(at, &(uint32_t){0}, (uint32_t)offset);
    }
    if (place && *at >= copies_offset(&description) && *at < sets_offset(&description))
        ((struct function_copy *)part_of(file, *at & ~7U))->place = place;
    return true;
}

static bool ready_slots(char *set, uint32_t function, uint32_t place)
{
    for (uint32_t next = function + 1; next; next = plans[next - 1].companion)
        if (!copy_description(next - 1, next == function + 1 ? place : 0) ||
            !has_room(slots_in(set, next - 1), slot_count_of(next - 1) * sizeof(uint64_t), home->reserved_sets))
            return false;
    for (uint32_t next = plans[function].companion; next; next = plans[next - 1].companion)
        set_entry(set, next - 1, true);
    if (function < description.function_count)
        set_entry(set, function, true);
    return true;
}

/* The last plan's companions are the functions that nothing is known to run before. */
static bool prepare_set(const struct borrower *borrower)
{
    struct set_lease *lease = &home->header->leases[borrower->set];
    if (!lease->is_prepared)
        lease->is_prepared = has_room(set_of(borrower), slots_offset(&description), home->reserved_sets) &&
                             ready_slots(set_of(borrower), (uint32_t)description.function_count, 0);
    return lease->is_prepared;
}

/* Once the disk is full, the thread counts where nobody reads. */
static void give_up(struct borrower *borrower)
{
    if (borrower)
        borrower->distance = 0;
    use_distance(0);
}

static struct borrower *prepared_borrower(void)
{
    struct borrower *borrower = own_borrower();
    if (borrower && borrower->distance && prepare_set(borrower)) {
        use_distance(borrower->distance);
        return borrower;
    }
    give_up(borrower);
    return NULL;
}

/* The functions that the child is in the middle of count on, so it needs all that its parent had ready. */
void after_fork(void)
{
#ifndef FOR_LIBRARY
    const char *parents = own_set + own_distance;
#else
    const char *parents = own_set;
#endif
    forget_borrowers();
    struct borrower *borrower = description.uses_segment ? prepared_borrower() : NULL;
    for (uint32_t i = 0; borrower && borrower->distance && parents != own_set && i < description.function_count; i++)
        if (is_filled(parents, i) && !is_filled(set_of(borrower), i) && !ready_slots(set_of(borrower), i, 0))
            give_up(borrower);
}

static void note_early(uint32_t function, uint32_t place)
{
    for (uint32_t next = function + 1; next && !is_filled(own_set, next - 1); next = plans[next - 1].companion) {
        set_entry(own_set, next - 1, true);
        early_functions()[next - 1].place = next == function + 1 ? place : 0;
        *(last_early ? last_early : &first_early) = next;
        last_early = &early_functions()[next - 1].next;
    }
}

static uint32_t function_of_entry(const char *entry)
{
    uintptr_t offset = (uintptr_t)entry - (uintptr_t)own_set;
    if (offset >= slots_offset(&description))
        offset = ((uintptr_t)entry - (uintptr_t)home->header - sets_offset(&description)) % set_size(&description);
    return (uint32_t)(offset / entry_size(&description));
}

uint64_t *fill_entry(const char *entry, const char *entry_end)
{
    const uint32_t function = function_of_entry(entry);
    const uint32_t place = entry_end ? (uint32_t)((uintptr_t)own_set - (uintptr_t)entry_end) : 0;
    if (home && !LOAD(&awake[0])) {
        /* A segment went on leading to the parent's set. */
        home->header->losses[LOSS_FORK] |= description.uses_segment != 0;
        after_fork();
    }
    struct borrower *borrower = home ? prepared_borrower() : NULL;
    if (borrower && (is_filled(set_of(borrower), function) || ready_slots(set_of(borrower), function, place)))
        return slots_in(set_of(borrower), function) + SLOT_BIAS;
    if (home)
        give_up(borrower);
    else if (!has_begun)
        note_early(function, place);
    else
        set_entry(own_set, function, true);
    if (!home && description.uses_segment)
        use_distance(0);
    return slots_in(own_set, function) + SLOT_BIAS;
}

/* 0 if there is no room. */
static uint32_t make_node(char *set, uint32_t place)
{
    const bool is_in_file = home && set != own_set;
    const uintptr_t offset = is_in_file ? (uintptr_t)set - (uintptr_t)home->header - sets_offset(&description) : 0;
    uint32_t *used = is_in_file ? &home->header->leases[offset / set_size(&description)].nodes_used : &early_nodes;
    if (*used >= description.node_count) {
        if (home)
            home->header->losses[LOSS_TARGETS] = 1;
        return 0;
    }
    const uint32_t number = __atomic_fetch_add(used, 1, __ATOMIC_RELAXED);
    struct target_node *node = part_of(set, nodes_offset(&description) + number * sizeof *node);
    if (number >= description.node_count || (is_in_file && !has_room(node, sizeof *node, home->reserved_sets)))
        return 0;
    node->place = place;
    return number + 1;
}

static void add_to_target(char *set, struct target_node *node, uint32_t place, uint64_t count)
{
    struct target_node *nodes = (void *)(set + nodes_offset(&description));
    uint32_t digits = place * (uint32_t)TARGET_FACTOR;
    if (!node->place)
        SWAP_IF(&node->place, &(uint32_t){0}, place);
    for (unsigned depth = 0; node->place != place; depth++) {
        const uint64_t product = (uint64_t)digits * 3;
        uint32_t *link = &node->children[product >> 32];
        digits = (uint32_t)product;
        if (!LOAD(link))
            SWAP_IF(link, &(uint32_t){0}, make_node(set, place));
        if (*link - 1 >= description.node_count || depth == MAX_DEPTH)
            return;
        node = &nodes[*link - 1];
    }
    node->count += count;
}

void count_target(struct target_node *root, uint32_t place)
{
    const uint64_t size = set_size(&description);
#ifdef FOR_LIBRARY
    const uintptr_t first = home ? (uintptr_t)home->header + sets_offset(&description) : 0;
    char *set = (uintptr_t)root - (uintptr_t)own_set < size ? own_set : (char *)root - ((uintptr_t)root - first) % size;
#else
    char *set = own_set + (home ? own_distance : 0);
#endif
    if ((uintptr_t)root - (uintptr_t)set < size && (set != own_set || !has_begun))
        add_to_target(set, root, place, 1);
}

static void move_early_targets(char *set, struct target_node *root, const struct target_node *early)
{
    if (early->count)
        add_to_target(set, root, early->place, early->count);
    for (size_t i = 0; i < 3; i++)
        if (early->children[i])
            move_early_targets(set, root,
                               (const struct target_node *)part_of(own_set, nodes_offset(&description)) +
                                   early->children[i] - 1);
}

static void move_early_counts(char *set, uint32_t function)
{
    const uint64_t *early = slots_in(own_set, function);
    uint64_t *slots = slots_in(set, function);
    uint32_t i = 0;
    for (; i < plans[function].branches * BRANCH_SLOTS; i += BRANCH_SLOTS)
        move_early_targets(set, (void *)&slots[i], (const void *)&early[i]);
    for (; i < slot_count_of(function); i++)
        slots[i] += early[i];
}

void begin_counting(struct home *found)
{
    if (found)
        note_early(plans[description.function_count].companion - 1, 0);
    has_begun = true;
    before_nodes = (uintptr_t)own_set + nodes_offset(&description) - sizeof(struct target_node);
    STORE(&home, found);
    if (!found)
        return;
    STORE(&awake[0], 1);
#ifndef FOR_LIBRARY
    is_known = false;
#endif
    struct borrower *borrower = prepared_borrower();
    for (uint32_t next = first_early; next; next = early_functions()[next - 1].next) {
        set_entry(own_set, next - 1, false);
        if (borrower && (is_filled(set_of(borrower), next - 1) ||
                         ready_slots(set_of(borrower), next - 1, early_functions()[next - 1].place)))
            move_early_counts(set_of(borrower), next - 1);
    }
    home->header->losses[LOSS_TARGETS] |= early_nodes >= description.node_count;
}
