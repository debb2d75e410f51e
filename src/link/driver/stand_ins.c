#include "link/driver/stand_ins.h"

#include <assert.h>

#include "base/outfile.h"
#include "link/emit/rename.h"

struct stand_ins stand_ins_for(struct link_setup *setup)
{
    struct arena *arena = setup->workspace.arena;
    const struct link_line *line = &setup->line;
    struct stand_ins stand_ins = {
        .setup = setup, .paths = ARENA_ARRAY(arena, const char *, line->files.len), .file_by_path = str_map_in(arena)};
    for (uint32_t i = 0; i < line->files.len; i++)
        str_map_set(&stand_ins.file_by_path, str_of(line->files.items[i].path), i);
    return stand_ins;
}

uint32_t file_of_input(const struct stand_ins *stand_ins, const struct input *input)
{
    return str_map_get(&stand_ins->file_by_path, str_of(input->file->path));
}

struct string_vec current_code_paths(const struct stand_ins *stand_ins)
{
    struct string_vec paths = line_code_paths(stand_ins->setup->workspace.arena, &stand_ins->setup->line);
    for (size_t i = 0; i < paths.len; i++) {
        const char *stand_in = stand_ins->paths[str_map_get(&stand_ins->file_by_path, str_of(paths.items[i]))];
        if (stand_in)
            paths.items[i] = stand_in;
    }
    return paths;
}

/* Messages name the line's own file, however many copies lie between that and this one. */
const char *new_stand_in(struct stand_ins *stand_ins, uint32_t file)
{
    struct link_setup *setup = stand_ins->setup;
    assert(file < setup->line.files.len);
    const char *path = workspace_stand_in(&setup->workspace, setup->line.files.items[file].path);
    if (path) {
        stand_ins->paths[file] = path;
        str_map_set(&stand_ins->file_by_path, str_of(path), file);
    }
    return path;
}

bool replace_file(struct stand_ins *stand_ins, uint32_t file, struct bytes contents)
{
    const char *path = new_stand_in(stand_ins, file);
    return path && write_output(stand_ins->setup->workspace.diag, path, contents);
}

bool leave_out(struct stand_ins *stand_ins, uint32_t file)
{
    return replace_file(stand_ins, file, bytes_of_str(str_of("!<arch>\n")));
}

static const char **copy_of_paths(const struct stand_ins *stand_ins, size_t extra)
{
    const size_t count = stand_ins->setup->line.files.len;
    const char **paths = ARENA_ARRAY(stand_ins->setup->workspace.arena, const char *, count + extra);
    return memcpy(paths, stand_ins->paths, count * sizeof *paths);
}

void add_objects(struct stand_ins *stand_ins, const struct string_vec *paths, uint32_t place)
{
    struct link_line *line = &stand_ins->setup->line;
    struct arena *arena = stand_ins->setup->workspace.arena;
    stand_ins->paths = copy_of_paths(stand_ins, paths->len);
    stand_ins->added_place = place;
    for (size_t i = 0; i < paths->len; i++) {
        str_map_set(&stand_ins->file_by_path, str_of(paths->items[i]), (uint32_t)line->files.len);
        VEC_PUSH(arena, stand_ins->added, (uint32_t)line->files.len);
        VEC_PUSH(arena, line->files, (struct link_file){.path = paths->items[i], .kind = FILE_CODE, .is_users = true});
    }
}

/* Returns whether a copy of the input would differ from it. */
static bool settle_names(const struct program *program, const struct input *input, const char **names,
                         const struct constant_sections *constants, bool can_copy)
{
    bool differs = false;
    for (size_t i = 0; i < member_count(input); i++) {
        if (input->members[i].object == NO_INDEX)
            continue;
        const struct object *object = &program->objects[input->members[i].object];
        differs |= constants && constants[input->members[i].object].len;
        for (size_t k = object->first_section; k < object->first_section + object->section_count; k++) {
            if (!can_copy)
                names[k] = program->sections[k].renamed_to;
            differs |= names[k] != program->sections[k].renamed_to;
        }
    }
    return differs && can_copy;
}

bool copy_renamed(struct stand_ins *stand_ins, const struct program *program, const char **names,
                  const struct constant_sections *constants, size_t jobs)
{
    struct workspace *workspace = &stand_ins->setup->workspace;
    const char **destinations = ARENA_ARRAY(workspace->arena, const char *, program->input_count);
    for (size_t i = 0; i < program->input_count; i++) {
        const uint32_t file = file_of_input(stand_ins, &program->inputs[i]);
        if (!settle_names(program, &program->inputs[i], names, constants,
                          file != NO_INDEX && !stand_ins->setup->line.files.items[file].is_irreplaceable))
            continue;
        destinations[i] = new_stand_in(stand_ins, file);
        if (!destinations[i])
            return false;
    }
    return rename_inputs(workspace->diag,
                         &(struct rename_request){
                             program, {names, constants, stand_ins->setup->linker->relro_name}, destinations, jobs});
}

static bool is_within(const struct mention *mention, uint32_t script)
{
    return mention->kind == MENTION_IN_SCRIPT && mention->script == script;
}

/* Copies a script from `*done` up to `end`, with the insertions that belong there. Returns whether there were any. */
static bool copy_text(const struct stand_ins *stand_ins, uint32_t script, struct buffer *out, size_t *done, size_t end)
{
    const struct str text = stand_ins->setup->line.files.items[script].text;
    bool has_inserted = false;
    for (size_t i = 0; i < stand_ins->insertions.len; i++) {
        const struct insertion *insertion = &stand_ins->insertions.items[i];
        if (insertion->script != script || insertion->position < *done || insertion->position >= end)
            continue;
        buffer_put_str(out, str_from(str_head(text, insertion->position), *done));
        buffer_put_str(out, insertion->text);
        *done = insertion->position;
        has_inserted = true;
    }
    buffer_put_str(out, str_from(str_head(text, end < text.len ? end : text.len), *done));
    *done = end;
    return has_inserted;
}

/* Every path is spelled out, since the copy lies neither beside the files that it names nor within the sysroot. */
static bool rewrite_script(struct stand_ins *stand_ins, uint32_t script, bool shows_symbols)
{
    const struct link_line *line = &stand_ins->setup->line;
    struct buffer text = buffer_in(stand_ins->setup->workspace.arena);
    size_t done = 0;
    bool differs = false;
    for (size_t i = 0; i < line->mentions.len; i++) {
        const struct mention *mention = &line->mentions.items[i];
        if (!is_within(mention, script))
            continue;
        const char *stand_in = stand_ins->paths[mention->file];
        differs |= stand_in != NULL;
        differs |= copy_text(stand_ins, script, &text, &done, mention->item->start);
        buffer_printf(&text, "\"%s\"", stand_in ? stand_in : line->files.items[mention->file].path);
        done = mention->item->end;
    }
    differs |= copy_text(stand_ins, script, &text, &done, line->files.items[script].text.len + 1);
    const struct link_file *file = &line->files.items[script];
    if (shows_symbols && file->script.raw_format_end) {
        const size_t len = file->script.raw_format_end - file->script.raw_format_start;
        char *command = memmem(text.data, text.len, file->text.text + file->script.raw_format_start, len);
        memset(command, ' ', len);
        differs = true;
    }
    return !differs || replace_file(stand_ins, script, buffer_bytes(&text));
}

static bool link_added(struct stand_ins *stand_ins, struct edits *edits)
{
    struct arena *arena = stand_ins->setup->workspace.arena;
    struct buffer script = buffer_in(arena);
    if (stand_ins->runtime)
        VEC_PUSH(arena, edits->link_last, stand_ins->runtime);
    for (size_t i = 0; i < stand_ins->added.len; i++) {
        const uint32_t file = stand_ins->added.items[i];
        const char *path =
            stand_ins->paths[file] ? stand_ins->paths[file] : stand_ins->setup->line.files.items[file].path;
        if (stand_ins->added_place == NO_INDEX)
            VEC_PUSH(arena, edits->link_last, path);
        else
            buffer_printf(&script, "INPUT(\"%s\")\n", path);
    }
    return !script.len || replace_file(stand_ins, stand_ins->added_place, buffer_bytes(&script));
}

bool use_stand_ins(const struct stand_ins *given, struct edits *edits)
{
    /* The scripts are written anew for each command. */
    struct stand_ins own = *given;
    struct stand_ins *stand_ins = &own;
    own.paths = copy_of_paths(given, 0);
    own.file_by_path = str_map_in(given->setup->workspace.arena);
    const struct link_line *line = &stand_ins->setup->line;
    struct arena *arena = stand_ins->setup->workspace.arena;
    if (!link_added(stand_ins, edits))
        return false;
    /* From the last, since a script comes before those that it names. */
    for (uint32_t i = (uint32_t)line->files.len; i-- > 0;)
        if (line->files.items[i].kind == FILE_SCRIPT && !line->files.items[i].is_irreplaceable &&
            !rewrite_script(stand_ins, i, edits->in_place_of_strip != NULL))
            return false;

    bool *is_searched = ARENA_ARRAY(arena, bool, line->files.len);
    for (size_t i = 0; i < line->mentions.len; i++) {
        const struct mention *mention = &line->mentions.items[i];
        const char *path = stand_ins->paths[mention->file];
        if (path && mention->kind == MENTION_PATH) {
            edits_replace(edits, mention->spelling, path);
        } else if (path && mention->kind == MENTION_LIBRARY && !is_searched[mention->file]) {
            is_searched[mention->file] = true;
            VEC_PUSH(arena, edits->search_first, arena_strndup(arena, path, (size_t)(path_basename(path) - path) - 1));
        }
    }
    return true;
}
