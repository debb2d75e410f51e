/* A function's first-run slot says where it lay in that process, so most targets are named with no symbol table. */
#include "profile/counters/targets.h"

#include "arch/arch.h"
#include "arch/machine.h"
#include "base/arith.h"
#include "profile/model/block_counts.h"

struct started_function {
    uint64_t snippet_end;
    uint32_t module;
    uint32_t function;
};

struct process {
    struct counted_run *run;
    struct target_resolver *resolver;
    const struct loaded_module *loaded;
    size_t loaded_count;
    VEC(struct started_function) started; /* by address */
    uint64_t snippet_size;
    uint64_t mark_size; /* of what may come before it */
};

static struct module_file find_file(struct arena *arena, struct counted_module *module,
                                    const struct counts_header *header)
{
    for (size_t i = 0; i < COUNT_OF(header->paths); i++) {
        const struct linked_file *binary =
            header->paths[i][0] ? linked_file_try(arena, arena_strdup(arena, header->paths[i])) : NULL;
        const struct bytes description =
            binary ? elf_section_bytes(&binary->view, elf_find_section(&binary->view, DESCRIPTION_SECTION))
                   : (struct bytes){0};
        if (description.len < sizeof(struct description_header) ||
            load_uint(description.data + offsetof(struct description_header, id), sizeof module->id,
                      LITTLE_ENDIAN_ORDER) != module->id)
            continue;
        module->path = binary->file->path;
        struct elf_symbol symbol;
        for (size_t k = 1; k < binary->view.symbol_count; k++)
            if (elf_get_symbol(&binary->view, k, &symbol) && strcmp(symbol.name, COUNTS_SYMBOL) == 0)
                return (struct module_file){binary, symbol.value};
    }
    return (struct module_file){0};
}

static int compare_started(const void *left, const void *right)
{
    return COMPARE(((const struct started_function *)left)->snippet_end,
                   ((const struct started_function *)right)->snippet_end);
}

static void note_started(struct process *process, struct arena *scratch, const struct loaded_module *loaded)
{
    struct counted_module *module = &process->run->modules.items[loaded->module];
    for (uint32_t i = 0; i < module->functions.len; i++) {
        struct counted_function *function = &module->functions.items[i];
        const uint64_t word = function->has_first_run ? loaded->words[function->first_slot] : 0;
        if (!(uint32_t)word)
            continue;
        function->rank = function->rank && function->rank < (uint32_t)word ? function->rank : (uint32_t)word;
        const uint64_t slot_address = loaded->header->address + COUNTS_PAGE + function->first_slot * sizeof word;
        VEC_PUSH(scratch, process->started,
                 (struct started_function){slot_address + (uint64_t)(int32_t)(word >> 32), loaded->module, i});
    }
}

/* The first function whose snippet ends after the address, which may be the end of the list. */
static const struct started_function *started_after(const struct process *process, uint64_t address)
{
    size_t at = 0;
    BISECT(at, process->started.len, process->started.items[at].snippet_end <= address);
    return VEC_AT(process->started, at);
}

static bool name_by_symbols(const struct process *process, uint64_t address, struct counted_target *target)
{
    for (const struct loaded_module *loaded = process->loaded; loaded < process->loaded + process->loaded_count;
         loaded++) {
        const struct module_file *file = &process->resolver->files.items[loaded->module];
        const uint64_t linked = address - loaded->header->address + file->counts_address;
        const struct function *function = file->binary ? linked_function_at(file->binary, linked) : NULL;
        if (function && function->offset == linked && !function->is_fragment) {
            target->name = function->name->text;
            target->size = (uint32_t)function->size;
            return true;
        }
    }
    return false;
}

/* False if it lies in no function that is known. */
static bool resolve(const struct process *process, uint32_t module, uint64_t address, struct counted_target *target)
{
    const struct started_function *after = started_after(process, address);
    const uint64_t lead = after < VEC_END(process->started) ? after->snippet_end - address : 0;
    if (lead == process->snippet_size || lead == process->snippet_size + process->mark_size) {
        const struct counted_module *owner = &process->run->modules.items[after->module];
        target->name = owner->names.items[owner->functions.items[after->function].name].text;
        return true;
    }
    if (name_by_symbols(process, address, target))
        return true;
    if (after == process->started.items || after[-1].module != module || address - after[-1].snippet_end >= INT32_MAX)
        return false;
    target->function = after[-1].function;
    target->new_offset = (uint32_t)(address - after[-1].snippet_end) + 1;
    return true;
}

static void add_target(const struct process *process, uint32_t index, uint64_t slot, uint64_t address, uint64_t count)
{
    struct counted_module *module = &process->run->modules.items[index];
    struct counted_target target = {.slot = (uint32_t)slot};
    if (!count || slot >= module->slot_count || !resolve(process, index, address, &target))
        return;
    const uint64_t key[] = {pair_key(index, target.slot), (uintptr_t)target.name,
                            pair_key(target.function, target.new_offset)};
    const uint32_t at =
        str_map_intern(&process->resolver->target_by_key, WORDS_KEY(key), (uint32_t)module->targets.len);
    if (at == module->targets.len)
        VEC_PUSH(process->resolver->arena, module->targets, target);
    accumulate(&module->targets.items[at].count, count);
}

static bool list_branch_slots(struct counted_module *module, struct arena *arena, struct arena *scratch)
{
    struct described_function described = {0};
    for (const struct counted_function *function = module->functions.items; function < VEC_END(module->functions);
         function++) {
        described.slot_count = function->slot_count;
        described.has_first_run = function->has_first_run;
        if (!read_function_body(scratch, function->body, &described, module->names.len))
            return false;
        uint32_t slot = function->first_slot + function->has_first_run;
        for (const struct described_block *block = described.blocks.items; block < VEC_END(described.blocks); block++) {
            for (uint32_t i = 0; i < block->site_count; i++) {
                if (described.sites.items[block->first_site + i].callee == NO_INDEX) {
                    VEC_PUSH(arena, module->branch_slots, slot);
                    slot += 2;
                }
            }
            slot += (uint32_t)__builtin_popcount(block->flags & (BLOCK_CALLS - 1));
        }
    }
    return true;
}

static void add_module(const struct process *process, const struct loaded_module *loaded)
{
    enum { ENTRY_WORDS = sizeof(struct target_entry) / sizeof(uint64_t) };
    const struct counted_module *module = &process->run->modules.items[loaded->module];
    const uint64_t *words = loaded->words;
    for (size_t i = 0; i < module->slot_count; i++)
        if (words[i])
            accumulate(&module->slots[i], words[i]);
    for (size_t i = 0; i < module->branch_slots.len; i++) {
        const uint32_t slot = module->branch_slots.items[i];
        add_target(process, loaded->module, slot, words[slot], words[slot + 1]);
    }
    for (const uint64_t *entry = words + module->slot_count;
         entry < words + module->slot_count + module->table_size * ENTRY_WORDS; entry += ENTRY_WORDS)
        add_target(process, loaded->module, entry[0] - 1, entry[1], entry[2]);
}

bool add_process_counts(struct counted_run *run, struct target_resolver *resolver, struct arena *scratch,
                        struct diag *diag, const struct loaded_module *loaded, size_t count)
{
    struct snippet_code snippet;
    const struct machine *machine = x86_64_arch.machine;
    machine->make_snippet(&snippet, SNIPPET_FIRST_RUN, (struct bytes){0});
    struct process process = {run, resolver, loaded, count, .snippet_size = snippet.length, machine->landing_mark_size};
    VEC_RESERVE(scratch, process.started, 1);
    for (size_t i = 0; i < count; i++) {
        struct counted_module *module = &run->modules.items[loaded[i].module];
        if (loaded[i].module == resolver->files.len) {
            if (!list_branch_slots(module, resolver->arena, scratch))
                return diag_error(diag, "%s: it is corrupt; empty the folder, and run the program again",
                                  module->label);
            VEC_PUSH(resolver->arena, resolver->files, find_file(resolver->arena, module, loaded[i].header));
        }
        note_started(&process, scratch, &loaded[i]);
    }
    VEC_SORT(process.started, compare_started);
    for (size_t i = 0; i < count; i++)
        add_module(&process, &loaded[i]);
    return true;
}
