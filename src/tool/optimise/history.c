/*
 * A file is derived if a link wrote it, or a process that had read a derived file. One pass through the events makes an
 * action of each such process, and a pass backwards drops the actions whose results nothing kept. A pipe between two
 * processes of a shell's counts as a file. Running a program is not reading it: a layout does not change what it does.
 */
#include "tool/optimise/history.h"

#include <assert.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/str_map.h"
#include "tool/optimise/events.h"
#include "tool/optimise/records.h"

enum process_role {
    ROLE_STEP,    /* can be run again */
    ROLE_COPIER,  /* each file that it writes is the one that it last read. Run again, cp -r would nest its copy */
    ROLE_BUILDER, /* started a compiler, so it cannot be run again; but it may have copied a file itself */
    ROLE_SHELL,   /* opens files only for its children */
    ROLE_COMPILER,
};

struct build_process {
    enum process_role role;
    uint32_t parent;
    uint32_t reader; /* of its output, if that is a pipe */
    uint32_t action;
    const char *streams[2]; /* standard input and output, whoever chose them */
    const char *last_read;  /* if that was derived */
    const char *linked;     /* the output of the last link that it started */
    struct string_vec written;
    struct build_step step;
    bool has_started;
};

struct history_reader {
    struct arena *arena;
    struct history *history;
    const char *store;
    VEC(struct build_process) processes;
    struct str_map process_by_number;
    struct str_map link_by_path; /* for a derived file; NO_INDEX once it is no longer one */
    struct string_vec paths;     /* all that have been */
    VEC(struct action) actions;
    struct index_vec families; /* by link: an earlier one of its family, or itself */
};

static bool is_named(const char *program, const char *names)
{
    for (struct str rest = str_of(names); rest.len;)
        if (str_is(str_take_word(&rest), path_basename(program)))
            return true;
    return false;
}

static struct string_vec fields_between(struct arena *arena, const struct string_vec *fields, size_t first, size_t end)
{
    struct string_vec part = {0};
    for (size_t i = first; i < end && i < fields->len; i++)
        VEC_PUSH(arena, part, fields->items[i]);
    return part;
}

static const char *own_stream(const struct history_reader *reader, const struct build_process *process, size_t stream)
{
    const struct build_process *parent = process->parent == NO_INDEX ? NULL : &reader->processes.items[process->parent];
    const char *path = process->streams[stream];
    if (!parent || !parent->streams[stream] ||
        !(is_pipe(path) || (path[0] == '/' && !str_starts_with(str_of(path), "/dev/"))))
        return NULL;
    if (strcmp(path, parent->streams[stream]) != 0)
        return parent->role == ROLE_SHELL ? path : NULL;
    /* A launcher, such as env or xargs, passes on its own. */
    return parent->role == ROLE_SHELL ? NULL : stream ? parent->step.output : parent->step.input;
}

static void add_process(struct history_reader *reader, const struct string_vec *event)
{
    const char *const *fields = event->items;
    struct build_process process = {.role = ROLE_COMPILER,
                                    .parent = str_map_get(&reader->process_by_number, str_of(fields[START_PARENT])),
                                    .reader = NO_INDEX,
                                    .action = NO_INDEX};
    uint64_t count = 0;
    if (event->len > START_ARGUMENTS && parse_decimal(str_of(fields[START_ARGUMENT_COUNT]), &count)) {
        process.role = is_named(fields[START_PROGRAM], "sh dash bash ksh mksh zsh") ? ROLE_SHELL
                       : is_named(fields[START_PROGRAM], "cp install mv")           ? ROLE_COPIER
                                                                                    : ROLE_STEP;
        process.streams[0] = fields[START_INPUT];
        process.streams[1] = fields[START_OUTPUT];
        process.step = (struct build_step){
            fields[START_PROGRAM],
            fields[START_FOLDER],
            own_stream(reader, &process, 0),
            own_stream(reader, &process, 1),
            .arguments = fields_between(reader->arena, event, START_ARGUMENTS, START_ARGUMENTS + count),
            .environment = fields_between(reader->arena, event, START_ARGUMENTS + count, event->len)};
        parse_decimal(str_of(fields[START_OFFSET]), &process.step.offset);
    }
    assert(reader->processes.items || !reader->processes.len);
    for (uint32_t i = process.parent; process.role == ROLE_COMPILER && i < reader->processes.len;
         i = reader->processes.items[i].parent)
        if (reader->processes.items[i].role < ROLE_BUILDER)
            reader->processes.items[i].role = ROLE_BUILDER;
    str_map_set(&reader->process_by_number, str_of(fields[1]), (uint32_t)reader->processes.len);
    VEC_PUSH(reader->arena, reader->processes, process);
}

/* The reader of a pipe may start before or after its writer. */
static void connect_pipes(struct history_reader *reader)
{
    struct str_map reader_by_pipe = str_map_in(reader->arena);
    for (uint32_t i = 0; i < reader->processes.len; i++)
        if (reader->processes.items[i].step.input && is_pipe(reader->processes.items[i].step.input))
            str_map_intern(&reader_by_pipe, str_of(reader->processes.items[i].step.input), i);
    for (struct build_process *process = reader->processes.items; process < VEC_END(reader->processes); process++)
        if (process->step.output)
            process->reader = str_map_get(&reader_by_pipe, str_of(process->step.output));
}

static uint32_t family_of(const struct history_reader *reader, uint32_t link)
{
    while (reader->families.items[link] != link)
        link = reader->families.items[link] = reader->families.items[reader->families.items[link]];
    return link;
}

static void join_families(const struct history_reader *reader, uint32_t a, uint32_t b)
{
    a = family_of(reader, a);
    b = family_of(reader, b);
    reader->families.items[a > b ? a : b] = a > b ? b : a;
}

static uint32_t origin_of(const struct history_reader *reader, const char *path)
{
    return str_map_get(&reader->link_by_path, str_of(path));
}

/* Two links that write one path must be repeated together, or the earlier would have the last word. */
static void set_origin(struct history_reader *reader, const char *path, uint32_t link)
{
    const uint32_t old = origin_of(reader, path);
    if (old == NO_INDEX && link == NO_INDEX)
        return;
    if (old == NO_INDEX)
        VEC_PUSH(reader->arena, reader->paths, path);
    else if (link != NO_INDEX)
        join_families(reader, old, link);
    str_map_set(&reader->link_by_path, str_of(path), link);
}

static void add_path(struct arena *arena, struct string_vec *paths, const char *path)
{
    /* A process tends to open a file several times running. */
    if (paths->len == 0 || strcmp(paths->items[paths->len - 1], path) != 0)
        VEC_PUSH(arena, *paths, path);
}

static void add_simple_action(struct history_reader *reader, enum action_kind kind, const char *from, const char *to)
{
    struct action action = {kind, origin_of(reader, from)};
    VEC_PUSH(reader->arena, action.sources, from);
    if (to) {
        VEC_PUSH(reader->arena, action.results, to);
        set_origin(reader, to, action.link);
    }
    if (kind == ACTION_MOVE)
        set_origin(reader, from, NO_INDEX);
    VEC_PUSH(reader->arena, reader->actions, action);
}

static void note_read(struct history_reader *reader, struct build_process *process, const char *path);

/* A step takes its place in the order when it last reads a derived file. An empty action keeps the old place. */
static void step_reads(struct history_reader *reader, struct build_process *process, const char *path)
{
    struct action action = {ACTION_RUN, origin_of(reader, path), .step = process->step, .results = process->written};
    if (process->action != NO_INDEX) {
        join_families(reader, action.link, reader->actions.items[process->action].link);
        action = reader->actions.items[process->action];
        reader->actions.items[process->action].results = (struct string_vec){0};
    } else {
        if (process->step.output)
            VEC_PUSH(reader->arena, action.results, process->step.output);
        for (size_t i = 0; i < action.results.len; i++)
            set_origin(reader, action.results.items[i], action.link);
    }
    add_path(reader->arena, &action.sources, path);
    process->action = (uint32_t)reader->actions.len;
    VEC_PUSH(reader->arena, reader->actions, action);
    struct build_process *next = process->reader == NO_INDEX ? NULL : &reader->processes.items[process->reader];
    if (next && next != process && next->has_started)
        note_read(reader, next, process->step.output);
}

static void note_read(struct history_reader *reader, struct build_process *process, const char *path)
{
    process->last_read = origin_of(reader, path) == NO_INDEX ? NULL : path;
    if (process->last_read && process->role == ROLE_STEP)
        step_reads(reader, process, path);
    /* rustc looks at what its linker has made. */
    else if (process->last_read && process->role == ROLE_COMPILER &&
             !(process->linked && strcmp(process->linked, path) == 0))
        add_simple_action(reader, ACTION_COMPILE, path, NULL);
}

/* To add to a file is to read it too. */
static void note_redirections(struct history_reader *reader, struct build_process *process)
{
    process->has_started = true;
    if (process->step.output && process->step.offset)
        note_read(reader, process, process->step.output);
    if (process->step.input)
        note_read(reader, process, process->step.input);
}

/* A build tool also reads a file just to hash it. */
static bool looks_like_copy(const char *from, const char *to)
{
    struct stat old;
    struct stat new;
    return strcmp(path_basename(from), path_basename(to)) == 0 ||
           (stat(from, &old) == 0 && stat(to, &new) == 0 && old.st_size == new.st_size);
}

static void note_write(struct history_reader *reader, struct build_process *process, const char *path)
{
    const char *source = process->last_read;
    process->last_read = NULL;
    if (process->action != NO_INDEX) {
        add_path(reader->arena, &reader->actions.items[process->action].results, path);
        set_origin(reader, path, reader->actions.items[process->action].link);
    } else if (process->role == ROLE_STEP) {
        add_path(reader->arena, &process->written, path);
        set_origin(reader, path, NO_INDEX);
    } else if (source && strcmp(source, path) != 0 &&
               (process->role == ROLE_COPIER || (process->role == ROLE_BUILDER && looks_like_copy(source, path)))) {
        add_simple_action(reader, ACTION_COPY, source, path);
    } else if (!source) {
        set_origin(reader, path, NO_INDEX);
    }
}

static void note_new_name(struct history_reader *reader, struct build_process *process, enum action_kind kind,
                          const char *from, const char *to)
{
    if (process->action != NO_INDEX) {
        note_read(reader, process, from);
        note_write(reader, process, to);
    } else if (origin_of(reader, from) != NO_INDEX) {
        add_simple_action(reader, kind, from, to);
    } else {
        note_write(reader, process, to);
    }
    struct stat status;
    const bool may_be_folder = kind == ACTION_MOVE && (lstat(to, &status) != 0 || S_ISDIR(status.st_mode));
    for (size_t i = 0, count = reader->paths.len; may_be_folder && i < count; i++) {
        struct str rest = str_of(reader->paths.items[i]);
        if (take_text(&rest, from) && rest.text[0] == '/' && origin_of(reader, reader->paths.items[i]) != NO_INDEX)
            add_simple_action(reader, ACTION_MOVE, reader->paths.items[i],
                              arena_printf(reader->arena, "%s%s", to, rest.text));
    }
}

static void note_seen_link(struct history_reader *reader, uint32_t process, const char *name)
{
    struct seen_link link;
    if (!read_seen_link(&link, reader->arena, arena_printf(reader->arena, "%s/%s", reader->store, name)))
        return;
    for (; process != NO_INDEX; process = reader->processes.items[process].parent)
        reader->processes.items[process].linked = link.output;
    for (size_t i = 0; i < link.inputs.len; i++)
        if (origin_of(reader, link.inputs.items[i]) != NO_INDEX)
            add_simple_action(reader, ACTION_COMPILE, link.inputs.items[i], NULL);
    struct action action = {ACTION_LINK, (uint32_t)reader->history->links.len};
    VEC_PUSH(reader->arena, reader->families, action.link);
    VEC_PUSH(reader->arena, reader->history->links, link);
    for (size_t i = 0; i <= link.side_files.len; i++) {
        VEC_PUSH(reader->arena, action.results, i ? link.side_files.items[i - 1] : link.output);
        set_origin(reader, action.results.items[i], action.link);
    }
    VEC_PUSH(reader->arena, reader->actions, action);
}

static void follow(struct history_reader *reader, const struct string_vec *event)
{
    const uint32_t index = str_map_get(&reader->process_by_number, str_of(event->items[1]));
    const enum event_kind kind = (enum event_kind)event->items[0][0];
    reader->history->has_own_links |= kind == EVENT_OWN_LINK;
    if (index >= reader->processes.len || event->len < 3)
        return;
    assert(reader->processes.items);
    struct build_process *process = &reader->processes.items[index];
    const char *path = event->items[2];
    if (kind == EVENT_START)
        note_redirections(reader, process);
    else if (kind == EVENT_READ)
        note_read(reader, process, path);
    else if (kind == EVENT_WRITE)
        note_write(reader, process, path);
    else if ((kind == EVENT_MOVE || kind == EVENT_NAME) && event->len > 3)
        note_new_name(reader, process, kind == EVENT_MOVE ? ACTION_MOVE : ACTION_NAME, path, event->items[3]);
    else if (kind == EVENT_LINK)
        note_seen_link(reader, index, path);
}

static void keep_needed_actions(struct history_reader *reader)
{
    struct str_map needed = str_map_in(reader->arena);
    for (size_t i = 0; i < reader->paths.len; i++)
        if (origin_of(reader, reader->paths.items[i]) != NO_INDEX && is_regular_file(reader->paths.items[i]))
            str_map_set(&needed, str_of(reader->paths.items[i]), 0);
    bool *is_needed = ARENA_ARRAY(reader->arena, bool, reader->actions.len);
    for (size_t i = reader->actions.len; i-- > 0;) {
        const struct action *action = &reader->actions.items[i];
        is_needed[i] = action->kind == ACTION_COMPILE;
        for (size_t k = 0; k < action->results.len; k++) {
            const char *result = action->results.items[k];
            is_needed[i] |= str_map_has(&needed, str_of(result));
            /* An earlier step may have written the start of the file. */
            if (result != action->step.output || !action->step.offset)
                str_map_set(&needed, str_of(result), NO_INDEX);
        }
        for (size_t k = 0; is_needed[i] && k < action->sources.len; k++)
            str_map_set(&needed, str_of(action->sources.items[k]), 0);
    }
    for (size_t i = 0; i < reader->actions.len; i++) {
        reader->actions.items[i].family = family_of(reader, reader->actions.items[i].link);
        if (is_needed[i])
            VEC_PUSH(reader->arena, reader->history->actions, reader->actions.items[i]);
    }
}

bool read_history(struct history *history, struct arena *arena, struct diag *diag, const char *store)
{
    *history = (struct history){0};
    const struct file *file = file_open(arena, diag, arena_printf(arena, "%s/" EVENTS_NAME, store));
    if (!file)
        return false;
    struct history_reader reader = {arena, history, store, .process_by_number = str_map_in(arena),
                                    .link_by_path = str_map_in(arena)};
    struct string_vec event = {0};
    struct str rest = str_of_bytes(file->bytes);
    while (take_record(&rest, arena, &event))
        if (event.len > START_PARENT && (event.items[0][0] == EVENT_START || event.items[0][0] == EVENT_COMPILER))
            add_process(&reader, &event);
    if (rest.len)
        return diag_error(diag, "%s: the record of the build is cut short; is the disk full?", file->path);
    connect_pipes(&reader);
    for (rest = str_of_bytes(file->bytes); take_record(&rest, arena, &event);)
        if (event.len >= 2)
            follow(&reader, &event);
    keep_needed_actions(&reader);
    return true;
}
