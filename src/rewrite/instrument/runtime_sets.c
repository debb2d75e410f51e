/* Lends sets of counters to threads, and makes their nodes. It takes no lock, since a signal handler may count too. */
#include "rewrite/instrument/runtime.h"

struct home *home;
uintptr_t code_span = UINT32_MAX;
#ifdef FOR_LIBRARY
struct thread *hints[1 << HINT_BITS];
#else
_Thread_local uintptr_t own_distance __attribute__((tls_model("local-exec")));
#endif

/* What runs before the file is open counts here. */
static struct counter_set early_set;
static uint32_t early_used;
static uint32_t early_nodes;
static bool has_lost_early;
static bool has_begun;

enum { EXTENT_SIZE = 1024, CACHE_LINE = 64, MAX_DEPTH = 32, PATIENCE = 1 << 14, NO_THREAD_ID = HOLDER_MASK };

static struct counts_header *header(void)
{
    return (struct counts_header *)(void *)home->pool.base;
}

static struct pool early_pool(void)
{
    const uint32_t start = (uint32_t)early_pool_offset(&description);
    const uint32_t end = start + (uint32_t)early_pool_size(&description);
    return (struct pool){(char *)directory, &early_used, start, end, end};
}

/* A write that finds the disk full raises SIGBUS. The kernel's own write, here of adding 0, only fails. */
bool can_write_to(const char *start, uint64_t size)
{
    enum { WAKE_OP_PRIVATE = 133, ADD_NOTHING = 1 << 28 };
    for (uintptr_t page = (uintptr_t)start / COUNTS_PAGE * COUNTS_PAGE; page < (uintptr_t)start + size;
         page += COUNTS_PAGE)
        if (system_call(SYS_FUTEX, (long)page, WAKE_OP_PRIVATE, 0, 0, (long)page, ADD_NOTHING) < 0)
            return false;
    return true;
}

static uint32_t note_loss(const struct pool *pool, enum loss loss)
{
    if (pool->used == &early_used)
        has_lost_early = true;
    else
        header()->losses[loss] = 1;
    return 0;
}

/* These two return an offset, or 0. */
static uint32_t take_from_pool(const struct pool *pool, uint32_t size)
{
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    uint32_t used = LOAD(pool->used);
    do {
        if ((uint64_t)used + size > pool->end - pool->start)
            return note_loss(pool, LOSS_POOL);
    } while (!SWAP_IF(pool->used, &used, used + size));
    const uint32_t at = pool->start + used;
    return at + size <= pool->reserved || can_write_to(pool->base + at, size) ? at : note_loss(pool, LOSS_DISK);
}

/* A set's nodes lie together, and share no cache line with another's. */
static uint32_t take_for_set(const struct pool *pool, struct counter_set *set, uint32_t size)
{
    if (size > EXTENT_SIZE / 4)
        return take_from_pool(pool, size);
    for (uint64_t extent = LOAD(&set->extent); (uint64_t)(uint32_t)extent + size <= extent >> 32;)
        if (SWAP_IF(&set->extent, &extent, extent + size))
            return (uint32_t)extent;
    const uint32_t at = take_from_pool(pool, EXTENT_SIZE);
    if (at)
        STORE(&set->extent, (uint64_t)(at + EXTENT_SIZE) << 32 | (at + size));
    return at;
}

/* NULL if there is no room for a node there. A damaged file must not lead the program astray. */
static struct tree_node *node_at(const struct pool *pool, uint32_t at, uint32_t size)
{
    return at >= pool->start && (uint64_t)at + size <= pool->end && at % sizeof(uint64_t) == 0
               ? (struct tree_node *)(void *)(pool->base + at)
               : NULL;
}

static uint32_t *child_for(struct tree_node *node, uint32_t *digits)
{
    const uint64_t product = (uint64_t)*digits * 3;
    *digits = (uint32_t)product;
    return &node->children[product >> 32];
}

static uint32_t digits_of(uint32_t key)
{
    return key * UINT32_C(0x9e3779b1);
}

/* Makes the node if it is not there, unless `set` is NULL. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it */
static struct tree_node *find_node(const struct pool *pool, struct counter_set *set, uint32_t *link, uint32_t key,
                                   uint32_t digits, uint32_t size)
{
    for (unsigned depth = 0; depth < MAX_DEPTH; depth++) {
        uint32_t at = LOAD(link);
        if (!at && set) {
            const uint32_t made = take_for_set(pool, set, size);
            struct tree_node *node = node_at(pool, made, size);
            if (node)
                node->key = key;
            if (!node || SWAP_IF(link, &at, made))
                return node;
        }
        struct tree_node *node = node_at(pool, at, sizeof *node);
        if (!node || node->key == key)
            return node_at(pool, at, size);
        link = child_for(node, &digits);
    }
    return NULL;
}

static uint64_t *slots_of(const struct pool *pool, struct counter_set *set, uint32_t function)
{
    const size_t size = sizeof(struct tree_node) + function_sizes[function].slots * sizeof(uint64_t);
    struct tree_node *node = find_node(pool, set, &set->root, function + 1, digits_of(function + 1), (uint32_t)size);
    return node ? (uint64_t *)(void *)(node + 1) : NULL;
}

static struct target_node *target_of(const struct pool *pool, struct counter_set *set, struct target_node *root,
                                     uint32_t place)
{
    uint32_t first = LOAD(&root->node.key);
    if ((!first && SWAP_IF(&root->node.key, &first, place)) || first == place)
        return root;
    uint32_t digits = digits_of(place);
    uint32_t *link = child_for(&root->node, &digits);
    return (struct target_node *)find_node(pool, set, link, place, digits, sizeof *root);
}

/* NULL if the kernel cannot be asked to watch this thread, or if we have interrupted a change to its list. */
static struct robust_head *own_robust_head(void)
{
    struct robust_head *head = (struct robust_head *)(thread_pointer() + home->robust_head);
    return home->robust_head && head->futex_offset == ROBUST_OFFSET && !head->pending ? head : NULL;
}

static void watch_holder(struct robust_head *head, struct counter_set *set)
{
    uint64_t *next = (uint64_t *)((uintptr_t)head->first & ~(uintptr_t)1);
    set->robust[0] = (uintptr_t)&head->first;
    set->robust[1] = (uintptr_t)head->first;
    next[-1] = (uintptr_t)&set->robust[1];
    STORE(&head->first, &set->robust[1]);
}

/* Under an emulator or another C library, the kernel must be asked. */
static bool may_ask_kernel(void)
{
    return !home->robust_head && !home->is_confined;
}

static bool is_free(const struct counter_set *set, uint32_t holder)
{
    enum { NO_SUCH_PROCESS = -3 };
    return !(holder & HOLDER_MASK) ||
           (may_ask_kernel() && holder != NO_THREAD_ID && LOAD(&set->id_space) == home->id_space &&
            system_call(SYS_KILL, holder, 0, 0, 0, 0, 0) == NO_SUCH_PROCESS);
}

static bool take_set(struct counter_set *set, uint32_t id)
{
    uint32_t holder = LOAD(&set->holder);
    return is_free(set, holder) && SWAP_IF(&set->holder, &holder, id);
}

static void raise_to(uint32_t *count, uint32_t least)
{
    for (uint32_t seen = LOAD(count); seen < least && !SWAP_IF(count, &seen, least);)
        continue;
}

static uint64_t **directory_of(const struct thread *thread)
{
    return (uint64_t **)((uintptr_t)directory + thread->distance);
}

/* The set that the record had before is best, since the directory then stays true. */
static bool borrow_set(struct thread *thread)
{
    struct robust_head *head = own_robust_head();
    const uint32_t id = head               ? head->thread_id
                        : may_ask_kernel() ? (uint32_t)system_call(SYS_GETTID, 0, 0, 0, 0, 0, 0)
                                           : NO_THREAD_ID;
    struct counter_set *sets = header()->sets;
    uint32_t index = thread->set - 1;
    if (!thread->set || !take_set(&sets[index], id))
        for (index = 0; index < MAX_SETS && !take_set(&sets[index], id);)
            index++;
    if (index == MAX_SETS)
        return false;
    raise_to(&header()->set_count, index + 1);
    STORE(&sets[index].id_space, head ? 0 : home->id_space);
    if (head)
        watch_holder(head, &sets[index]);
    uint64_t **entries = directory_of(thread);
    for (uint64_t i = 0; thread->set && thread->set != index + 1 && i < description.function_count; i++)
        if (entries[i])
            entries[i] = NULL;
    thread->set = index + 1;
    thread->holder = &sets[index].holder;
    STORE(&thread->check, id ^ (uint32_t)thread_pointer());
    return true;
}

static bool is_held(const struct thread *thread, uintptr_t pointer)
{
    return (LOAD(thread->holder) ^ (uint32_t)pointer) == thread->check;
}

/* While a record is being filled, its pointer is odd. It is free once its thread has gone. */
static struct thread *claim_record(uintptr_t own)
{
    struct threads *threads = home->threads;
    for (uint32_t i = 0; i < home->most_threads; i++) {
        struct thread *thread = &threads->items[i];
        uintptr_t pointer = LOAD(&thread->pointer);
        if (pointer & 1)
            continue;
        const struct counter_set *set = &header()->sets[thread->set ? thread->set - 1 : 0];
        if ((!pointer || !is_held(thread, pointer) || is_free(set, LOAD(&set->holder))) &&
            SWAP_IF(&thread->pointer, &pointer, own | 1)) {
            raise_to(&threads->count, i + 1);
            thread->distance =
                (uintptr_t)(home->directories + i * discarded_slots_offset(&description)) - (uintptr_t)directory;
            return thread;
        }
    }
    return NULL;
}

#ifdef FOR_LIBRARY
static struct thread **hint_for(uintptr_t pointer)
{
    return &hints[(uint32_t)pointer * HINT_FACTOR >> (32 - HINT_BITS)];
}

static struct thread *remembered_thread(void)
{
    return LOAD(hint_for(thread_pointer()));
}

static void remember_thread(struct thread *thread)
{
    STORE(hint_for(thread_pointer()), thread);
}
#else
static _Thread_local struct thread *own_record __attribute__((tls_model("local-exec")));

static struct thread *remembered_thread(void)
{
    return own_record;
}

static void remember_thread(struct thread *thread)
{
    own_record = thread;
    own_distance = thread ? thread->distance : 0;
}
#endif

static bool is_own(const struct thread *thread, uintptr_t own)
{
    return thread && LOAD(&thread->pointer) == own && is_held(thread, own);
}

/* A thread that is new may have the pointer of one that has gone unnoticed. It then goes on with that one's set. */
static struct thread *own_thread(void)
{
    const uintptr_t own = thread_pointer();
    struct threads *threads = home->threads;
    struct thread *thread = remembered_thread();
    if (is_own(thread, own))
        return thread;
    if (threads->patience && --threads->patience % PATIENCE)
        return NULL;
    for (thread = threads->items; thread < threads->items + LOAD(&threads->count); thread++) {
        if (is_own(thread, own) && !is_free(&header()->sets[thread->set - 1], LOAD(thread->holder))) {
            remember_thread(thread);
            return thread;
        }
    }
    thread = claim_record(own);
    const bool has_set = thread && borrow_set(thread);
    if (thread)
        STORE(&thread->pointer, has_set ? own : 0);
    remember_thread(has_set ? thread : NULL);
    if (!has_set) {
        threads->patience = PATIENCE;
        note_loss(&home->pool, LOSS_THREADS);
    }
    return has_set ? thread : NULL;
}

/* In the child of a fork, whose sets are all still its parent's. */
void forget_threads(void)
{
    for (uint32_t i = 0; i < home->threads->count; i++)
        home->threads->items[i].pointer = 0;
    remember_thread(NULL);
}

static uint32_t number_of_entry(uint64_t **entry)
{
    uintptr_t offset = (uintptr_t)entry - (uintptr_t)directory;
    if (offset >= discarded_slots_offset(&description))
        offset = ((uintptr_t)entry - (uintptr_t)home->directories) % discarded_slots_offset(&description);
    return (uint32_t)(offset / sizeof *entry);
}

uint64_t *fill_entry(uint64_t **entry, const char *entry_end)
{
    const uint32_t function = number_of_entry(entry);
    const struct pool early = early_pool();
    struct thread *thread = home ? own_thread() : NULL;
    uint64_t *slots = thread       ? slots_of(&home->pool, &header()->sets[thread->set - 1], function)
                      : !has_begun ? slots_of(&early, &early_set, function)
                                   : NULL;
    struct first_run_slot *first = (struct first_run_slot *)slots;
    if (first && !first->rank)
        first->rank = __atomic_add_fetch(thread ? &header()->nodes_made : &early_nodes, 1, __ATOMIC_RELAXED);
    if (first && entry_end)
        first->place = (uint32_t)((uintptr_t)directory - (uintptr_t)entry_end);
    if (!slots)
        slots = (uint64_t *)((uintptr_t)directory + discarded_slots_offset(&description));
    slots += SLOT_BIAS;
    if (thread || !home)
        (thread ? directory_of(thread) : directory)[function] = slots;
    return slots;
}

void count_target(struct target_node *root, uint32_t place)
{
    const struct pool early = has_begun ? (struct pool){0} : early_pool();
    const struct pool *pool = home ? &home->pool : &early;
    if ((uintptr_t)root - (uintptr_t)pool->base - pool->start >= pool->end - pool->start)
        return;
    struct target_node *target = target_of(pool, NULL, root, place);
    if (!target) {
        const struct thread *thread = home ? own_thread() : NULL;
        target = target_of(pool, thread ? &header()->sets[thread->set - 1] : home ? NULL : &early_set, root, place);
    }
    if (target)
        target->count++;
}

static void move_early_targets(struct counter_set *set, struct target_node *root, const struct target_node *early)
{
    struct target_node *target = early->count ? target_of(&home->pool, set, root, early->node.key) : NULL;
    if (target)
        target->count += early->count;
    for (size_t i = 0; i < 3; i++)
        if (early->node.children[i])
            move_early_targets(set, root, (const void *)((const char *)directory + early->node.children[i]));
}

static void move_early_functions(struct counter_set *set, uint32_t at)
{
    const struct tree_node *node = (const void *)((const char *)directory + at);
    const struct function_size size = function_sizes[node->key - 1];
    const uint64_t *early = (const void *)(node + 1);
    uint64_t *slots = slots_of(&home->pool, set, node->key - 1);
    for (uint32_t i = 0; slots && i < size.slots;) {
        const bool is_branch = i > 0 && i <= size.branches * BRANCH_SLOTS;
        if (is_branch)
            move_early_targets(set, (void *)&slots[i], (const void *)&early[i]);
        else if (i > 0 || !slots[0])
            slots[i] += early[i];
        i += is_branch ? BRANCH_SLOTS : 1;
    }
    for (size_t i = 0; i < 3; i++)
        if (node->children[i])
            move_early_functions(set, node->children[i]);
}

/* `found` is NULL if there is nowhere to count. */
void begin_counting(struct home *found)
{
    has_begun = true;
    STORE(&home, found);
    if (!found || !(early_set.root || has_lost_early))
        return;
    for (uint64_t i = 0; i < description.function_count; i++)
        if (directory[i])
            directory[i] = NULL;
    const struct thread *thread = own_thread();
    raise_to(&header()->nodes_made, early_nodes);
    if (thread && early_set.root)
        move_early_functions(&header()->sets[thread->set - 1], early_set.root);
    if (has_lost_early)
        note_loss(&home->pool, LOSS_MEMORY);
}
