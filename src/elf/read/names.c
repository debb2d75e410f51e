#include "elf/read/names.h"

#include "base/map.h"

/*
 * Nearly every look-up misses the cache, so a few are begun ahead of their turn.
 * On a large program that saves about a tenth of the time to read the inputs.
 */
enum { LOOKAHEAD = 4 };

/* Chains only ever gain a new head, so threads need no lock. */
typedef _Atomic(struct symbol_name *) chain;

struct name_pool {
    chain *chains;
    size_t mask;
};

struct name_pool *name_pool_new(struct arena *arena, size_t expected_count)
{
    size_t count = 16;
    while (count < expected_count)
        count *= 2;
    struct name_pool *pool = ARENA_NEW(arena, struct name_pool);
    *pool = (struct name_pool){ARENA_ARRAY(arena, chain, count), count - 1};
    return pool;
}

static chain *chain_of(const struct name_pool *pool, uint64_t hash)
{
    return &pool->chains[hash & pool->mask];
}

static struct symbol_name *find_from(struct symbol_name *name, struct str text)
{
    while (name && !str_equal(name_str(name), text))
        name = name->next;
    return name;
}

static struct symbol_name *new_name(struct arena *arena, struct str text)
{
    struct symbol_name *name = arena_alloc(arena, 1, offsetof(struct symbol_name, text) + text.len + 1);
    name->len = (uint32_t)text.len;
    name->definition = NO_INDEX;
    memcpy(name->text, text.text, text.len);
    name->has_suffix = str_find(text, '.') < text.len || str_find(text, '@') < text.len;
    return name;
}

static struct symbol_name *intern(chain *names, struct arena *arena, struct str text)
{
    struct symbol_name *head = atomic_load(names);
    for (struct symbol_name *fresh = NULL;;) {
        struct symbol_name *found = find_from(head, text);
        if (found)
            return found;
        if (!fresh)
            fresh = new_name(arena, text);
        fresh->next = head;
        if (atomic_compare_exchange_weak(names, &head, fresh))
            return fresh;
    }
}

void names_intern(struct name_pool *pool, struct arena *arena, struct name_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        requests[i].hash = hash_str(requests[i].text);
        prefetch(chain_of(pool, requests[i].hash));
    }
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count)
            prefetch(atomic_load(chain_of(pool, requests[i + LOOKAHEAD].hash)));
        requests[i].name = intern(chain_of(pool, requests[i].hash), arena, requests[i].text);
    }
}

const struct symbol_name *name_find(const struct name_pool *pool, struct str text)
{
    return find_from(atomic_load(chain_of(pool, hash_str(text))), text);
}

bool is_fragment_name(struct str name)
{
    /* Other suffixes can follow: f.cold.1, f.cold.lto_priv.0. */
    for (size_t dot = str_find(name, '.'); dot < name.len; dot += 1 + str_find(str_from(name, dot + 1), '.')) {
        const struct str rest = str_from(name, dot);
        if (dot > 0 && name.text[dot - 1] != '.' && (str_is(rest, ".cold") || str_starts_with(rest, ".cold.")))
            return true;
    }
    return false;
}

struct str lasting_name(struct str symbol)
{
    static const char suffix[] = ".llvm.";
    const size_t at = find_text(symbol, suffix);
    return at > 0 && at < symbol.len && str_all_digits(str_from(symbol, at + strlen(suffix))) ? str_head(symbol, at)
                                                                                              : symbol;
}
