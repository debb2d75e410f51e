#include "elf/dwarf/sources.h"

#include "elf/dwarf/debug_info.h"
#include "elf/dwarf/scopes.h"
#include "elf/dwarf/skim.h"

struct source_reader {
    struct declarations *known;
    struct map containers; /* by entry: the namespace or class that it lies in */
    struct map frame_by_entry;
    VEC(const struct described_frame *) frames;
};

static bool is_container(uint64_t tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void find_containers(struct source_reader *reader)
{
    struct arena *scratch = arena_new();
    struct skimmer *skimmer = skim_unit(scratch, reader->known->session);
    uint32_t *containers = ARENA_ARRAY(scratch, uint32_t, MAX_ENTRY_DEPTH + 1); /* by depth */
    for (struct skimmed_entry entry; next_entry(skimmer, &entry) && entry.offset < NO_INDEX;) {
        if (containers[entry.depth] && (is_container(entry.tag) || entry.tag == DW_TAG_subprogram))
            map_set(&reader->containers, entry.offset, containers[entry.depth]);
        containers[entry.depth + 1] = is_container(entry.tag) ? (uint32_t)entry.offset : 0;
    }
    arena_free(scratch);
}

static const struct named_scope *scope_around(const struct source_reader *reader, Dwarf_Off entry)
{
    struct session *session = reader->known->session;
    const uint32_t container = map_get(&reader->containers, entry);
    Dwarf_Die die = container == NO_INDEX ? NULL : die_at(session, container);
    Dwarf_Half tag = 0;
    if (!die)
        return NULL;
    struct named_scope *scope = ARENA_NEW(session->arena, struct named_scope);
    succeeded(session, dwarf_tag(die, &tag, &session->error));
    *scope = (struct named_scope){scope_around(reader, container), die_text(session, die, DW_AT_name), tag};
    dwarf_dealloc_die(die);
    return scope;
}

static struct source_place place_in(struct declarations *known, Dwarf_Off unit, uint32_t file, uint32_t line)
{
    const char *name = line && unit ? file_name(known, unit, file) : NULL;
    return (struct source_place){name, name ? line : 0};
}

static const struct described_frame *frame_of(struct source_reader *reader, const struct inline_scope *scope)
{
    while (scope && scope->is_block)
        scope = scope->parent;
    if (!scope)
        return NULL;
    const uint32_t index = map_get(&reader->frame_by_entry, scope->entry);
    if (index < reader->frames.len)
        return reader->frames.items[index];
    struct session *session = reader->known->session;
    const struct declaration *declaration = &scope->declaration;
    struct described_frame *frame = ARENA_NEW(session->arena, struct described_frame);
    *frame = (struct described_frame){
        frame_of(reader, scope->parent),
        place_in(reader->known, session->header.first_entry, scope->call_file, scope->call_line),
        declaration->short_name,
        declaration->has_linkage_name ? declaration->name : NULL,
        scope_around(reader, declaration->first_entry),
        place_in(reader->known, declaration->file_unit, declaration->file, declaration->line)};
    map_set(&reader->frame_by_entry, scope->entry, (uint32_t)reader->frames.len);
    VEC_PUSH(session->arena, reader->frames, frame);
    return frame;
}

void *read_sources(struct declarations *known, const struct unit_job *job)
{
    struct session *session = known->session;
    struct source_reader reader = {known, map_in(session->arena), map_in(session->arena)};
    const struct inline_scope **scopes = ARENA_ARRAY(session->arena, const struct inline_scope *, job->count);
    struct line_row *rows = ARENA_ARRAY(session->arena, struct line_row, job->count);
    struct code_source *sources = ARENA_ARRAY(session->arena, struct code_source, job->count);
    find_scopes(known, WITH_BLOCKS, job->addresses, job->count, scopes);
    find_containers(&reader);
    if (session->sections->contents[DEBUG_LINE].len)
        find_rows(session, LAST_ROW, job->addresses, job->count, rows);
    for (size_t i = 0; i < job->count; i++)
        if (scopes[i] || rows[i].line || rows[i].file)
            sources[i] = (struct code_source){frame_of(&reader, scopes[i]),
                                              place_in(known, session->header.first_entry, rows[i].file, rows[i].line),
                                              session->header.first_entry, scopes[i] ? scopes[i]->entry : 0};
    return sources;
}
