#include "profile/import/callgrind_graph.h"

/* With the function itself, as many frames as a context can keep. */
enum { MAX_CALLERS = 63 };

/* Where the next name starts, at an apostrophe that is no Rust lifetime's: f<'a>, &'a T, f<T, 'a>. */
static size_t find_separator(struct str name)
{
    for (size_t i = 1; i < name.len; i++)
        if (name.text[i] == '\'' &&
            !(strchr("<& ", name.text[i - 1]) && !str_ends_with(str_head(name, i), "operator<") &&
              !str_ends_with(str_head(name, i), ") &")))
            return i;
    return name.len;
}

static struct graph_entry parse_entry(struct trace *trace, uint32_t module, struct str text, struct str function)
{
    struct graph_entry entry = {module, NO_INDEX, NO_ADDRESS, 0};
    const size_t first_len = find_separator(text);
    const struct str name = function.len ? function : str_head(text, first_len);
    uint64_t address = 0;
    if (str_starts_with(name, "0x") && parse_hex(str_from(name, 2), &address))
        entry.address = address;
    else if (name.len && !str_is(name, "???") && !str_is(name, "(below main)"))
        entry.name = trace_name(trace, name);
    for (struct str rest = str_from(text, first_len); rest.len && entry.callers < MAX_CALLERS;) {
        rest = str_from(rest, 1);
        const size_t len = find_separator(rest);
        entry.callers += !str_all_digits(str_head(rest, len));
        rest = str_from(rest, len);
    }
    return entry;
}

uint32_t graph_entry(struct callgrind_graph *graph, uint32_t module, struct str name, struct str function)
{
    const uint32_t number = str_map_intern(&graph->name_numbers, name, (uint32_t)str_map_len(&graph->name_numbers));
    const uint64_t key = pair_key(number, module);
    const uint32_t index = map_intern(&graph->entry_by_key, key, (uint32_t)graph->entries.len);
    if (index == graph->entries.len)
        VEC_PUSH(graph->arena, graph->entries, parse_entry(graph->trace, module, name, function));
    return index;
}

/* The innermost file around `address`, the first of equals; or NULL. Valgrind maps files into each other's gaps. */
static const struct loaded_file *loaded_file_at(const struct loaded_files *files, uint64_t address)
{
    const struct loaded_file *nearest = NULL;
    for (size_t i = 0; i < files->len; i++)
        if (files->items[i].bias <= address && (!files->items[i].end || address < files->items[i].end) &&
            (!nearest || files->items[i].bias > nearest->bias))
            nearest = &files->items[i];
    return nearest;
}

struct graph_place graph_place(const struct callgrind_graph *graph, uint32_t entry, uint64_t address)
{
    const struct graph_entry *function = &graph->entries.items[entry];
    struct raw_frame raw = {function->module, function->name, address == NO_ADDRESS ? function->address : address,
                            NO_ADDRESS,       NO_ADDRESS,     false};
    /* Valgrind names a file only for code in .text. In .text.hot, say, it gives the address in the process. */
    const bool is_absolute = raw.address != NO_ADDRESS && !*graph->trace->modules.items[raw.module].path;
    const struct loaded_file *file = is_absolute && graph->files ? loaded_file_at(graph->files, raw.address) : NULL;
    if (file) {
        raw.module = trace_module(graph->trace, file->path);
        raw.address -= file->bias;
    }
    return (struct graph_place){entry, trace_raw_frame(graph->trace, raw)};
}

/* For each entry, the call that reaches it most often from another function, or NO_INDEX. */
static uint32_t *find_main_calls(const struct callgrind_graph *graph)
{
    uint32_t *main_calls = new_index_array(graph->arena, graph->entries.len);
    for (uint32_t i = 0; i < graph->calls.len; i++) {
        const struct graph_call *call = &graph->calls.items[i];
        const struct graph_entry *from = &graph->entries.items[call->from.entry];
        const struct graph_entry *to = &graph->entries.items[call->to.entry];
        uint32_t *best = &main_calls[call->to.entry];
        if ((from->name != to->name || from->address != to->address) &&
            (*best == NO_INDEX || call->count > graph->calls.items[*best].count))
            *best = i;
    }
    return main_calls;
}

static uint32_t callers_of(const struct callgrind_graph *graph, const uint32_t *main_calls, uint32_t entry)
{
    uint32_t frames[MAX_CALLERS];
    size_t depth = 0;
    for (uint32_t at = entry; depth < graph->entries.items[entry].callers && main_calls[at] != NO_INDEX;) {
        const struct graph_place *from = &graph->calls.items[main_calls[at]].from;
        frames[depth++] = from->raw;
        at = from->entry;
    }
    return stack_of(&graph->trace->stacks, frames, depth);
}

void graph_finish(const struct callgrind_graph *graph)
{
    struct stack_table *stacks = &graph->trace->stacks;
    const uint32_t *main_calls = find_main_calls(graph);
    uint32_t *callers = ARENA_ARRAY(graph->arena, uint32_t, graph->entries.len);
    for (uint32_t i = 0; i < graph->entries.len; i++)
        callers[i] = callers_of(graph, main_calls, i);
    for (size_t i = 0; i < graph->costs.len; i++) {
        const struct graph_cost *cost = &graph->costs.items[i];
        stack_add_count(stacks, stack_push(stacks, callers[cost->place.entry], cost->place.raw), cost->count);
    }
    for (size_t i = 0; i < graph->calls.len; i++) {
        const struct graph_call *call = &graph->calls.items[i];
        const uint32_t from = stack_push(stacks, callers[call->from.entry], call->from.raw);
        stack_add_call(stacks, from, stack_push(stacks, callers[call->to.entry], call->to.raw), call->count);
    }
}
