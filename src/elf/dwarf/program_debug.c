#include "elf/dwarf/program_debug.h"

#include "base/guid.h"
#include "base/map.h"

struct object_debug {
    struct debug_info *linked; /* a linked file's stays open, since it is costly to find and to decompress */
    struct arena *arena;       /* its own, since each query may give it to another thread */
    bool was_opened;
    struct diag messages;
};

struct program_debug {
    struct arena *arena;
    const struct program *program;
    const struct file *debug_file;
    size_t jobs;
    struct object_debug *objects;
    bool has_warned;
};

/* What is asked about one object. */
struct question {
    struct debug_info *info;
    struct diag *diag;
    struct arena *scratch;
    struct arena *arena; /* for what outlasts `info` */
    size_t object;
    struct index_vec functions;
    uint64_t *addresses;
    size_t jobs;
};

typedef void answerer(void *context, const struct question *question);

struct object_query {
    struct program_debug *debug;
    const bool *wanted;
    answerer *answer;
    void *context;
    size_t jobs_each;
};

struct program_debug *program_debug_new(struct arena *arena, const struct program *program,
                                        const struct file *debug_file, size_t jobs)
{
    struct program_debug *debug = ARENA_NEW(arena, struct program_debug);
    *debug = (struct program_debug){arena, program, debug_file, jobs,
                                    ARENA_ARRAY(arena, struct object_debug, program->object_count)};
    for (size_t i = 0; i < program->object_count; i++)
        if (program->objects[i].is_linked)
            debug->objects[i].arena = arena_new_child(arena);
    return debug;
}

static struct debug_info *open_object(struct program_debug *debug, const struct question *question)
{
    const struct object *object = &debug->program->objects[question->object];
    if (!object->is_linked)
        return debug_info_open(question->scratch, question->diag, object->label, object->bytes);
    struct object_debug *state = &debug->objects[question->object];
    const struct file *file = object == debug->program->first_linked ? debug->debug_file : NULL;
    if (!state->was_opened)
        state->linked = debug_info_open(state->arena, question->diag, file ? file->path : object->label,
                                        file ? file->bytes : object->bytes);
    state->was_opened = true;
    return state->linked;
}

static bool is_surveyed(const struct object_query *query, const struct object *object)
{
    return (object->has_debug_info || object->is_linked) && object->function_count &&
           (!query->wanted || memchr(query->wanted + object->first_function, true, object->function_count));
}

static bool query_object(void *context, const struct task *task)
{
    const struct object_query *query = context;
    struct program_debug *debug = query->debug;
    const struct program *program = debug->program;
    const struct object *object = &program->objects[task->index];
    if (!is_surveyed(query, object))
        return true;
    struct question question = {
        .scratch = arena_new(), .arena = task->arena, .object = task->index, .jobs = query->jobs_each};
    question.diag = &debug->objects[question.object].messages;
    *question.diag = diag_holding(task->diag, task->arena);
    question.info = open_object(debug, &question);
    question.addresses = ARENA_ARRAY(question.scratch, uint64_t, question.info ? object->function_count : 0);
    for (uint32_t i = object->first_function; question.info && i < object->first_function + object->function_count;
         i++) {
        if (query->wanted && !query->wanted[i])
            continue;
        const struct section *section = &program->sections[program->functions[i].section];
        question.addresses[question.functions.len] =
            object->is_linked ? section->address
                              : debug_address(question.info, section->elf_index, program->functions[i].offset);
        VEC_PUSH(question.scratch, question.functions, i);
    }
    if (question.info)
        query->answer(query->context, &question);
    arena_free(question.scratch);
    return true;
}

static void run_query(struct object_query *query, struct diag *diag)
{
    struct program_debug *debug = query->debug;
    const struct program *program = debug->program;
    size_t count = 0;
    for (size_t i = 0; i < program->object_count; i++)
        count += is_surveyed(query, &program->objects[i]);
    if (count == 0)
        return;
    query->jobs_each = count == 1 ? debug->jobs : 1;
    for_each_object(debug->arena, diag, debug->jobs, program->objects, program->object_count, query_object, query);
    /* What is wrong with one object's DWARF is usually wrong with them all. */
    for (size_t i = 0; i < program->object_count && !debug->has_warned; i++) {
        const struct diag *messages = &debug->objects[i].messages;
        if (is_surveyed(query, &program->objects[i]) && messages->held->len) {
            diag_release(diag, messages);
            debug->has_warned = !program->first_linked;
        }
    }
}

struct copy_vec {
    VEC_FIELDS(struct inlined_copy);
};

struct inlining_search {
    const struct program *program;
    struct copy_vec *copies; /* by object */
    bool *is_described;
};

static int compare_copies(const void *left, const void *right)
{
    return COMPARE(((const struct inlined_copy *)left)->guid, ((const struct inlined_copy *)right)->guid);
}

static void add_copies(struct copy_vec *copies, struct arena *arena, struct copy_vec *unsorted)
{
    VEC_SORT(*unsorted, compare_copies);
    for (size_t i = 0; i < unsorted->len; i++)
        if (i == 0 || unsorted->items[i].guid != unsorted->items[i - 1].guid)
            VEC_PUSH(arena, *copies, unsorted->items[i]);
    unsorted->len = 0;
}

static void find_copies(void *context, const struct question *question)
{
    const struct inlining_search *search = context;
    const struct inlined_names *found = debug_inlined_names(question->info, question->diag, question->addresses,
                                                            question->functions.len, question->jobs);
    struct map guid_index = map_in(question->scratch);
    VEC(uint64_t) guids = {0};
    struct copy_vec unsorted = {0};
    for (size_t i = 0; i < question->functions.len; i++) {
        const uint32_t function = question->functions.items[i];
        if (search->program->functions[function].is_fragment)
            continue;
        search->is_described[function] = found[i].is_complete;
        for (size_t k = 0; k < found[i].names.len; k++) {
            const char *name = found[i].names.items[k];
            const uint32_t index = map_intern(&guid_index, (uintptr_t)name, (uint32_t)guids.len);
            if (index >= guids.len)
                VEC_PUSH(question->scratch, guids, guid_of(str_of(name)));
            VEC_PUSH(question->scratch, unsorted, (struct inlined_copy){function, guids.items[index]});
        }
        add_copies(&search->copies[question->object], question->arena, &unsorted);
    }
}

struct inlining read_inlining(struct program_debug *debug, struct diag *diag, const bool *wanted)
{
    const struct program *program = debug->program;
    struct inlining_search search = {program, ARENA_ARRAY(debug->arena, struct copy_vec, program->object_count),
                                     ARENA_ARRAY(debug->arena, bool, program->function_count)};
    run_query(&(struct object_query){debug, wanted, find_copies, &search}, diag);
    struct copy_vec all = {0};
    for (size_t i = 0; i < program->object_count; i++) {
        for (size_t k = 0; k < search.copies[i].len; k++)
            VEC_PUSH(debug->arena, all, search.copies[i].items[k]);
        arena_drop(search.copies[i].items, search.copies[i].cap * sizeof(struct inlined_copy));
    }
    return (struct inlining){all.items, all.len, search.is_described};
}

struct place_search {
    const struct program *program;
    struct source_place *places;
};

/* C++ gives a constructor or destructor several names, which differ in the digit after a C or a D. */
static bool is_same_function(struct str symbol, const char *name)
{
    size_t i = 0;
    while (i < symbol.len && symbol.text[i] == name[i])
        i++;
    if (i == symbol.len || strlen(name) != symbol.len)
        return i == symbol.len && !name[i];
    return str_starts_with(symbol, "_Z") && i > 0 && (name[i - 1] == 'C' || name[i - 1] == 'D') &&
           str_is(str_from(symbol, i + 1), name + i + 1);
}

static void keep_place(const struct place_search *search, const struct question *question, uint32_t function,
                       struct source_place place)
{
    if (place.file)
        search->places[function] = (struct source_place){arena_strdup(question->arena, place.file), place.line};
}

/* An address may lead to another function: to the kept one of a folded set, or at 0 to one that was discarded. */
static void find_places(void *context, const struct question *question)
{
    const struct place_search *search = context;
    const struct program *program = search->program;
    const struct definition *found = debug_definitions_at(question->info, question->diag, question->addresses,
                                                          question->functions.len, question->jobs);
    struct index_vec misled = {0};
    struct string_vec names = {0};
    for (size_t i = 0; i < question->functions.len; i++) {
        const struct function *function = &program->functions[question->functions.items[i]];
        keep_place(search, question, question->functions.items[i], found[i].place);
        const struct section *section = &program->sections[function->section];
        if (!program->objects[question->object].is_linked || (section->function_count == 1 && section->address))
            continue;
        const char *symbol = function->name->text;
        const struct str stem = str_head(str_of(symbol), strcspn(symbol, ".@"));
        if (!found[i].name || strcmp(symbol, found[i].name) == 0 || is_same_function(stem, found[i].name))
            continue;
        /* DWARF omits a suffix such as .cold or .isra.0, but has .__uniq.N and the dots in a Rust name. */
        VEC_PUSH(question->scratch, misled, question->functions.items[i]);
        VEC_PUSH(question->scratch, names, arena_strndup(question->scratch, stem.text, stem.len));
        VEC_PUSH(question->scratch, misled, question->functions.items[i]);
        VEC_PUSH(question->scratch, names, symbol);
    }
    const struct source_place *places = debug_places_of(question->info, question->diag, &names, question->jobs);
    for (size_t i = 0; i < misled.len; i++)
        keep_place(search, question, misled.items[i], places[i]);
}

const struct source_place *read_source_places(struct program_debug *debug, struct diag *diag, const bool *wanted)
{
    struct place_search search = {debug->program,
                                  ARENA_ARRAY(debug->arena, struct source_place, debug->program->function_count)};
    run_query(&(struct object_query){debug, wanted, find_places, &search}, diag);
    return search.places;
}
