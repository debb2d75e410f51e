#include "elf/dwarf/debug_info.h"

#include "base/str_map.h"
#include "elf/dwarf/scopes.h"
#include "elf/dwarf/skim.h"
#include "elf/dwarf/sources.h"
#include "elf/dwarf/split_unit.h"
#include "elf/dwarf/units.h"
#include "elf/read/debug_file.h"

/* Appends the name of every subprogram in the current unit. */
static void list_function_names(struct session *session, struct string_vec *names)
{
    static const Dwarf_Half attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    struct arena *scratch = arena_new();
    struct skimmer *skimmer = skim_unit(scratch, session);
    for (struct skimmed_entry entry; next_entry(skimmer, &entry);) {
        Dwarf_Die die = entry.tag == DW_TAG_subprogram ? die_at(session, entry.offset) : NULL;
        const char *name = NULL;
        for (size_t i = 0; die && !name && i < COUNT_OF(attributes); i++)
            name = die_text(session, die, attributes[i]);
        if (name)
            VEC_PUSH(session->arena, *names, name);
        if (die)
            dwarf_dealloc_die(die);
    }
    arena_free(scratch);
}

struct debug_info {
    struct arena *arena;
    struct debug_sections sections;
    bool has_warned;
};

static bool accept(struct debug_info *info, struct diag *diag, const char *problem)
{
    if (problem && !info->has_warned)
        diag_warning(diag, "%s: skipping debug information that cannot be read: %s", info->sections.view.label,
                     problem);
    info->has_warned |= problem != NULL;
    return !problem;
}

struct debug_info *debug_info_open(struct arena *arena, struct diag *diag, const char *label, struct bytes bytes)
{
    struct debug_info *info = ARENA_NEW(arena, struct debug_info);
    info->arena = arena;
    struct elf_view *view = &info->sections.view;
    struct diag ignored = diag_holding(diag, arena);
    if (!is_elf(bytes) || !elf_view_open(view, arena, &ignored, label, bytes))
        return NULL;
    if (!has_debug_sections(view)) {
        const struct file *file = view->header.e_type == ET_REL ? NULL : debug_file_find(arena, diag, view);
        if (!file || !elf_view_open(view, arena, &ignored, file->path, file->bytes) || !has_debug_sections(view))
            return NULL;
    }
    return accept(info, diag, debug_sections_load(&info->sections, arena, DEBUG_RNGLISTS)) ? info : NULL;
}

uint64_t debug_address(const struct debug_info *info, uint32_t elf_section, uint64_t offset)
{
    return info->sections.addresses[elf_section] + offset;
}

static struct unit_jobs search(struct debug_info *info, struct diag *diag, struct unit_search request)
{
    request.sections = &info->sections;
    const struct unit_jobs jobs = read_units(info->arena, &request);
    accept(info, diag, jobs.problem);
    return jobs;
}

static void load_lines(struct debug_info *info, struct diag *diag)
{
    accept(info, diag, debug_sections_load(&info->sections, info->arena, DEBUG_LINE));
}

/* Joins the units' results, which are arrays of items of `size` bytes, into one array in the caller's order. */
static void *gather(struct arena *arena, const struct unit_jobs *jobs, size_t count, size_t size,
                    bool (*is_known)(const void *item))
{
    char *all = arena_alloc(arena, count, size);
    for (const struct unit_job *job = jobs->items; job < VEC_END(*jobs); job++)
        for (size_t i = 0; job->result && i < job->count; i++)
            if (!is_known(all + job->positions[i] * size))
                memcpy(all + job->positions[i] * size, (const char *)job->result + i * size, size);
    return all;
}

static const struct inline_scope **scopes_for(struct declarations *known, const struct unit_job *job,
                                              enum scope_detail detail)
{
    const struct inline_scope **scopes = ARENA_ARRAY(known->session->arena, const struct inline_scope *, job->count);
    find_scopes(known, detail, job->addresses, job->count, scopes);
    return scopes;
}

/* The same, from the unit's .dwo file if it has one. The scopes' files then mean nothing. */
static const struct inline_scope **inlining_for(struct declarations *known, const struct unit_job *job,
                                                enum scope_detail detail, const char **producer)
{
    struct session *split = open_split_unit(known->session);
    struct session *session = split ? split : known->session;
    struct declarations split_known = declarations_in(session);
    const struct inline_scope **scopes = scopes_for(split ? &split_known : known, job, detail);
    *producer = die_text(session, session->unit, DW_AT_producer);
    if (split && split->problem)
        session_fail(known->session, split->problem);
    if (split)
        session_close(split);
    return scopes;
}

static const struct line_row *rows_for(struct session *session, const struct unit_job *job, enum row_choice choice)
{
    struct line_row *rows = ARENA_ARRAY(session->arena, struct line_row, job->count);
    if (session->sections->contents[DEBUG_LINE].len)
        find_rows(session, choice, job->addresses, job->count, rows);
    return rows;
}

static struct inline_stack make_stack(struct arena *arena, const struct inline_scope *innermost, struct line_row row)
{
    size_t depth = 0;
    for (const struct inline_scope *scope = innermost; scope; scope = scope->parent)
        depth++;
    struct inline_frame *frames = ARENA_ARRAY(arena, struct inline_frame, depth);
    size_t level = depth;
    for (const struct inline_scope *scope = innermost; scope; scope = scope->parent) {
        frames[--level] =
            (struct inline_frame){scope->declaration.name, scope->declaration.line, row.line, row.discriminator};
        row = (struct line_row){.line = scope->call_line, .discriminator = scope->call_discriminator};
    }
    return (struct inline_stack){frames, depth};
}

static void *read_stacks(struct declarations *known, const struct unit_job *job)
{
    struct session *session = known->session;
    const char *producer = NULL;
    const struct inline_scope **scopes = inlining_for(known, job, WITH_INLINED_SCOPES, &producer);
    const struct line_row *rows = rows_for(session, job, LAST_ROW);
    struct inline_stack *stacks = ARENA_ARRAY(session->arena, struct inline_stack, job->count);
    for (size_t i = 0; i < job->count; i++) {
        const bool repeats = i && scopes[i] == scopes[i - 1] && rows[i].line == rows[i - 1].line &&
                             rows[i].discriminator == rows[i - 1].discriminator;
        stacks[i] = repeats ? stacks[i - 1] : make_stack(session->arena, scopes[i], rows[i]);
        stacks[i].is_from_gcc = producer && str_starts_with(str_of(producer), "GNU");
    }
    return stacks;
}

static bool has_frames(const void *stack)
{
    return ((const struct inline_stack *)stack)->depth > 0;
}

const struct inline_stack *debug_inline_stacks(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                               size_t count)
{
    if (!info || !count)
        return NULL;
    load_lines(info, diag);
    const struct unit_jobs done = search(info, diag, (struct unit_search){NULL, read_stacks, addresses, count, 1});
    return gather(info->arena, &done, count, sizeof(struct inline_stack), has_frames);
}

static struct source_place place_of(struct declarations *known, const struct declaration *declaration)
{
    if (!declaration->line || !declaration->file_unit)
        return (struct source_place){0};
    return (struct source_place){file_name(known, declaration->file_unit, declaration->file), declaration->line};
}

/* Assembly, and code compiled with line tables only or with split DWARF, has rows but no entries. */
static void *read_definitions(struct declarations *known, const struct unit_job *job)
{
    struct session *session = known->session;
    const struct inline_scope **scopes = scopes_for(known, job, FUNCTIONS_ONLY);
    const struct line_row *rows = NULL;
    struct definition *found = ARENA_ARRAY(session->arena, struct definition, job->count);
    for (size_t i = 0; i < job->count; i++) {
        if (scopes[i])
            found[i] = (struct definition){scopes[i]->declaration.name, place_of(known, &scopes[i]->declaration)};
        if (found[i].place.file)
            continue;
        if (!rows)
            rows = rows_for(session, job, FIRST_ROW);
        if (rows[i].line && (scopes[i] || !rows[i].may_be_discarded))
            found[i].place =
                (struct source_place){file_name(known, session->header.first_entry, rows[i].file), rows[i].line};
    }
    return found;
}

static bool has_file(const void *definition)
{
    return ((const struct definition *)definition)->place.file != NULL;
}

const struct definition *debug_definitions_at(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                              size_t count, size_t jobs)
{
    if (!info || !count)
        return NULL;
    load_lines(info, diag);
    const struct unit_jobs done =
        search(info, diag, (struct unit_search){NULL, read_definitions, addresses, count, jobs});
    return gather(info->arena, &done, count, sizeof(struct definition), has_file);
}

struct definition_vec {
    VEC_FIELDS(struct definition);
};

/* The job's context is a str_map of the wanted names. */
static void *read_named_definitions(struct declarations *known, const struct unit_job *job)
{
    struct definition_vec *found = ARENA_NEW(known->session->arena, struct definition_vec);
    struct arena *scratch = arena_new();
    struct skimmer *skimmer = skim_unit(scratch, known->session);
    for (struct skimmed_entry entry; next_entry(skimmer, &entry);) {
        if (entry.tag != DW_TAG_subprogram || !entry.has_code)
            continue;
        const struct declaration declaration = declaration_at(known, entry.offset);
        if (declaration.name && str_map_has(job->context, str_of(declaration.name)))
            VEC_PUSH(known->session->arena, *found,
                     (struct definition){declaration.name, place_of(known, &declaration)});
    }
    arena_free(scratch);
    return found;
}

const struct source_place *debug_places_of(struct debug_info *info, struct diag *diag, const struct string_vec *names,
                                           size_t jobs)
{
    if (!info || !names->len)
        return NULL;
    load_lines(info, diag);
    struct str_map first_by_name = str_map_in(info->arena);
    for (uint32_t i = 0; i < names->len; i++)
        str_map_intern(&first_by_name, str_of(names->items[i]), i);
    const struct unit_jobs done = search(
        info, diag, (struct unit_search){.read = read_named_definitions, .jobs = jobs, .context = &first_by_name});

    struct source_place *places = ARENA_ARRAY(info->arena, struct source_place, names->len);
    bool *is_ambiguous = ARENA_ARRAY(info->arena, bool, names->len);
    for (size_t i = 0; i < done.len; i++) {
        const struct definition_vec *found = done.items[i].result;
        for (size_t k = 0; found && k < found->len; k++) {
            const struct source_place place = found->items[k].place;
            const uint32_t index = str_map_get(&first_by_name, str_of(found->items[k].name));
            if (!places[index].file)
                places[index] = place;
            else if (place.file)
                is_ambiguous[index] |= place.line != places[index].line ||
                                       strcmp(path_basename(place.file), path_basename(places[index].file)) != 0;
        }
    }
    for (size_t i = 0; i < names->len; i++) {
        const uint32_t first = str_map_get(&first_by_name, str_of(names->items[i]));
        places[i] = is_ambiguous[first] ? (struct source_place){0} : places[first];
    }
    return places;
}

static void *read_inlined_names(struct declarations *known, const struct unit_job *job)
{
    const struct inline_scope **scopes = inlining_for(known, job, WITH_INLINED_NAMES, &(const char *){NULL});
    struct inlined_names *found = ARENA_ARRAY(known->session->arena, struct inlined_names, job->count);
    for (size_t i = 0; i < job->count; i++)
        if (scopes[i])
            found[i] =
                (struct inlined_names){scopes[i]->inlined, !scopes[i]->lacks_linkage_names && !known->session->problem};
    return found;
}

static bool says_anything(const void *item)
{
    const struct inlined_names *inlined = item;
    return inlined->is_complete || inlined->names.len;
}

const struct inlined_names *debug_inlined_names(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                                size_t count, size_t jobs)
{
    if (!info || !count)
        return NULL;
    const struct unit_jobs done =
        search(info, diag, (struct unit_search){NULL, read_inlined_names, addresses, count, jobs});
    return gather(info->arena, &done, count, sizeof(struct inlined_names), says_anything);
}

static void *read_function_names(struct declarations *known, const struct unit_job *job)
{
    (void)job;
    struct string_vec *names = ARENA_NEW(known->session->arena, struct string_vec);
    list_function_names(known->session, names);
    return names;
}

struct string_vec debug_function_names(struct debug_info *info, struct diag *diag, size_t jobs)
{
    struct string_vec all = {0};
    if (!info)
        return all;
    const struct unit_jobs done = search(info, diag, (struct unit_search){.read = read_function_names, .jobs = jobs});
    for (size_t i = 0; i < done.len; i++) {
        const struct string_vec *names = done.items[i].result;
        for (size_t k = 0; names && k < names->len; k++)
            VEC_PUSH(info->arena, all, names->items[k]);
    }
    return all;
}

static bool has_unit(const void *source)
{
    return ((const struct code_source *)source)->unit != 0;
}

const struct code_source *debug_sources_at(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                           size_t count)
{
    if (!info || !count)
        return NULL;
    load_lines(info, diag);
    const struct unit_jobs done = search(info, diag, (struct unit_search){NULL, read_sources, addresses, count, 1});
    return gather(info->arena, &done, count, sizeof(struct code_source), has_unit);
}
