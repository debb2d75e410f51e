/*
 * A statement is general if it takes code from any file by the names that compilers give it, as *(.text) and
 * *(.text.unlikely.*) do. Any other singles code out, and the user means it to lie there. The layout works within one
 * run of general statements: the one that took the most code. A statement that took no code does not break a run.
 */
#include "link/driver/script_places.h"

#include <fnmatch.h>

#include "base/arith.h"
#include "layout/functions/constraints.h"
#include "link/command/search.h"

#define ANY_FUNCTION ".text.some_function"
#define HOT_FUNCTION ".text.hot.some_function"

struct place_finder {
    struct arena *arena;
    const struct link_line *line;
    const struct trial_link *trial;
    const struct program *program;
    uint32_t *entries;    /* by section: its entry in the map, or NO_INDEX */
    uint64_t *code_taken; /* by statement */
    bool *is_free;        /* by statement: what it took may move */
};

static const struct script_statement *statement_at(const struct place_finder *finder, size_t index)
{
    return finder->line->statements.items[index].statement;
}

static struct str section_key(struct buffer *key, const char *identity, struct str member, struct str name)
{
    const size_t slash = str_find_last(member, '/');
    key->len = 0;
    buffer_printf(key, "%s/", identity ? identity : "");
    buffer_put_str(key, !identity ? str_of("") : slash < member.len ? str_from(member, slash + 1) : member);
    buffer_put_char(key, '/');
    buffer_put_str(key, name);
    return buffer_str(key);
}

static struct str_map index_map(struct arena *arena, const struct link_map *map)
{
    struct str_map entries = str_map_copying_in(arena);
    struct buffer key = buffer_in(arena);
    const char *identity = NULL;
    struct str member = {0};
    for (uint32_t i = 0; i < map->len; i++) {
        if (i == 0 || !str_equal(map->items[i].file, map->items[i - 1].file))
            identity = identify_printed(arena, map->items[i].file, &member);
        str_map_intern(&entries, section_key(&key, identity, member, map->items[i].name), i);
    }
    return entries;
}

/* A thin archive's member is named by either file. LTO's objects were gone by the time that the map was read. */
static void find_entries(struct place_finder *finder, const char *workspace)
{
    const struct program *program = finder->program;
    const struct str_map entries = index_map(finder->arena, &finder->trial->map);
    struct buffer key = buffer_in(finder->arena);
    struct buffer scratch = buffer_in(finder->arena);
    for (const struct object *object = program->objects; object < program->objects + program->object_count; object++) {
        const char *archive = object->archive ? file_identity(finder->arena, object->archive) : NULL;
        const char *own = file_identity(finder->arena, object->file->path);
        for (uint32_t i = object->first_section; i < object->first_section + object->section_count; i++) {
            const struct str name = str_of(section_name(&program->sections[i], &scratch));
            uint32_t entry =
                archive ? str_map_get(&entries, section_key(&key, archive, str_of(object->name), name)) : NO_INDEX;
            if (entry == NO_INDEX)
                entry = str_map_get(&entries, section_key(&key, own, str_of(""), name));
            if (entry == NO_INDEX && str_starts_with(str_of(object->file->path), workspace))
                entry = str_map_get(&entries, section_key(&key, NULL, str_of(""), name));
            finder->entries[i] = entry;
        }
    }
}

static bool is_general(const struct script_statement *statement)
{
    static const char *const names[] = {".text",
                                        ANY_FUNCTION,
                                        HOT_FUNCTION,
                                        ".text.unlikely.some_function",
                                        ".text.startup.some_function",
                                        ".text.exit.some_function",
                                        ".text.hot",
                                        ".text.unlikely",
                                        ".text.startup",
                                        ".text.exit"};
    bool takes_code = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        takes_code |= statement_matches(statement, names[i]);
    return takes_code && !statement->is_fixed &&
           (strcmp(statement->files, "*") == 0 || strcmp(statement->files, "*.o") == 0);
}

static bool are_in_one_run(const struct link_line *line, size_t a, size_t b)
{
    const struct line_statement *statements = line->statements.items;
    return statements[a].script == statements[b].script && statements[a].statement->run == statements[b].statement->run;
}

static struct index_vec find_code_run(const struct place_finder *finder, const bool *took_any)
{
    const struct link_line *line = finder->line;
    struct index_vec best = {0};
    uint64_t most = 0;
    for (uint32_t i = 0; i < line->statements.len;) {
        struct index_vec run = {0};
        uint64_t code = 1;
        bool takes_functions = false;
        const uint32_t first = i;
        for (; i < line->statements.len && are_in_one_run(line, first, i) &&
               (is_general(statement_at(finder, i)) || !took_any[i]);
             i++) {
            if (!is_general(statement_at(finder, i)))
                continue;
            VEC_PUSH(finder->arena, run, i);
            code += finder->code_taken[i];
            takes_functions |= statement_matches(statement_at(finder, i), ANY_FUNCTION);
        }
        i += i == first;
        if (takes_functions && code > most &&
            !line->files.items[line->statements.items[first].script].is_irreplaceable) {
            best = run;
            most = code;
        }
    }
    return best;
}

/* It must come before the statements for ordinary code, or they would take the hot sections first. */
static uint32_t find_hot_statement(const struct place_finder *finder, uint32_t code)
{
    for (uint32_t i = 0; i < code; i++) {
        const struct script_statement *statement = statement_at(finder, i);
        if (strcmp(statement->files, "*") == 0 && statement_matches(statement, HOT_FUNCTION) &&
            !statement_matches(statement, ANY_FUNCTION))
            return i;
    }
    return NO_INDEX;
}

static bool is_excluded(struct arena *arena, const struct script_statement *statement, const struct object *object)
{
    const char *archive = object->archive ? object->archive : "";
    const char *const names[] = {object->name, archive, arena_printf(arena, "%s:%s", archive, object->name)};
    for (size_t i = 0; i < statement->excluded.len; i++)
        for (size_t k = 0; k < COUNT_OF(names); k++)
            if (names[k][0] && fnmatch(statement->excluded.items[i], names[k], 0) == 0)
                return true;
    return false;
}

static enum hold hold_for(const struct place_finder *finder, const struct script_places *places, size_t section)
{
    const struct program *program = finder->program;
    const uint32_t entry = finder->entries[section];
    if (entry == NO_INDEX)
        return program->sections[section].size ? HOLD_UNLINKED : HOLD_NONE;
    if (&finder->trial->map.items[entry] == places->first)
        return HOLD_FIRST;
    const uint32_t statement = finder->trial->statements[entry];
    if (statement == NO_INDEX)
        return places->code.len ? HOLD_BY_SCRIPT : HOLD_NONE;
    const bool is_barred = places->hot != NO_INDEX && is_excluded(finder->arena, statement_at(finder, places->hot),
                                                                  &program->objects[program->sections[section].object]);
    return finder->is_free[statement] && !is_barred ? HOLD_NONE : HOLD_BY_SCRIPT;
}

static const uint8_t *find_holds(struct arena *arena, const struct place_finder *finder,
                                 const struct script_places *places)
{
    const struct program *program = finder->program;
    uint8_t *holds = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        const uint32_t leader = program->sections[i].leader;
        const enum hold hold = hold_for(finder, places, i);
        if (leader == i || holds[leader] == HOLD_UNLINKED)
            holds[leader] = (uint8_t)hold;
    }
    return holds;
}

static bool is_lowest_section(const struct elf_view *view, uint64_t address)
{
    for (size_t i = 1; i < view->section_count; i++)
        if ((view->sections[i].sh_flags & SHF_ALLOC) && view->sections[i].sh_type != SHT_NOBITS &&
            view->sections[i].sh_size && view->sections[i].sh_addr < address)
            return false;
    return true;
}

/* A processor or a boot loader may start at the first byte of the image, or of its code, whatever ENTRY says. */
static void find_first_section(struct script_places *places, const struct place_finder *finder)
{
    const struct trial_link *trial = finder->trial;
    const struct image *image = trial->mapped;
    for (size_t i = 0; i < trial->map.len && !places->first; i++) {
        const struct mapped_section *section = &trial->map.items[i];
        const uint32_t statement = trial->statements[i];
        if (places->code.len ? statement < places->code.items[0] || statement == NO_INDEX || !finder->is_free[statement]
                             : !str_is(section->output, ".text"))
            continue;
        const bool is_entry =
            section->address == image_entry(image) && (places->code.len || image_entry_section(image));
        if (!is_entry &&
            (!is_lowest_section(&image->view, section->address) || str_starts_with(section->name, ".literal")))
            return;
        struct elf_symbol symbol = {0};
        elf_get_symbol(&image->view, map_get(&image->function_by_address, section->address), &symbol);
        places->first = section;
        places->first_symbol = symbol.name || !is_entry ? symbol.name
                               : finder->line->entry    ? finder->line->entry
                                                        : "_start";
    }
}

static struct string_vec bounds_of(struct arena *arena, const struct link_line *line, uint32_t statement)
{
    const struct line_statement *at = &line->statements.items[statement];
    const struct ld_script *script = &line->files.items[at->script].script;
    struct string_vec names = {0};
    for (size_t i = 0; i < script->symbols.len; i++)
        if (script->symbols.items[i].output == at->statement->output)
            VEC_PUSH(arena, names, script->symbols.items[i].name);
    return names;
}

struct script_places find_script_places(const struct link_setup *setup, const struct trial_link *trial,
                                        const struct program *program)
{
    struct arena *arena = setup->workspace.arena;
    const struct link_line *line = &setup->line;
    struct script_places places = {.hot = NO_INDEX,
                                   .boot = {.runs_where_loaded = !line->has_load_address, .entry = line->entry}};
    struct place_finder finder = {arena,
                                  line,
                                  trial,
                                  program,
                                  new_index_array(arena, program->section_count),
                                  ARENA_ARRAY(arena, uint64_t, line->statements.len),
                                  ARENA_ARRAY(arena, bool, line->statements.len)};
    find_entries(&finder, setup->workspace.folder);
    bool *took_any = ARENA_ARRAY(arena, bool, line->statements.len);
    for (size_t i = 0; i < trial->map.len; i++)
        if (trial->statements[i] != NO_INDEX)
            took_any[trial->statements[i]] = true;
    for (size_t i = 0; i < program->section_count; i++)
        if (finder.entries[i] != NO_INDEX && trial->statements[finder.entries[i]] != NO_INDEX)
            accumulate(&finder.code_taken[trial->statements[finder.entries[i]]], program->sections[i].size);
    if (line->main_script != NO_INDEX)
        places.code = find_code_run(&finder, took_any);
    if (!trial->mapped)
        return places;

    for (size_t i = 0; i < places.code.len; i++)
        finder.is_free[places.code.items[i]] = true;
    places.hot = places.code.len ? find_hot_statement(&finder, places.code.items[0]) : NO_INDEX;
    if (places.hot != NO_INDEX) {
        finder.is_free[places.hot] = true;
        places.boot.bounds = bounds_of(arena, line, places.hot);
    }
    find_first_section(&places, &finder);
    places.holds = find_holds(arena, &finder, &places);
    return places;
}

const uint8_t *holds_after_rewriting(struct arena *arena, const uint8_t *holds, const struct program *old,
                                     const struct program *rewritten)
{
    struct str_map old_by_name = str_map_in(arena);
    uint8_t *after = ARENA_ARRAY(arena, uint8_t, rewritten->section_count);
    for (uint32_t i = 0; holds && i < old->object_count; i++)
        str_map_set(&old_by_name, str_of(path_basename(old->objects[i].name)), i);
    for (size_t i = 0; holds && i < rewritten->section_count; i++) {
        const struct section *section = &rewritten->sections[i];
        /* A file that was named twice is two objects once it has been copied. */
        const uint32_t object =
            old->object_count == rewritten->object_count
                ? section->object
                : str_map_get(&old_by_name, str_of(path_basename(rewritten->objects[section->object].name)));
        const uint32_t before =
            object == NO_INDEX ? NO_INDEX : section_by_index(old, &old->objects[object], section->elf_index);
        after[i] = before == NO_INDEX ? HOLD_NONE : holds[old->sections[before].leader];
    }
    return holds ? after : NULL;
}
