/*
 * The code that fills fast memory names its bounds, which only the linker script defines. So the search starts at the
 * reset handler, and takes its calls in order, up to the last one that leads to such a symbol:
 *
 *     Reset_Handler:  SystemInit();                   boot code, with all that it calls
 *                     copy_code();                    names the bounds, so it is searched in the same way
 *                     main();                         runs later
 *
 * Where a function names the bounds itself, the copying is done by its last call to memcpy or the like. Failing that it
 * is a loop, and relocations do not say where, since Arm keeps addresses after the code. Then all but its last call may
 * come before it.
 */
#include "layout/functions/boot.h"

#include "base/arith.h"
#include "base/buckets.h"
#include "base/map.h"
#include "elf/read/elf_view.h"
#include "elf/read/relocations.h"

enum visit { IS_BOOT = 1, ALL_CALLEES_ARE = 2, IS_SEARCHED = 4, NAMES_BOUNDS = 8, LEADS_TO_BOUNDS = 16 };

struct boot_search {
    struct arena *arena;
    const struct program *program;
    const struct reference *references;
    struct buckets by_source;
    uint8_t *visits; /* by function */
    struct index_vec roots;
    struct map defined; /* the names of all that the inputs define, data included */
    bool knows_bounds;
};

static uint32_t function_named(const struct program *program, const char *text)
{
    const struct symbol_name *name = name_find(program->names, str_of(text));
    return name ? name->definition : NO_INDEX;
}

static uint32_t first_alias(const struct program *program, uint32_t function)
{
    return function == NO_INDEX
               ? NO_INDEX
               : function_at(program, program->functions[function].section, program->functions[function].offset);
}

static void add_root(struct boot_search *search, uint32_t function)
{
    if (function != NO_INDEX)
        VEC_PUSH(search->arena, search->roots, function);
}

/* A Cortex-M vector table starts with the stack's address, and then the reset handler's. */
static void read_vector_table(struct boot_search *search, const struct object *object, const struct elf_view *view,
                              size_t table)
{
    enum { RESET_SLOT = 4 };
    const size_t target = view->sections[table].sh_info;
    if (object->machine != EM_ARM || target >= view->section_count ||
        !strcasestr(elf_section_name(view, target), "vector"))
        return;
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        struct elf_symbol symbol;
        if (relocation->offset != RESET_SLOT || !elf_get_symbol(view, relocation->symbol, &symbol))
            continue;
        const uint32_t section = section_by_index(search->program, object, symbol.section);
        add_root(search, symbol.binding != STB_LOCAL ? function_named(search->program, symbol.name)
                         : section == NO_INDEX       ? NO_INDEX
                                                     : function_at(search->program, section, symbol.value));
    }
}

static void read_object(struct boot_search *search, struct diag *diag, const struct object *object)
{
    struct arena *scratch = arena_new();
    struct elf_view view;
    if (is_elf(object->bytes) && elf_view_open(&view, scratch, diag, object->label, object->bytes)) {
        for (size_t i = 1; i < view.symbol_count; i++) {
            struct elf_symbol symbol;
            if (elf_get_symbol(&view, i, &symbol) && !symbol.is_undefined && symbol.binding != STB_LOCAL)
                map_set(&search->defined, (uintptr_t)name_find(search->program->names, str_of(symbol.name)), 0);
        }
        for (size_t i = 1; i < view.section_count; i++)
            if (is_relocation_section(&view, i))
                read_vector_table(search, object, &view, i);
    }
    arena_free(scratch);
}

/* These start the program proper. Only a script can show that the filling comes later still. */
static bool ends_boot(const struct boot_search *search, const struct reference *call)
{
    static const char *const names[] = {"main", "__libc_init_array", "__libc_start_main", "app_main", "exit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(call->name->text, names[i]) == 0)
            return !search->knows_bounds || call->to == NO_INDEX || !(search->visits[call->to] & LEADS_TO_BOUNDS);
    return false;
}

static void mark_namers(struct boot_search *search, size_t count, const struct boot_hints *hints,
                        struct index_vec *namers)
{
    struct map bounds = map_in(search->arena);
    for (size_t i = 0; i < hints->bounds.len; i++) {
        const struct symbol_name *name = name_find(search->program->names, str_of(hints->bounds.items[i]));
        if (name)
            map_set(&bounds, name_key(name), 0);
    }
    for (size_t i = 0; i < count; i++)
        search->knows_bounds |= map_has(&bounds, name_key(search->references[i].name));
    for (const struct reference *reference = search->references; reference < search->references + count; reference++) {
        const uint64_t key = name_key(reference->name);
        if (search->knows_bounds ? !map_has(&bounds, key)
                                 : reference->to != NO_INDEX || reference->is_call || map_has(&search->defined, key))
            continue;
        search->visits[reference->from] |= NAMES_BOUNDS | LEADS_TO_BOUNDS;
        VEC_PUSH(search->arena, *namers, reference->from);
        /* A constructor may do the filling, and no call leads to one. */
        if (search->knows_bounds)
            add_root(search, reference->from);
    }
}

static void mark_paths_to_bounds(struct boot_search *search, size_t count, const struct boot_hints *hints)
{
    struct index_vec pending = {0};
    mark_namers(search, count, hints, &pending);
    const struct buckets by_target =
        BUCKETS_BY(search->arena, search->program->function_count, search->references, count, to);
    while (pending.len) {
        const struct index_span calls = bucket(&by_target, pending.items[--pending.len]);
        for (size_t i = 0; i < calls.len; i++) {
            const struct reference *call = &search->references[calls.items[i]];
            if (!call->is_call || (search->visits[call->from] & LEADS_TO_BOUNDS) || ends_boot(search, call))
                continue;
            search->visits[call->from] |= LEADS_TO_BOUNDS;
            VEC_PUSH(search->arena, pending, call->from);
        }
    }
}

/* A function whose address is taken may be called too. */
static void take_with_callees(struct boot_search *search, uint32_t function)
{
    struct index_vec pending = {0};
    VEC_PUSH(search->arena, pending, function);
    while (pending.len) {
        const uint32_t next = pending.items[--pending.len];
        if (next == NO_INDEX || (search->visits[next] & ALL_CALLEES_ARE))
            continue;
        search->visits[next] |= IS_BOOT | ALL_CALLEES_ARE;
        const struct index_span references = bucket(&search->by_source, next);
        for (size_t i = 0; i < references.len; i++)
            if (!ends_boot(search, &search->references[references.items[i]]))
                VEC_PUSH(search->arena, pending, search->references[references.items[i]].to);
    }
}

static bool copies_memory(const struct reference *call)
{
    return has_text(name_str(call->name), "memcpy") || has_text(name_str(call->name), "memmove");
}

static void search_calls(struct boot_search *search, uint32_t function)
{
    VEC(const struct reference *) calls = {0};
    const struct index_span references = bucket(&search->by_source, function);
    bool starts_program = false;
    for (size_t i = 0; i < references.len && !starts_program; i++) {
        const struct reference *reference = &search->references[references.items[i]];
        starts_program = reference->is_call && ends_boot(search, reference);
        if (reference->is_call && !starts_program)
            VEC_PUSH(search->arena, calls, reference);
    }
    size_t copied = 0;
    size_t led = 0;
    for (size_t i = 0; i < calls.len; i++) {
        copied = copies_memory(calls.items[i]) ? i + 1 : copied;
        led = calls.items[i]->to != NO_INDEX && (search->visits[calls.items[i]->to] & LEADS_TO_BOUNDS) ? i + 1 : led;
    }
    /* How many calls return before the memory is filled. */
    size_t before = led ? led - 1 : 0;
    if (search->visits[function] & NAMES_BOUNDS)
        before = (size_t)max_u64(before, copied ? copied : starts_program || !calls.len ? calls.len : calls.len - 1);
    for (size_t i = 0; i < before; i++)
        take_with_callees(search, calls.items[i]->to);
    if (led)
        add_root(search, calls.items[led - 1]->to);
}

/* References come from the first of a function's aliases, so they are made to lead to that too. */
static const struct reference *between_first_aliases(struct arena *arena, const struct program *program,
                                                     const struct references *references)
{
    struct reference *items = ARENA_ARRAY(arena, struct reference, references->len);
    for (size_t i = 0; i < references->len; i++) {
        items[i] = references->items[i];
        items[i].to = first_alias(program, items[i].to);
    }
    return items;
}

const bool *find_boot_code(struct arena *arena, struct diag *diag, const struct program *program,
                           const struct references *references, const struct boot_hints *hints)
{
    static const char *const entries[] = {"_start",        "__start",  "_entry", "_entry_point",   "Reset_Handler",
                                          "reset_handler", "ResetISR", "_reset", "call_start_cpu0"};
    struct arena *scratch = arena_new();
    struct boot_search search = {
        .arena = scratch,
        .program = program,
        .references = between_first_aliases(scratch, program, references),
        .by_source = BUCKETS_BY(scratch, program->function_count, references->items, references->len, from),
        .visits = ARENA_ARRAY(scratch, uint8_t, program->function_count),
        .defined = map_in(scratch)};
    for (size_t i = 0; i < program->object_count; i++)
        read_object(&search, diag, &program->objects[i]);
    if (hints->entry)
        add_root(&search, function_named(program, hints->entry));
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        add_root(&search, function_named(program, entries[i]));
    mark_paths_to_bounds(&search, references->len, hints);
    while (search.roots.len) {
        const uint32_t root = first_alias(program, search.roots.items[--search.roots.len]);
        if (search.visits[root] & IS_SEARCHED)
            continue;
        search.visits[root] |= IS_BOOT | IS_SEARCHED;
        search_calls(&search, root);
    }
    bool *is_boot = ARENA_ARRAY(arena, bool, program->section_count);
    for (size_t i = 0; i < program->function_count; i++)
        is_boot[program->sections[program->functions[i].section].leader] |= search.visits[i] & IS_BOOT;
    arena_free(scratch);
    return is_boot;
}
