/* Lends sets of counters to threads. It takes no lock, since a signal handler may count too. */
#include "rewrite/instrument/runtime.h"

struct home *home;
uint8_t awake[WIPED_SIZE] __attribute__((aligned(WIPED_SIZE)));
uint64_t features[2];

enum { PATIENCE = 1 << 14, NO_THREAD_ID = HOLDER_MASK };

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

/* NULL if the kernel cannot be asked to watch this thread, or if we have interrupted a change to its list. */
static struct robust_head *own_robust_head(void)
{
    struct robust_head *head = (struct robust_head *)(thread_pointer() + home->robust_head);
    return home->robust_head && head->futex_offset == ROBUST_OFFSET && !head->pending ? head : NULL;
}

static void watch_holder(struct robust_head *head, struct set_lease *lease)
{
    uint64_t *next = (uint64_t *)((uintptr_t)head->first & ~(uintptr_t)1);
    lease->robust[0] = (uintptr_t)&head->first;
    lease->robust[1] = (uintptr_t)head->first;
    next[-1] = (uintptr_t)&lease->robust[1];
    STORE(&head->first, &lease->robust[1]);
}

/* Under an emulator or another C library, the kernel must be asked. */
static bool may_ask_kernel(void)
{
    return !home->robust_head && !home->is_confined;
}

static bool is_free(const struct set_lease *lease, uint32_t holder)
{
    enum { NO_SUCH_PROCESS = -3 };
    return !(holder & HOLDER_MASK) ||
           (may_ask_kernel() && holder != NO_THREAD_ID && LOAD(&lease->id_space) == home->id_space &&
            system_call(SYS_KILL, holder, 0, 0, 0, 0, 0) == NO_SUCH_PROCESS);
}

static struct borrower *borrow_set(void)
{
    struct robust_head *head = own_robust_head();
    const uint32_t id = head               ? head->thread_id
                        : may_ask_kernel() ? (uint32_t)system_call(SYS_GETTID, 0, 0, 0, 0, 0, 0)
                                           : NO_THREAD_ID;
    struct counts_header *header = home->header;
    for (uint32_t i = 0; i < home->set_count; i++) {
        struct set_lease *lease = &header->leases[i];
        uint32_t holder = LOAD(&lease->holder);
        if (!is_free(lease, holder) || !SWAP_IF(&lease->holder, &holder, id))
            continue;
        for (uint32_t count = LOAD(&header->set_count); count <= i && !SWAP_IF(&header->set_count, &count, i + 1);)
            continue;
        STORE(&lease->id_space, head ? 0 : home->id_space);
        if (head)
            watch_holder(head, lease);
        struct borrower *borrower = &home->borrowers[i];
        borrower->set = i;
        borrower->holder = &lease->holder;
        borrower->distance =
            (uintptr_t)header + sets_offset(&description) + i * set_size(&description) - (uintptr_t)own_set;
        borrower->check = id ^ (uint32_t)thread_pointer();
        STORE(&borrower->pointer, thread_pointer());
        return borrower;
    }
    home->patience = PATIENCE;
    header->losses[LOSS_THREADS] = 1;
    return NULL;
}

#ifdef FOR_LIBRARY
struct borrower *hints[1 << HINT_BITS];

static struct borrower **remembered(void)
{
    return &hints[(uint32_t)thread_pointer() * HINT_FACTOR >> (32 - HINT_BITS)];
}

void use_distance(uintptr_t distance)
{
    (void)distance;
}
#else
PER_THREAD uintptr_t own_distance;
PER_THREAD bool is_known;

static struct borrower **remembered(void)
{
    static PER_THREAD struct borrower *borrower;
    return &borrower;
}

void use_distance(uintptr_t distance)
{
    if (description.uses_segment && home && (!is_known || distance != own_distance))
        set_segment(distance, features);
    own_distance = distance;
    is_known = true;
}
#endif

static bool is_own(const struct borrower *borrower)
{
    return borrower && LOAD(&borrower->pointer) == thread_pointer() &&
           (LOAD(borrower->holder) ^ (uint32_t)thread_pointer()) == borrower->check;
}

struct borrower *own_borrower(void)
{
    struct borrower *borrower = LOAD(remembered());
    if (is_own(borrower))
        return borrower;
    home->patience -= home->patience != 0;
    if (home->patience % PATIENCE)
        return NULL;
    const struct borrower *end = home->borrowers + home->set_count;
    for (borrower = home->borrowers; borrower < end && (borrower - home->borrowers) < LOAD(&home->header->set_count);
         borrower++) {
        if (is_own(borrower) && !is_free(&home->header->leases[borrower->set], LOAD(borrower->holder))) {
            STORE(remembered(), borrower);
            return borrower;
        }
    }
    borrower = borrow_set();
    STORE(remembered(), borrower);
    return borrower;
}

/* In the child of a fork, whose sets are all still its parent's. */
void forget_borrowers(void)
{
    const struct robust_head *head = own_robust_head();
    for (uint32_t i = 0; i < home->set_count && i < LOAD(&home->header->set_count); i++) {
        struct borrower *borrower = &home->borrowers[i];
        /* The C library has not heard of this process, so the kernel does not watch it. */
        if (head && borrower->pointer == thread_pointer() &&
            borrower->check == (head->thread_id ^ (uint32_t)borrower->pointer))
            home->robust_head = 0;
        borrower->pointer = 0;
    }
    home->patience = 0;
    use_distance(0);
    STORE(&awake[0], 1);
}

/* In a static program fork itself counts, so the child may have borrowed a set before the C library emptied its list.
 */
bool has_borrowed_since_fork(void)
{
    struct robust_head *head = own_robust_head();
    const struct borrower *borrower = LOAD(remembered());
    if (!head || !is_own(borrower) || LOAD(borrower->holder) != head->thread_id)
        return false;
    struct set_lease *lease = &home->header->leases[borrower->set];
    const uint64_t *link = head->first;
    while (link != (const void *)&head->first && link != &lease->robust[1])
        link = (const uint64_t *)(*link & ~UINT64_C(1));
    if (link != &lease->robust[1])
        watch_holder(head, lease);
    return true;
}
