#include "link/line.h"

#include "base/file.h"
#include "link/arguments.h"
#include "link/edits.h"
#include "link/search.h"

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

static void read_script(struct line_parser *parser, uint32_t script);

static uint32_t add_file(struct line_parser *parser, const char *path, struct mention mention, bool is_users)
{
    struct link_line *line = parser->line;
    const uint32_t index = str_map_intern(&parser->file_by_path, str_of(path), (uint32_t)line->files.len);
    const bool is_new = index == line->files.len;
    if (is_new)
        VEC_PUSH(parser->arena, line->files, inspect_file(parser->arena, path, &line->has_shared_library));
    struct link_file *file = &line->files.items[index];
    file->is_users |= is_users;
    file->is_pinned |= !is_users;
    file->is_whole |= parser->mode.is_whole;
    mention.file = index;
    VEC_PUSH(parser->arena, line->mentions, mention);
    if (is_new && file->kind == FILE_SCRIPT && parser->depth < MAX_SCRIPT_DEPTH) {
        parser->depth++;
        read_script(parser, index);
        parser->depth--;
    }
    return index;
}

static void add_library(struct line_parser *parser, const char *name)
{
    const char *path = search_library(&parser->search, name, parser->mode.is_static);
    parser->line->has_missing_library |= !path;
    if (!path)
        return;
    const uint32_t file = add_file(parser, path, (struct mention){.kind = MENTION_LIBRARY}, true);
    /* A copy is found through -L, so it would also answer a search that should have found a shared library. */
    const uint32_t first = str_map_intern(&parser->file_by_library, str_of(name), file);
    struct link_file *files = parser->line->files.items;
    files[first].is_pinned |= first != file;
    files[file].is_pinned |= first != file || strchr(name, '/');
}

static void read_script(struct line_parser *parser, uint32_t script)
{
    /* A copy, since the table of files moves as it grows. */
    const struct link_file file = parser->line->files.items[script];
    parser->line->has_section_rules |= file.script.has_sections;
    for (size_t i = 0; i < file.script.items.len; i++) {
        const struct script_item *item = &file.script.items.items[i];
        if (item->kind == SCRIPT_SEARCH_PATH) {
            search_add(&parser->search, item->name);
        } else if (item->kind == SCRIPT_INPUT && str_starts_with(str_of(item->name), "-l")) {
            add_library(parser, item->name + strlen("-l"));
        } else {
            const char *path = search_from_script(&parser->search, file.path, item->name);
            if (path)
                add_file(parser, path, (struct mention){MENTION_IN_SCRIPT, .script = script, .item = item},
                         file.is_users);
        }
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
    const char *path = search_from_script(&parser->search, NULL, argument.value);
    if (!path)
        return;
    const size_t first_mention = line->mentions.len;
    const uint32_t script = add_path(parser, argument.value, path);
    bool has_sections = false;
    bool has_insert = false;
    uint32_t code_script = NO_INDEX;
    uint32_t hot_script = NO_INDEX;
    for (size_t i = first_mention; i < line->mentions.len; i++) {
        const struct ld_script *part = &line->files.items[line->mentions.items[i].file].script;
        has_sections |= part->has_sections;
        has_insert |= part->has_insert;
        if (part->has_code_rule && code_script == NO_INDEX)
            code_script = line->mentions.items[i].file;
        if (part->has_hot_rule && hot_script == NO_INDEX)
            hot_script = line->mentions.items[i].file;
    }
    if (has_sections && !has_insert && line->code_script == NO_INDEX) {
        line->main_script = script;
        line->code_script = code_script;
        line->hot_script = hot_script;
    }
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
        [ARG_SYSROOT] = &parser->search.sysroot,
        [ARG_OUTPUT] = &line->output,
        [ARG_MAP] = &line->map_file,
        [ARG_DEPENDENCY_FILE] = &line->dependency_file,
        [ARG_PLUGIN] = &line->plugin,
        [ARG_SYMBOL_ORDER] = &line->symbol_order_file,
    };
    if (argument.role < COUNT_OF(texts) && texts[argument.role])
        *texts[argument.role] = argument.value;
    else if (argument.role == ARG_SEARCH_PATH)
        search_add(&parser->search, argument.value);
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
    line->uses_fat_lto |= argument.role == ARG_FAT_LTO;
    line->folds_code |= argument.role == ARG_FOLDING;
    line->strips_debug |= argument.role == ARG_STRIP;
    line->collects_garbage |= argument.role == ARG_GARBAGE_COLLECTION;
    line->exports_symbols |= argument.role == ARG_EXPORT;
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

bool line_read(struct link_line *line, const struct user_command *command, const struct driver_answer *driver,
               struct workspace *workspace, struct str default_script)
{
    struct arena *arena = workspace->arena;
    *line = (struct link_line){.output = "a.out",
                               .main_script = NO_INDEX,
                               .code_script = NO_INDEX,
                               .hot_script = NO_INDEX,
                               .makes_program = true};
    struct line_parser parser = {.line = line,
                                 .arena = arena,
                                 .search.arena = arena,
                                 .file_by_path = str_map_in(arena),
                                 .named_by_user = str_map_in(arena),
                                 .file_by_library = str_map_in(arena)};
    struct string_vec named = {0};
    if (!command_named_files(command, workspace, &named))
        return false;
    for (size_t i = 0; i < named.len; i++)
        str_map_set(&parser.named_by_user, str_of(named.items[i]), 0);

    read_all(&parser, &driver->linker_words, read_global_argument);
    const struct ld_script defaults = ld_script_scan(arena, default_script);
    for (size_t i = 0; i < defaults.items.len; i++)
        if (defaults.items.items[i].kind == SCRIPT_SEARCH_PATH)
            search_add(&parser.search, defaults.items.items[i].name);
    read_all(&parser, &driver->linker_words, read_input_argument);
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
