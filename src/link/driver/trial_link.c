/*
 * The plain link says which files are chosen, and is what the ordered link is later compared with. A map says where
 * each section went, but only GNU ld's says which statement took it. So a script is linked once more, in a copy that
 * has a symbol before and after each statement:
 *
 *     __hotcold_7_start = .; *(.text .text.*) __hotcold_7_end = .;
 */
#include "link/driver/trial_link.h"

#include "base/file.h"
#include "link/command/search.h"
#include "link/driver/lto.h"
#include "link/driver/run.h"

#define PLAIN_OUTPUT "plain-link"
#define MARKED_OUTPUT "marked-link"
#define MARKER_FORMAT "__hotcold_%zu_%s"

bool needs_trial_link(const struct link_line *line)
{
    return line->has_section_rules || line->is_in_doubt || line->fixes_text_address;
}

bool link_aside(struct link_run *run, const struct stand_ins *stand_ins, const char *name, bool wants_map,
                const char *const *flags)
{
    struct link_setup *setup = stand_ins->setup;
    struct edits edits = edits_in(setup->workspace.arena);
    add_lto_flags(setup, &edits);
    divert_link(setup, &edits, name, wants_map);
    for (; *flags; flags++)
        VEC_PUSH(setup->workspace.arena, edits.linker_flags, *flags);
    struct string_vec argv = {0};
    if (!use_stand_ins(stand_ins, &edits) || !edits_apply(&edits, &setup->command, &setup->workspace, &argv))
        return false;
    *run = run_aside(setup, &argv, "");
    return true;
}

static void read_map(struct trial_link *trial, const struct workspace *workspace, const char *name)
{
    struct diag quiet = diag_holding(workspace->diag, workspace->arena);
    const char *path = workspace_path(workspace, name);
    const struct file *map = file_open(workspace->arena, &quiet, arena_printf(workspace->arena, "%s.map", path));
    if (map)
        trial->map = map_parse(workspace->arena, str_of_bytes(map->bytes));
    trial->mapped = trial->map.len ? image_open(workspace->arena, path) : NULL;
    trial->statements = new_index_array(workspace->arena, trial->map.len);
}

static bool find_marker(struct arena *arena, const struct image *image, size_t statement, const char *side,
                        struct elf_symbol *symbol)
{
    return image_symbol(image, arena_printf(arena, MARKER_FORMAT, statement, side), symbol);
}

struct taken_range {
    uint64_t start;
    uint64_t end;
    const char *output; /* NULL if the linker made the markers absolute */
    uint32_t statement;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct taken_range *a = left;
    const struct taken_range *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->statement, b->statement);
}

static uint32_t statement_of(const struct mapped_section *section, const struct taken_range *ranges, size_t count)
{
    size_t at = 0;
    BISECT(at, count, ranges[at].start <= section->address);
    /* Overlays share their addresses, as do sections that are not loaded. */
    while (at-- > 0)
        if (section->address < ranges[at].end && (!ranges[at].output || str_is(section->output, ranges[at].output)))
            return ranges[at].statement;
    return NO_INDEX;
}

static const uint32_t *find_statements(struct arena *arena, const struct trial_link *trial, size_t statement_count)
{
    const struct image *image = trial->mapped;
    VEC(struct taken_range) ranges = {0};
    for (uint32_t i = 0; i < statement_count; i++) {
        struct elf_symbol start;
        struct elf_symbol end;
        if (find_marker(arena, image, i, "start", &start) && find_marker(arena, image, i, "end", &end) &&
            start.value < end.value)
            VEC_PUSH(arena, ranges,
                     (struct taken_range){start.value, end.value,
                                          start.section ? elf_section_name(&image->view, start.section) : NULL, i});
    }
    VEC_SORT(ranges, compare_ranges);
    uint32_t *statements = new_index_array(arena, trial->map.len);
    for (size_t i = 0; i < trial->map.len; i++)
        statements[i] = statement_of(&trial->map.items[i], ranges.items, ranges.len);
    return statements;
}

static bool may_take_code(const struct script_statement *statement)
{
    for (size_t i = 0; i < statement->sections.len; i++)
        if (strstr(statement->sections.items[i], "text"))
            return true;
    return statement_matches(statement, ".text.f");
}

/* A marker keeps an empty output section alive, which can upset a script. So only runs that may take code get them. */
static const bool *choose_marked(struct arena *arena, const struct link_line *line)
{
    struct map runs = map_in(arena);
    bool *is_marked = ARENA_ARRAY(arena, bool, line->statements.len);
    for (const struct line_statement *at = line->statements.items; at < VEC_END(line->statements); at++)
        if (may_take_code(at->statement))
            map_set(&runs, pair_key(at->script, at->statement->run), 0);
    for (size_t i = 0; i < line->statements.len; i++)
        is_marked[i] =
            map_has(&runs, pair_key(line->statements.items[i].script, line->statements.items[i].statement->run));
    return is_marked;
}

static bool link_with_markers(struct trial_link *trial, struct link_setup *setup)
{
    struct arena *arena = setup->workspace.arena;
    struct stand_ins stand_ins = stand_ins_for(setup);
    const bool *is_marked = choose_marked(arena, &setup->line);
    for (size_t i = 0; i < setup->line.statements.len; i++) {
        if (!is_marked[i])
            continue;
        const struct line_statement *at = &setup->line.statements.items[i];
        VEC_PUSH(arena, stand_ins.insertions,
                 (struct insertion){at->script, at->statement->start,
                                    str_of(arena_printf(arena, " " MARKER_FORMAT " = .; ", i, "start"))});
        VEC_PUSH(arena, stand_ins.insertions,
                 (struct insertion){at->script, at->statement->end,
                                    str_of(arena_printf(arena, " " MARKER_FORMAT " = .; ", i, "end"))});
    }
    /* A program may link only with the layout: it may need __hot_start, or not fit its flash. */
    struct link_run run;
    if (!link_aside(&run, &stand_ins, MARKED_OUTPUT, true, (const char *[]){setup->linker->forgiving_flag, NULL}))
        return false;
    read_map(trial, &setup->workspace, MARKED_OUTPUT);
    if (trial->mapped)
        trial->statements = find_statements(arena, trial, setup->line.statements.len);
    return true;
}

bool run_trial_link(struct trial_link *trial, struct link_setup *setup)
{
    struct arena *arena = setup->workspace.arena;
    const struct stand_ins none = stand_ins_for(setup);
    struct link_run run;
    if (!link_aside(&run, &none, PLAIN_OUTPUT, true, (const char *[]){"--trace", NULL}))
        return false;
    trial->plain = run.status == 0 ? image_open(arena, workspace_path(&setup->workspace, PLAIN_OUTPUT)) : NULL;
    if (setup->line.is_in_doubt) {
        struct chosen_files *chosen = ARENA_NEW(arena, struct chosen_files);
        *chosen = chosen_in_trace(arena, buffer_str(&run.output));
        setup->answers.chosen = chosen;
        if (!setup_read_line(setup))
            return false;
    }
    if (setup->line.statements.len)
        return link_with_markers(trial, setup);
    read_map(trial, &setup->workspace, PLAIN_OUTPUT);
    return true;
}
