/* Keeps .pseudo_probe true. A cold part gets a tree of its own, as when the compiler splits a function. */
#include "base/guid.h"
#include "base/map.h"
#include "elf/read/pseudo_probes.h"
#include "rewrite/code/moves.h"

struct probe_writer {
    const struct moves *moves;
    const struct code_map *map;
    struct map function_by_key; /* a section of the object, and the GUID of a symbol */
    struct map name_by_section; /* the symbol of a cold part */
    struct probe_tree tree;
    struct probe_tree part;
};

bool are_probes_understood(const struct edit *edit, const struct edit_section *section)
{
    struct cursor cursor = cursor_over(section->contents);
    struct probe_tree tree = {0};
    while (next_probe_tree(&cursor, edit->arena, &tree))
        continue;
    return !cursor.failed && !section->relocations.len && section->header.sh_link < edit->sections.len &&
           (section->header.sh_flags & (SHF_LINK_ORDER | SHF_ALLOC | SHF_COMPRESSED)) == SHF_LINK_ORDER;
}

/* One on a branch or a nop that is gone stays in its block. If that is gone too, the result is in section 0. */
static struct place new_place_of_probe(const struct probe_writer *writer, const struct code_function *function,
                                       uint64_t offset)
{
    const uint32_t section = writer->moves->survey->sections.items[function->section].index;
    for (const struct code_instruction *at = offset < function->size ? instruction_at(function, offset) : NULL; at;
         at = at->is_leader || !at->offset || (at[-1].decoded.flow != FLOW_NEXT && at[-1].decoded.flow != FLOW_CALL)
                  ? NULL
                  : at - 1) {
        const struct place old = {section, function->start + at->offset};
        const struct segment *copy = copy_at(writer->map, old);
        if (copy->size && old.offset - copy->old < copy->old_size)
            return (struct place){copy->place.section, copy->place.offset + (old.offset - copy->old)};
    }
    return (struct place){0};
}

static void put_parts(struct probe_writer *writer, struct buffer *out, uint32_t index)
{
    const struct move *move = &writer->moves->by_function[index];
    const struct edit *edit = writer->moves->edit;
    for (enum part part = PART_HOT; part < PART_COUNT && move->parts[part].section; part++) {
        writer->part.frames = writer->tree.frames;
        writer->part.probes.len = 0;
        writer->part.symbol =
            part == PART_HOT
                ? writer->tree.symbol
                : guid_of(
                      str_of(edit->symbols.items[map_get(&writer->name_by_section, move->parts[part].section)].name));
        for (size_t i = 0; i < writer->tree.probes.len; i++) {
            struct pseudo_probe probe = writer->tree.probes.items[i];
            const struct place place =
                new_place_of_probe(writer, &writer->moves->survey->functions.items[index], probe.offset);
            probe.offset = place.offset - move->parts[part].offset;
            if (place.section == move->parts[part].section)
                VEC_PUSH(edit->arena, writer->part.probes, probe);
        }
        put_probe_tree(out, &writer->part);
    }
}

static void rewrite_section(struct probe_writer *writer, uint32_t index)
{
    struct edit *edit = writer->moves->edit;
    const uint32_t code = edit->sections.items[index].header.sh_link;
    struct cursor cursor = cursor_over(edit->sections.items[index].contents);
    struct buffer staying = buffer_in(edit->arena);
    for (size_t start = 0; next_probe_tree(&cursor, edit->arena, &writer->tree); start = cursor.offset) {
        const uint32_t function = map_get(&writer->function_by_key, hash_combine(code, writer->tree.symbol));
        const struct move *move = function == NO_INDEX ? NULL : &writer->moves->by_function[function];
        struct buffer leaving = buffer_in(edit->arena);
        struct buffer *out = move && move->parts[PART_HOT].section != code ? &leaving : &staying;
        if (move && move->treatment == TREATMENT_REWRITTEN)
            put_parts(writer, out, function);
        else
            buffer_add(out, cursor.bytes.data + start, cursor.offset - start);
        if (!move || !leaving.len)
            continue;
        const uint32_t home = move->parts[PART_HOT].section;
        const uint32_t added = edit_add_section(edit, PROBE_SECTION, index, home, 1);
        edit->sections.items[added].header.sh_flags |= SHF_LINK_ORDER;
        edit->sections.items[added].header.sh_link = home;
        edit->sections.items[added].contents = buffer_bytes(&leaving);
    }
    edit->sections.items[index].contents = buffer_bytes(&staying);
}

void emit_probes(const struct moves *moves, const struct code_map *map)
{
    const struct survey *survey = moves->survey;
    const struct edit *edit = moves->edit;
    struct probe_writer writer = {moves, map, map_in(edit->arena), map_in(edit->arena)};
    for (const struct placed_symbol *placed = survey->symbols.items; placed < VEC_END(survey->symbols); placed++)
        if (placed->place.offset == 0)
            map_set(&writer.function_by_key,
                    hash_combine(survey->sections.items[survey->functions.items[placed->place.function].section].index,
                                 guid_of(str_of(edit->symbols.items[placed->symbol].name))),
                    placed->place.function);
    for (uint32_t i = (uint32_t)edit->view.symbol_count; i < edit->symbols.len; i++)
        if (edit->symbols.items[i].type == STT_FUNC)
            map_set(&writer.name_by_section, edit->symbols.items[i].section, i);
    for (uint32_t i = 1; i < edit->view.section_count; i++)
        if (strcmp(edit->sections.items[i].name, PROBE_SECTION) == 0 &&
            has_moved(map, edit->sections.items[i].header.sh_link))
            rewrite_section(&writer, i);
}
