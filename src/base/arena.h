/* Memory that is freed all at once. One arena serves one thread at a time. */
#ifndef HOTCOLD_BASE_ARENA_H
#define HOTCOLD_BASE_ARENA_H

#include <stddef.h>

struct arena;

/* No allocation here returns NULL: running out of memory ends the run with a message and status 2. */
struct arena *arena_new(void);
/* An arena for another thread, freed with `parent`. */
struct arena *arena_new_child(struct arena *parent);
void arena_free(struct arena *arena);

/* Zeroed room for `count` items. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* The same without zeroing, for large tables that are filled at once. */
void *arena_alloc_raw(struct arena *arena, size_t count, size_t size);

/* Enlarges an allocation of exactly `old_size` bytes. It may move, and the new part is not zeroed. */
void *arena_grow(struct arena *arena, void *memory, size_t old_size, size_t new_size);
/* Gives an allocation of exactly `size` bytes back early, if it is large enough to matter. */
void arena_drop(void *memory, size_t size);
/* Runs `action` when the arena is freed; the last one added runs first. */
void arena_defer(struct arena *arena, void (*action)(void *), void *argument);

char *arena_strndup(struct arena *arena, const char *text, size_t len);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

_Noreturn void out_of_memory(void);

#define ARENA_NEW(arena, type) ((type *)arena_alloc((arena), 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc((arena), (count), sizeof(type)))

#endif
