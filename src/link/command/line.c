#include "link/command/line.h"

#include <fnmatch.h>

#include "base/file.h"
#include "link/command/arguments.h"
#include "link/command/edits.h"
#include "link/command/search.h"

enum { MAX_SCRIPT_DEPTH = 32 };

/* The options that apply to the inputs after them. */
struct input_mode {
    bool is_static;
    bool is_whole;
    bool is_raw_data;
};

struct line_parser {
    struct link_line *line;
    struct arena *arena;
    struct search search;
    struct str_map file_by_path;
    struct str_map named_by_user;
    struct str_map file_by_library;
    struct input_mode mode;
    VEC(struct input_mode) saved_modes;
    unsigned depth;
};

static void read_script(struct line_parser *parser, uint32_t index);

static uint32_t add_file(struct line_parser *parser, const char *path, struct mention mention, bool is_users)
{
    struct link_line *line = parser->line;
    const uint32_t index = str_map_intern(&parser->file_by_path, str_of(path), (uint32_t)line->files.len);
    const bool is_new = index == line->files.len;
    if (is_new)
        VEC_PUSH(parser->arena, line->files, inspect_file(parser->arena, path));

    struct link_file *file = &line->files.items[index];
    file->is_users |= is_users;
    file->is_irreplaceable |= !is_users;
    file->is_whole |= parser->mode.is_whole;
    line->has_shared_library |= file->kind == FILE_SHARED_LIBRARY;
    if (!parser->search.target)
        parser->search.target = file->target;
    mention.file = index;
    VEC_PUSH(parser->arena, line->mentions, mention);

    if (is_new && file->kind == FILE_SCRIPT && parser->depth < MAX_SCRIPT_DEPTH) {
        const bool is_included = mention.item && mention.item->kind == SCRIPT_INCLUDE;
        file->script = ld_script_scan(parser->arena, file->text, is_included ? mention.item->context : AT_TOP);
        parser->depth++;
        read_script(parser, index);
        parser->depth--;
    }
    return index;
}

/* A copy is found through -L, so it answers every search that could find its name. They must all have found it. */
static void note_search(struct line_parser *parser, const char *name, uint32_t file)
{
    struct link_file *files = parser->line->files.items;
    const uint32_t first = str_map_intern(&parser->file_by_library, str_of(name), file);
    for (size_t i = 0; i < 2 && first != file; i++) {
        struct link_file *found = &files[i ? file : first];
        found->is_irreplaceable |= strcmp(path_basename(found->path), name) == 0;
    }
}

static void add_library(struct line_parser *parser, const char *name)
{
    const char *path = search_library(&parser->search, name, parser->mode.is_static);
    parser->line->has_missing_library |= !path;
    if (!path)
        return;
    const uint32_t file = add_file(parser, path, (struct mention){.kind = MENTION_LIBRARY}, true);
    parser->line->files.items[file].is_irreplaceable |= strchr(name, '/') != NULL;
    note_search(parser, name[0] == ':' ? name + 1 : arena_printf(parser->arena, "lib%s.a", name), file);
    if (name[0] != ':' && !parser->mode.is_static)
        note_search(parser, arena_printf(parser->arena, "lib%s.so", name), file);
}

static void read_item(struct line_parser *parser, uint32_t script, const struct script_item *item)
{
    const struct link_file *file = &parser->line->files.items[script];
    if (item->kind == SCRIPT_SEARCH_PATH) {
        search_add(&parser->search, item->name);
    } else if (item->kind == SCRIPT_INPUT && str_starts_with(str_of(item->name), "-l")) {
        add_library(parser, item->name + strlen("-l"));
    } else {
        const char *path = item->kind == SCRIPT_INCLUDE ? search_script(&parser->search, item->name)
                                                        : search_from_script(&parser->search, file->path, item->name);
        if (path)
            add_file(parser, path, (struct mention){MENTION_IN_SCRIPT, .script = script, .item = item}, file->is_users);
    }
}

static void read_script(struct line_parser *parser, uint32_t index)
{
    struct link_line *line = parser->line;
    /* A copy, since the table of files moves as it grows. */
    const struct ld_script script = line->files.items[index].script;
    line->has_section_rules |= script.has_sections;
    line->has_load_address |= script.has_load_address;
    line->hides_symbols |= script.raw_format_end != 0;
    line->entry = line->entry ? line->entry : script.entry;
    for (size_t i = 0, k = 0; i <= script.items.len; i++) {
        for (; k < script.statements.len &&
               (i == script.items.len || script.statements.items[k].start < script.items.items[i].start);
             k++)
            VEC_PUSH(parser->arena, line->statements, (struct line_statement){index, &script.statements.items[k]});
        if (i < script.items.len)
            read_item(parser, index, &script.items.items[i]);
    }
}

static uint32_t add_path(struct line_parser *parser, const char *spelling, const char *path)
{
    const bool is_users = str_map_has(&parser->named_by_user, str_of(spelling));
    return add_file(parser, path, (struct mention){MENTION_PATH, .spelling = spelling}, is_users);
}

static void add_script_option(struct line_parser *parser, struct argument argument)
{
    struct link_line *line = parser->line;
    const char *path = search_script(&parser->search, argument.value);
    if (!path)
        return;
    const size_t first_mention = line->mentions.len;
    const uint32_t script = add_path(parser, argument.value, path);
    bool has_sections = false;
    bool has_insert = false;
    for (size_t i = first_mention; i < line->mentions.len; i++) {
        const struct ld_script *part = &line->files.items[line->mentions.items[i].file].script;
        has_sections |= part->has_sections;
        has_insert |= part->has_insert;
    }
    if (has_sections && !has_insert && line->main_script == NO_INDEX)
        line->main_script = script;
}

static void read_input_argument(struct line_parser *parser, struct argument argument)
{
    struct input_mode *mode = &parser->mode;
    if (argument.role == ARG_INPUT && !mode->is_raw_data)
        add_path(parser, argument.value, argument.value);
    else if (argument.role == ARG_LIBRARY)
        add_library(parser, argument.value);
    else if (argument.role == ARG_SCRIPT || argument.role == ARG_DEFAULT_SCRIPT)
        add_script_option(parser, argument);
    else if (argument.role == ARG_FORMAT)
        mode->is_raw_data = strcmp(argument.value, "binary") == 0;
    else if (argument.role == ARG_STATIC || argument.role == ARG_DYNAMIC)
        mode->is_static = argument.role == ARG_STATIC;
    else if (argument.role == ARG_WHOLE_ARCHIVE || argument.role == ARG_NO_WHOLE_ARCHIVE)
        mode->is_whole = argument.role == ARG_WHOLE_ARCHIVE;
    else if (argument.role == ARG_PUSH_STATE)
        VEC_PUSH(parser->arena, parser->saved_modes, *mode);
    else if (argument.role == ARG_POP_STATE && parser->saved_modes.len)
        *mode = parser->saved_modes.items[--parser->saved_modes.len];
}

/* These apply to the whole link, wherever they stand. */
static void read_global_argument(struct line_parser *parser, struct argument argument)
{
    struct link_line *line = parser->line;
    const struct str value = str_of(argument.value ? argument.value : "");
    const char **const texts[] = {
        [ARG_SYSROOT] = &parser->search.sysroot,        [ARG_OUTPUT] = &line->output, [ARG_MAP] = &line->map_file,
        [ARG_DEPENDENCY_FILE] = &line->dependency_file, [ARG_PLUGIN] = &line->plugin, [ARG_ENTRY] = &line->entry,
        [ARG_SYMBOL_ORDER] = &line->symbol_order_file,
    };
    if (argument.role < COUNT_OF(texts) && texts[argument.role])
        *texts[argument.role] = argument.value;
    else if (argument.role == ARG_SEARCH_PATH)
        search_add(&parser->search, argument.value);
    else if (argument.role == ARG_DEFINITION)
        VEC_PUSH(parser->arena, line->definitions, argument.value);
    else if (argument.role == ARG_WRAP)
        VEC_PUSH(parser->arena, line->wrapped, argument.value);
    else if (argument.role == ARG_OTHER_ORDER)
        line->other_order = argument.option;
    else if (argument.role == ARG_UNIQUE)
        line->unique_option = argument.option;
    else if (argument.role == ARG_KEYWORD && str_ends_with(value, "keep-text-section-prefix"))
        line->keeps_prefixes = !str_starts_with(value, "no");
    else if (argument.role == ARG_PLUGIN_OPTION)
        line->has_lto_cache |= str_starts_with(value, "cache-dir=");
    line->makes_program &= argument.role != ARG_NO_PROGRAM &&
                           !(argument.role == ARG_PLUGIN_OPTION && str_starts_with(value, "thinlto-index-only"));
    const bool is_raw_format = argument.role == ARG_OUTPUT_FORMAT && !str_starts_with(value, "elf");
    line->uses_fat_lto |= argument.role == ARG_FAT_LTO;
    line->folds_code |= argument.role == ARG_FOLDING;
    line->strips_debug |= argument.role == ARG_STRIP_DEBUG || argument.role == ARG_STRIP_ALL || is_raw_format;
    line->hides_symbols |= argument.role == ARG_STRIP_ALL || is_raw_format;
    line->excludes_libraries |= argument.role == ARG_EXCLUDE_LIBRARIES;
    line->remaps_inputs |= argument.role == ARG_REMAP;
    line->collects_garbage |= argument.role == ARG_GARBAGE_COLLECTION;
    line->makes_library |= argument.role == ARG_SHARED;
    line->exports_symbols |= argument.role == ARG_EXPORT || argument.role == ARG_SHARED;
    line->places_sections |= argument.role == ARG_SECTION_START;
    line->fixes_text_address |=
        argument.role == ARG_TEXT_ADDRESS || (argument.role == ARG_SECTION_START && str_starts_with(value, ".text="));
}

static void read_all(struct line_parser *parser, const struct string_vec *words,
                     void (*read)(struct line_parser *parser, struct argument argument))
{
    struct argument_reader reader = {0};
    for (size_t i = 0; i < words->len; i++)
        read(parser, read_argument(&reader, words->items[i]));
}

/* A copy keeps the base name of its file, but not the folder. */
static bool depends_on_folder(struct arena *arena, const char *pattern, const char *path)
{
    const char *files = arena_strndup(arena, pattern, strcspn(pattern, ":"));
    const char *copy = arena_printf(arena, "/0/%s", path_basename(path));
    /* GNU ld opens a file that a statement names outright, if no input has that very name. */
    return fnmatch(files, path, 0) != fnmatch(files, copy, 0) ||
           (!strpbrk(files, "*?[") && strcmp(path_basename(files), path_basename(path)) == 0);
}

static void mark_files_in_statements(struct link_line *line)
{
    struct arena *scratch = arena_new();
    struct str_map seen = str_map_in(scratch);
    for (size_t i = 0; i < line->files.len; i++) {
        const struct string_vec patterns = line->files.items[i].script.file_patterns;
        for (uint32_t k = 0; k < patterns.len; k++) {
            const struct str files = {patterns.items[k], strcspn(patterns.items[k], ":")};
            if (str_map_has(&seen, files))
                continue;
            str_map_set(&seen, files, 0);
            for (struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
                file->is_irreplaceable |=
                    file->kind == FILE_CODE && depends_on_folder(scratch, patterns.items[k], file->path);
        }
    }
    arena_free(scratch);
}

/* What was named but not read is of no interest. What was read in its place can be ordered, but not replaced. */
static void follow_remapping(struct line_parser *parser, const struct chosen_files *chosen)
{
    struct link_line *line = parser->line;
    struct str_map named = str_map_in(parser->arena);
    for (struct link_file *file = line->files.items; file < VEC_END(line->files); file++) {
        if (file->kind == FILE_CODE && !is_chosen(chosen, file->path))
            file->kind = FILE_OTHER;
        else if (file->kind != FILE_OTHER)
            str_map_set(&named, str_of(file_identity(parser->arena, file->path)), 0);
    }
    for (size_t i = 0; i < chosen->paths.len; i++) {
        const char *identity = file_identity(parser->arena, chosen->paths.items[i]);
        if (!identity || str_map_has(&named, str_of(identity)))
            continue;
        const uint32_t file = add_file(parser, chosen->paths.items[i], (struct mention){.kind = MENTION_NONE}, true);
        line->files.items[file].is_irreplaceable = true;
    }
}

bool line_read(struct link_line *line, const struct user_command *command, const struct driver_answer *driver,
               struct workspace *workspace, const struct linker_answers *answers)
{
    struct arena *arena = workspace->arena;
    *line = (struct link_line){.output = "a.out", .main_script = NO_INDEX, .makes_program = true};
    struct line_parser parser = {.line = line,
                                 .arena = arena,
                                 .search = {.arena = arena, .chosen = answers->chosen},
                                 .file_by_path = str_map_in(arena),
                                 .named_by_user = str_map_in(arena),
                                 .file_by_library = str_map_in(arena)};
    struct string_vec named = {0};
    if (!command_named_files(command, workspace, &named))
        return false;
    for (size_t i = 0; i < named.len; i++)
        str_map_set(&parser.named_by_user, str_of(named.items[i]), 0);

    read_all(&parser, &driver->linker_words, read_global_argument);
    const struct ld_script defaults = ld_script_scan(arena, answers->default_script, AT_TOP);
    for (size_t i = 0; i < defaults.items.len; i++)
        if (defaults.items.items[i].kind == SCRIPT_SEARCH_PATH)
            search_add(&parser.search, defaults.items.items[i].name);
    read_all(&parser, &driver->linker_words, read_input_argument);
    if (line->remaps_inputs && answers->chosen)
        follow_remapping(&parser, answers->chosen);
    mark_files_in_statements(line);
    line->is_in_doubt = line->remaps_inputs || parser.search.is_in_doubt;
    line->makes_program &= line->mentions.len > 0;
    return true;
}

/* Every dynamic link lists these, and takes next to nothing from them. They would swamp a small program's summary. */
static bool is_compiler_support(const char *path)
{
    const struct str name = str_of(path_basename(path));
    return str_is(name, "libgcc.a") || str_is(name, "libgcc_eh.a") || str_ends_with(name, "_nonshared.a");
}

struct string_vec line_code_paths(struct arena *arena, const struct link_line *line)
{
    struct string_vec paths = {0};
    for (size_t i = 0; i < line->files.len; i++) {
        const struct link_file *file = &line->files.items[i];
        if (file->kind == FILE_CODE && file->is_users && !(line->has_shared_library && is_compiler_support(file->path)))
            VEC_PUSH(arena, paths, file->path);
    }
    return paths;
}
