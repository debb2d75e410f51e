#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/status.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEPARATE_ALLOCATIONS
#endif
#endif

/* AddressSanitizer sees an overrun only at the end of a block, so there every allocation gets its own. */
#if defined(SEPARATE_ALLOCATIONS) || defined(__SANITIZE_ADDRESS__)
enum { OWN_BLOCK_SIZE = 1, MAPS_BLOCKS = 0 };
#else
/* From this size an allocation can grow in place or be given back. Smaller ones waste little in a chunk. */
enum { OWN_BLOCK_SIZE = 8 << 10, MAPS_BLOCKS = 1 };
#endif
enum {
    ALIGNMENT = 8,
    MIN_CHUNK_SIZE = 2 << 10,  /* small, since each object and each task may have an arena */
    MIN_MAPPED_SIZE = 1 << 20, /* from here, growing by mremap saves a large copy */
    SMALL_CHUNK_SIZE = 64 << 10,
    LARGE_ARENA_SIZE = 4 << 20,
    HUGE_PAGE_SIZE = 2 << 20,
};

struct block {
    alignas(max_align_t) struct block *previous;
    struct block *next;
    size_t mapped_size; /* 0 if it is from malloc */
};

struct deferred {
    void (*action)(void *);
    void *argument;
    struct deferred *next;
};

struct arena {
    struct block blocks; /* head of a ring */
    char *unused;
    size_t unused_size;
    size_t chunked_size; /* of all chunks so far */
    struct deferred *deferred;
};

_Noreturn void out_of_memory(void)
{
    cleanup_lock(); /* for good: other threads must neither exit too nor make more files */
    fputs("hotcold: error: out of memory; if there is a limit on it, raise that or use -j1\n", stderr);
    exit(STATUS_ERROR);
}

struct arena *arena_new(void)
{
    struct arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        out_of_memory();
    arena->blocks.previous = arena->blocks.next = &arena->blocks;
    return arena;
}

/* The kernel zeroes all of a new mapping. Work on one object after another would spend a tenth of its time on that. */
enum { SPARE_COUNT = 8, MAX_SPARE_SIZE = 2 * HUGE_PAGE_SIZE };

static _Atomic(struct block *) spares[SPARE_COUNT];

static void free_block(struct block *block)
{
    for (size_t i = 0; i < SPARE_COUNT && block->mapped_size && block->mapped_size <= MAX_SPARE_SIZE; i++)
        if (atomic_compare_exchange_strong(&spares[i], &(struct block *){NULL}, block))
            return;
    if (block->mapped_size)
        munmap(block, block->mapped_size);
    else
        free(block);
}

/* NULL if there is none that large. */
static struct block *take_spare(size_t mapped_size)
{
    for (size_t i = 0; i < SPARE_COUNT && mapped_size <= MAX_SPARE_SIZE; i++) {
        struct block *block = atomic_exchange(&spares[i], NULL);
        if (block && block->mapped_size >= mapped_size)
            return block;
        if (block)
            free_block(block);
    }
    return NULL;
}

static void free_child(void *child)
{
    arena_free(child);
}

struct arena *arena_new_child(struct arena *parent)
{
    struct arena *child = arena_new();
    arena_defer(parent, free_child, child);
    return child;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    for (const struct deferred *item = arena->deferred; item; item = item->next)
        item->action(item->argument);
    for (struct block *block = arena->blocks.next; block != &arena->blocks;) {
        struct block *next = block->next;
        free_block(block);
        block = next;
    }
    free(arena);
}

/* A large block is mapped, so that freeing it gives the memory back at once. 0 for any other. */
static size_t mapped_size_for(size_t size)
{
    const size_t whole = sizeof(struct block) + size;
    if (!MAPS_BLOCKS || whole < MIN_MAPPED_SIZE)
        return 0;
    return (whole + HUGE_PAGE_SIZE - 1) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
}

/* Without huge pages, a quarter of a large run goes on page faults. */
static struct block *adopt_mapping(void *address, size_t size)
{
    if (address == MAP_FAILED)
        return NULL;
    madvise(address, size, MADV_HUGEPAGE);
    struct block *block = address;
    block->mapped_size = size;
    return block;
}

enum contents { ZEROED, UNDEFINED };

static void *add_block(struct arena *arena, size_t size, enum contents contents)
{
    const size_t mapped = mapped_size_for(size);
    struct block *block = mapped ? take_spare(mapped) : NULL;
    if (block && contents == ZEROED)
        memset(block + 1, 0, size);
    else if (!block && mapped)
        block = adopt_mapping(mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), mapped);
    else if (!block)
        block = contents == ZEROED ? calloc(1, sizeof *block + size) : malloc(sizeof *block + size);
    if (!block)
        out_of_memory();
    if (!mapped)
        block->mapped_size = 0;
    block->previous = &arena->blocks;
    block->next = arena->blocks.next;
    block->previous->next = block->next->previous = block;
    return block + 1;
}

/* Chunks grow, so that small arenas stay small and only a large one gets huge pages, which are slow to clear. */
static void add_chunk(struct arena *arena, size_t needed)
{
    const size_t largest =
        arena->chunked_size < LARGE_ARENA_SIZE ? SMALL_CHUNK_SIZE : HUGE_PAGE_SIZE - sizeof(struct block);
    const size_t wanted = arena->chunked_size + needed + MIN_CHUNK_SIZE;
    arena->unused_size = wanted < largest ? wanted : largest;
    arena->unused = add_block(arena, arena->unused_size, ZEROED);
    arena->chunked_size += arena->unused_size;
}

static inline void *allocate(struct arena *arena, size_t count, size_t size, enum contents contents)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        out_of_memory();
    if (bytes == 0)
        bytes = 1;
    if (bytes >= OWN_BLOCK_SIZE)
        return add_block(arena, bytes, contents);

    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->unused_size)
        add_chunk(arena, bytes);
    void *memory = arena->unused;
    arena->unused += bytes;
    arena->unused_size -= bytes;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, ZEROED);
}

void *arena_alloc_raw(struct arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, UNDEFINED);
}

void *arena_grow(struct arena *arena, void *memory, size_t old_size, size_t new_size)
{
    if (new_size > PTRDIFF_MAX / 2 || old_size > new_size)
        out_of_memory();
    const size_t mapped = mapped_size_for(new_size);
    if (old_size < OWN_BLOCK_SIZE || (mapped && !mapped_size_for(old_size))) {
        void *grown = arena_alloc_raw(arena, 1, new_size);
        if (old_size)
            memcpy(grown, memory, old_size);
        arena_drop(memory, old_size);
        return grown;
    }
    struct block *block = (struct block *)memory - 1;
    if (mapped && mapped <= block->mapped_size)
        return memory;
    block = mapped ? adopt_mapping(mremap(block, block->mapped_size, mapped, MREMAP_MAYMOVE), mapped)
                   : realloc(block, sizeof *block + new_size);
    if (!block)
        out_of_memory();
    block->previous->next = block->next->previous = block;
    return block + 1;
}

void arena_drop(void *memory, size_t size)
{
    if (size < OWN_BLOCK_SIZE)
        return;
    struct block *block = (struct block *)memory - 1;
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free_block(block);
}

void arena_defer(struct arena *arena, void (*action)(void *), void *argument)
{
    struct deferred *item = ARENA_NEW(arena, struct deferred);
    *item = (struct deferred){action, argument, arena->deferred};
    arena->deferred = item;
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
    char *copy = arena_alloc(arena, len + 1, 1);
    return len ? memcpy(copy, text, len) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int len = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (len < 0)
        out_of_memory();
    char *text = arena_alloc(arena, (size_t)len + 1, 1);
    va_start(args, format);
    vsnprintf(text, (size_t)len + 1, format, args);
    va_end(args);
    return text;
}
