#include "rewrite/instrument/runtime_object.h"

#include <assert.h>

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

const char *const *snippet_symbols(struct arena *arena, size_t object)
{
    const char *const names[TARGET_COUNT] = {arena_printf(arena, OBJECT_DIRECTORY_SYMBOL "%zu", object),
                                             ENTER_SYMBOL,
                                             FIND_SYMBOL,
                                             FIND_SPARING_SYMBOL,
                                             BRANCH_SYMBOL,
                                             BRANCH_SPARING_SYMBOL};
    return memcpy(arena_alloc(arena, 1, sizeof names), names, sizeof names);
}

/* Each function has a name: its own, or else the number of the one that it is a copy or an alias of. */
static void put_names(struct buffer *out, const struct program *program)
{
    buffer_put_uleb(out, program->function_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const struct str name = lasting_name(name_str(function->name));
        buffer_put_uleb(out, i - function->body);
        if (function->body != i)
            continue;
        buffer_put_uleb(out, function->size);
        buffer_put_str(out, name);
        buffer_put_char(out, '\0');
    }
}

static void put_sizes(struct buffer *out, const struct object_counters *counters, struct description_header *header)
{
    /* Few branches have a second target, and a set's nodes do not fill its extents. */
    enum { TARGETS_EACH = 4, WASTE_ONE_IN = 4 };
    for (const struct function_size *size = counters->sizes.items; size < VEC_END(counters->sizes); size++) {
        buffer_put_uint(out, sizeof size->slots, LITTLE_ENDIAN_ORDER, size->slots);
        buffer_put_uint(out, sizeof size->branches, LITTLE_ENDIAN_ORDER, size->branches);
        const uint64_t bytes = sizeof(struct tree_node) + size->slots * sizeof(uint64_t) +
                               size->branches * (TARGETS_EACH * sizeof(struct target_node));
        header->set_size += bytes + bytes / WASTE_ONE_IN;
        header->most_slots = max_u64(header->most_slots, size->slots);
        header->function_count++;
    }
}

static struct bytes describe_program(struct arena *arena, const struct program *program,
                                     struct object_counters *counters, struct description_header *header)
{
    struct buffer out = buffer_in(arena);
    buffer_repeat(&out, 0, sizeof *header);
    for (size_t i = 0; i < program->object_count; i++)
        put_sizes(&out, &counters[i], header);
    put_names(&out, program);
    for (size_t i = 0; i < program->object_count; i++) {
        if (counters[i].sizes.len)
            buffer_add(&out, counters[i].description.data, counters[i].description.len);
        arena_drop(counters[i].description.data, counters[i].description.cap);
    }
    header->size = out.len;
    uint8_t *data = (uint8_t *)out.data;
    const uint64_t fields[] = {
        DESCRIPTION_MAGIC, 0, header->size, header->function_count, header->most_slots, header->set_size,
        header->machine};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(data + i * sizeof *fields, sizeof *fields, LITTLE_ENDIAN_ORDER, fields[i]);
    store_uint(data + offsetof(struct description_header, id), sizeof header->id, LITTLE_ENDIAN_ORDER,
               description_id(buffer_bytes(&out)));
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
                            const struct program *program, struct object_counters *counters)
{
    struct arena *scratch = arena_new();
    const size_t size = runtime->object.len;
    uint8_t *compiled = memcpy(arena_alloc(scratch, size, 1), runtime->object.data, size);
    struct edit edit;
    const enum edit_result opened =
        edit_open(&edit, scratch, diag, "the runtime", (struct bytes){compiled, size}, false);
    assert(opened == EDIT_OPEN);
    (void)opened;
    struct description_header header = {.set_size = COUNTS_PAGE, .machine = runtime->machine};
    const struct bytes description = describe_program(scratch, program, counters, &header);
    const uint32_t described =
        add_data(&edit, DESCRIPTION_SECTION,
                 (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = sizeof(uint64_t)});
    edit.sections.items[described].contents = description;
    const uint32_t zeros = add_data(&edit, ".bss.hotcold_directory",
                                    (GElf_Shdr){.sh_type = SHT_NOBITS,
                                                .sh_flags = SHF_ALLOC | SHF_WRITE,
                                                .sh_addralign = sizeof(uint64_t),
                                                .sh_size = early_pool_offset(&header) + early_pool_size(&header)});
    define(&edit, DESCRIPTION_SYMBOL, described, 0);
    define(&edit, SIZES_SYMBOL, described, sizeof header);
    define(&edit, DIRECTORY_SYMBOL, zeros, 0);
    uint64_t offset = 0;
    for (size_t i = 0; i < program->object_count; i++) {
        if (counters[i].object)
            edit_add_symbol(&edit, (struct edit_symbol){.name = snippet_symbols(scratch, i)[TARGET_DIRECTORY],
                                                        .value = offset,
                                                        .section = zeros,
                                                        .binding = STB_GLOBAL,
                                                        .other = STV_HIDDEN});
        offset += counters[i].sizes.len * sizeof(uint64_t);
    }
    const struct bytes object = edit_write(&edit, arena);
    arena_free(scratch);
    return object;
}
