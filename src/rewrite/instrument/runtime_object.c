#include "rewrite/instrument/runtime_object.h"

#include <assert.h>
#include <zlib.h>

#include "base/arith.h"
#include "elf/write/edit.h"
#include "profile/counters/description.h"

const struct compiled_runtime *runtime_for(uint16_t machine, bool is_for_library)
{
    for (const struct compiled_runtime *runtime = compiled_runtimes; runtime->object.len; runtime++)
        if (runtime->machine == machine && runtime->is_for_library == is_for_library)
            return runtime;
    return NULL;
}

const char *const *snippet_symbols(struct arena *arena, const struct machine *machine, size_t object, bool uses_segment)
{
    const char *names[TARGET_COUNT] = {[TARGET_DIRECTORY] =
                                           arena_printf(arena, RUNTIME_PREFIX "directory_%zu", object)};
    if (uses_segment) {
        names[TARGET_SLOTS] = arena_printf(arena, RUNTIME_PREFIX "slots_%zu", object);
        names[TARGET_PER_THREAD] = arena_printf(arena, RUNTIME_PREFIX "%s", machine->per_thread_symbol);
        names[TARGET_ENTER] = RUNTIME_PREFIX "segment_enter";
        names[TARGET_BRANCH] = RUNTIME_PREFIX "segment_branch";
        names[TARGET_BRANCH_SPARING] = RUNTIME_PREFIX "segment_branch_sparing_flags";
    } else {
        names[TARGET_ENTER] = RUNTIME_PREFIX "enter";
        names[TARGET_FIND] = RUNTIME_PREFIX "find";
        names[TARGET_FIND_SPARING] = RUNTIME_PREFIX "find_sparing_flags";
        names[TARGET_BRANCH] = RUNTIME_PREFIX "branch";
        names[TARGET_BRANCH_SPARING] = RUNTIME_PREFIX "branch_sparing_flags";
    }
    return memcpy(arena_alloc(arena, 1, sizeof names), names, sizeof names);
}

/* Of those that are called, but have no description of their own to be named by. */
static void put_other_names(struct buffer *out, const struct program_counters *shared, const bool *is_described)
{
    for (size_t i = 0; i < shared->program->function_count; i++) {
        if (!shared->is_called[i] || is_described[i])
            continue;
        buffer_put_uleb(out, i);
        buffer_put_uleb(out, shared->program->functions[i].size);
        buffer_put_str(out, lasting_name(name_str(shared->program->functions[i].name)));
        buffer_put_char(out, '\0');
    }
}

static void store_plan(struct buffer *out, uint64_t index, struct function_plan plan)
{
    const uint32_t fields[] = {plan.first_slot, plan.branches, plan.described_at, plan.companion};
    uint8_t *data = (uint8_t *)out->data + sizeof(struct description_header) + index * sizeof plan;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(data + i * sizeof *fields, sizeof *fields, LITTLE_ENDIAN_ORDER, fields[i]);
}

static struct bytes describe_program(struct arena *arena, const struct program_counters *shared,
                                     struct object_counters *counters, struct description_header *header)
{
    const struct object_counters *end = counters + shared->program->object_count;
    size_t size = 0;
    for (const struct object_counters *object = counters; object < end; object++) {
        header->function_count += object->functions.len;
        size += object->description.len;
    }
    struct buffer out = buffer_in(arena);
    const size_t plans_end = sizeof *header + (header->function_count + 2) * sizeof(struct function_plan);
    buffer_reserve(&out, plans_end + size + size / 8);
    buffer_repeat(&out, 0, plans_end);
    bool *is_described = ARENA_ARRAY(arena, bool, shared->program->function_count);
    uint32_t index = 0;
    uint32_t unannounced = 0;
    for (const struct object_counters *object = counters; object < end; object++) {
        const uint32_t first = index;
        for (const struct planned_function *function = object->functions.items; function < VEC_END(object->functions);
             function++) {
            const struct function_plan plan = function->plan;
            store_plan(&out, index++,
                       (struct function_plan){plan.first_slot + (uint32_t)header->slot_count, plan.branches,
                                              plan.described_at + (uint32_t)out.len,
                                              function->is_unannounced ? unannounced
                                              : plan.companion         ? plan.companion + first
                                                                       : 0});
            unannounced = function->is_unannounced ? index : unannounced;
            is_described[function->body] = true;
        }
        if (object->functions.len)
            buffer_add(&out, object->description.data, object->description.len);
        arena_drop(object->description.data, object->description.cap);
        header->slot_count += object->slot_count;
        header->node_count += object->node_count;
    }
    store_plan(&out, index, (struct function_plan){(uint32_t)header->slot_count, 0, (uint32_t)out.len, unannounced});
    put_other_names(&out, shared, is_described);
    store_plan(&out, index + 1, (struct function_plan){(uint32_t)header->slot_count, 0, (uint32_t)out.len, 0});
    /* The runtime copies whole words. */
    buffer_repeat(&out, 0, sizeof(uint64_t));
    header->size = out.len;
    uint8_t *data = (uint8_t *)out.data;
    const uint64_t fields[] = {
        DESCRIPTION_MAGIC,   0, header->size, header->function_count, header->slot_count, header->node_count,
        header->uses_segment};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(data + i * sizeof *fields, sizeof *fields, LITTLE_ENDIAN_ORDER, fields[i]);
    store_uint(data + offsetof(struct description_header, id), sizeof header->id, LITTLE_ENDIAN_ORDER,
               (uint64_t)(uint32_t)out.len << 32 | crc32_z(0, data, out.len));
    return buffer_bytes(&out);
}

static uint32_t add_data(struct edit *edit, const char *name, GElf_Shdr header)
{
    const uint32_t section = edit_add_section(edit, name, 0, 0, 0);
    edit->sections.items[section].header = header;
    return section;
}

static void define(struct edit *edit, const char *name, uint32_t section, uint64_t offset)
{
    for (struct edit_symbol *symbol = edit->symbols.items; symbol < VEC_END(edit->symbols); symbol++) {
        if (strcmp(symbol->name, name) == 0) {
            symbol->section = section;
            symbol->value = offset;
            symbol->other = STV_HIDDEN;
        }
    }
}

struct bytes runtime_object(struct arena *arena, struct diag *diag, const struct compiled_runtime *runtime,
                            const struct program_counters *shared, struct object_counters *counters)
{
    struct arena *scratch = arena_new();
    const size_t size = runtime->object.len;
    uint8_t *compiled = memcpy(arena_alloc(scratch, size, 1), runtime->object.data, size);
    struct edit edit;
    const enum edit_result opened =
        edit_open(&edit, scratch, diag, "the runtime", (struct bytes){compiled, size}, false);
    assert(opened == EDIT_OPEN);
    (void)opened;
    enum { SPARE_NODES = 512 };
    struct description_header header = {.node_count = SPARE_NODES, .uses_segment = shared->uses_segment};
    const struct bytes description = describe_program(scratch, shared, counters, &header);
    const uint32_t described =
        add_data(&edit, DESCRIPTION_SECTION,
                 (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = sizeof(uint64_t)});
    edit.sections.items[described].contents = description;
    const uint32_t zeros = add_data(&edit, ".bss.hotcold_set",
                                    (GElf_Shdr){.sh_type = SHT_NOBITS,
                                                .sh_flags = SHF_ALLOC | SHF_WRITE,
                                                .sh_addralign = sizeof(uint64_t),
                                                .sh_size = own_memory_size(&header)});
    define(&edit, DESCRIPTION_SYMBOL, described, 0);
    define(&edit, PLANS_SYMBOL, described, sizeof header);
    define(&edit, OWN_SET_SYMBOL, zeros, 0);
    uint64_t offsets[] = {[TARGET_DIRECTORY] = 0, [TARGET_SLOTS] = slots_offset(&header)};
    for (size_t i = 0; i < shared->program->object_count; i++) {
        const char *const *names =
            snippet_symbols(scratch, machine_for(runtime->machine, true), i, shared->uses_segment);
        for (size_t k = 0; k < COUNT_OF(offsets) && counters[i].object && names[k]; k++)
            edit_add_symbol(&edit, (struct edit_symbol){.name = names[k],
                                                        .value = offsets[k],
                                                        .section = zeros,
                                                        .binding = STB_GLOBAL,
                                                        .other = STV_HIDDEN});
        offsets[TARGET_DIRECTORY] += counters[i].functions.len * entry_size(&header);
        offsets[TARGET_SLOTS] += counters[i].slot_count * sizeof(uint64_t);
    }
    const struct bytes object = edit_write(&edit, arena);
    arena_free(scratch);
    return object;
}
