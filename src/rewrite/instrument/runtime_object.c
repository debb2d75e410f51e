#include "rewrite/instrument/runtime_object.h"

#include <assert.h>

#include "base/arith.h"
#include "elf/write/edit.h"
#include "profile/counters/folder.h"
#include "profile/counters/interface.h"

const char *slots_symbol(struct arena *arena, size_t object)
{
    return arena_printf(arena, SLOTS_SYMBOL "%zu", object);
}

/* Few branches have a second target, and few of those ever run. */
static uint64_t table_size_for(uint64_t indirect_branches)
{
    enum { LEAST = 1 << 13, MOST = 1 << 18, TARGETS_EACH = 16 };
    uint64_t size = LEAST;
    while (size < MOST && size < TARGETS_EACH * indirect_branches)
        size *= 2;
    return size;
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

static struct bytes describe_program(struct arena *arena, const struct program *program,
                                     struct object_counters *counters, struct description_header *header)
{
    struct buffer out = buffer_in(arena);
    buffer_repeat(&out, 0, sizeof *header);
    put_names(&out, program);
    uint64_t indirect_branches = 0;
    for (size_t i = 0; i < program->object_count; i++) {
        if (counters[i].function_count)
            buffer_add(&out, counters[i].description.data, counters[i].description.len);
        arena_drop(counters[i].description.data, counters[i].description.cap);
        header->slot_count += counters[i].slot_count;
        indirect_branches += counters[i].indirect_count;
    }
    header->size = out.len;
    header->table_size = table_size_for(indirect_branches);
    uint8_t *data = (uint8_t *)out.data;
    const uint64_t fields[] = {DESCRIPTION_MAGIC, 0, header->size, header->slot_count, header->table_size};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(data + i * sizeof *fields, sizeof *fields, LITTLE_ENDIAN_ORDER, fields[i]);
    store_uint(data + offsetof(struct description_header, id), sizeof header->id, LITTLE_ENDIAN_ORDER,
               description_id(buffer_bytes(&out)));
    return buffer_bytes(&out);
}

static uint32_t add_data(struct edit *edit, const char *name, GElf_Shdr header, const char *symbol)
{
    const uint32_t section = edit_add_section(edit, name, 0, 0, 0);
    edit->sections.items[section].header = header;
    for (size_t i = 1; i < edit->symbols.len; i++)
        if (strcmp(edit->symbols.items[i].name, symbol) == 0) {
            edit->symbols.items[i].section = section;
            edit->symbols.items[i].other = STV_HIDDEN;
        }
    return section;
}

struct bytes runtime_object(struct arena *arena, struct diag *diag, const struct program *program,
                            struct object_counters *counters)
{
    struct arena *scratch = arena_new();
    uint8_t *compiled = memcpy(arena_alloc(scratch, compiled_runtime_size, 1), compiled_runtime, compiled_runtime_size);
    struct edit edit;
    const enum edit_result opened =
        edit_open(&edit, scratch, diag, "the runtime", (struct bytes){compiled, compiled_runtime_size}, false);
    assert(opened == EDIT_OPEN);
    (void)opened;
    struct description_header header = {0};
    const struct bytes description = describe_program(scratch, program, counters, &header);
    const uint32_t described =
        add_data(&edit, DESCRIPTION_SECTION,
                 (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = sizeof(uint64_t)},
                 DESCRIPTION_SYMBOL);
    edit.sections.items[described].contents = description;
    /* Whole pages, since a file is mapped over them. */
    const uint32_t counts = add_data(&edit, ".bss.hotcold_counts",
                                     (GElf_Shdr){.sh_type = SHT_NOBITS,
                                                 .sh_flags = SHF_ALLOC | SHF_WRITE,
                                                 .sh_addralign = COUNTS_PAGE,
                                                 .sh_size = counts_size(&header)},
                                     COUNTS_SYMBOL);
    uint64_t offset = COUNTS_PAGE;
    for (size_t i = 0; i < program->object_count; i++) {
        if (counters[i].object)
            edit_add_symbol(&edit, (struct edit_symbol){.name = slots_symbol(scratch, i),
                                                        .value = offset,
                                                        .section = counts,
                                                        .binding = STB_GLOBAL,
                                                        .other = STV_HIDDEN});
        offset += counters[i].slot_count * sizeof(uint64_t);
    }
    const struct bytes object = edit_write(&edit, arena);
    arena_free(scratch);
    return object;
}
