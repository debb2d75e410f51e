#include "elf/read/program.h"

#include <pthread.h>

#include "elf/read/copies.h"
#include "elf/read/elf_view.h"
#include "elf/read/inputs.h"
#include "elf/read/object.h"

/* Large enough that one madvise call serves many small members, and small beside the memory that a run needs anyway. */
enum { BATCH_SIZE = 2 << 20 };

/* A thread takes a run of neighbours in an archive, and evicts them in one step. */
struct batches {
    const struct object *objects;
    struct index_vec starts; /* and then the end of the last */
    task_function *visit;
    void *context;
};

static bool extends_batch(const struct object *first, const struct object *next)
{
    return next->file == first->file && next->bytes.data > next[-1].bytes.data &&
           next->bytes.data - first->bytes.data < BATCH_SIZE;
}

static bool visit_batch(void *context, const struct task *batch)
{
    const struct batches *batches = context;
    const uint32_t start = batches->starts.items[batch->index];
    const uint32_t end = batches->starts.items[batch->index + 1];
    bool ok = true;
    for (size_t i = start; i < end; i++)
        ok &= batches->visit(batches->context, &(struct task){i, batch->arena, batch->diag});
    const struct object *first = &batches->objects[start];
    const struct bytes last = batches->objects[end - 1].bytes;
    file_evict(first->file, (struct bytes){first->bytes.data, (size_t)(last.data - first->bytes.data) + last.len});
    return ok;
}

bool for_each_object(struct arena *arena, struct diag *diag, size_t jobs, const struct object *objects, size_t count,
                     task_function *visit, void *context)
{
    struct batches batches = {.objects = objects, .visit = visit, .context = context};
    for (uint32_t i = 0, first = 0; i <= count; i++) {
        if (i == 0 || i == count || !extends_batch(&objects[first], &objects[i])) {
            VEC_PUSH(arena, batches.starts, i);
            first = i;
        }
    }
    return parallel_for(arena, diag, jobs, batches.starts.len - 1, visit_batch, &batches);
}

struct growing_tables {
    VEC(struct section) sections;
    VEC(struct function) functions;
};

/* Objects are read in any order, but join the tables in input order, as soon as their turn comes. */
struct program_reader {
    struct object *objects;
    size_t object_count;
    struct name_pool *names;
    pthread_mutex_t lock;        /* over all that follows */
    struct object_code *waiting; /* by object; its arena is NULL until it has been read */
    size_t joined_count;
    struct growing_tables relocatable;
    struct growing_tables linked;
    struct arena *arena;
    VEC(const struct symbol_name *) referenced;
};

static void append_code(struct arena *arena, struct growing_tables *tables, struct object *object,
                        uint32_t object_index, const struct object_code *code)
{
    object->first_section = (uint32_t)tables->sections.len;
    object->first_function = (uint32_t)tables->functions.len;
    VEC_RESERVE(arena, tables->sections, object->section_count);
    VEC_RESERVE(arena, tables->functions, object->function_count);
    for (size_t i = 0; i < object->section_count; i++) {
        struct section *section = &tables->sections.items[tables->sections.len++];
        *section = code->sections[i];
        section->object = object_index;
        section->first_function += object->first_function;
    }
    for (size_t i = 0; i < object->function_count; i++) {
        struct function *function = &tables->functions.items[tables->functions.len++];
        *function = code->functions[i];
        function->section += object->first_section;
    }
}

static void join_those_ready(struct program_reader *reader)
{
    while (reader->joined_count < reader->object_count && reader->waiting[reader->joined_count].arena) {
        const size_t index = reader->joined_count++;
        struct object *object = &reader->objects[index];
        const struct object_code *code = &reader->waiting[index];
        append_code(reader->arena, object->is_linked ? &reader->linked : &reader->relocatable, object, (uint32_t)index,
                    code);
        for (size_t i = 0; i < code->first_referenced_count; i++)
            VEC_PUSH(reader->arena, reader->referenced, code->first_referenced[i]);
        arena_free(code->arena);
    }
}

static bool read_one(void *context, const struct task *task)
{
    struct program_reader *reader = context;
    struct object *object = &reader->objects[task->index];
    struct object_code code = {.arena = arena_new()};
    const bool ok = object_read(object, &code, task->arena, task->diag, reader->names);
    pthread_mutex_lock(&reader->lock);
    reader->waiting[task->index] = code;
    join_those_ready(reader);
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

static struct code_tables finish_tables(const struct program_reader *reader, struct growing_tables *tables)
{
    /* Never NULL, so that they can be indexed by 0. */
    VEC_RESERVE(reader->arena, tables->sections, 1);
    VEC_RESERVE(reader->arena, tables->functions, 1);
    return (struct code_tables){reader->objects, tables->sections.items, tables->sections.len, tables->functions.items,
                                tables->functions.len};
}

static struct code_tables finish_linked_tables(struct program_reader *reader)
{
    const struct code_tables supporting = finish_tables(reader, &reader->relocatable);
    const struct code_tables linked = finish_tables(reader, &reader->linked);
    link_copies(&supporting);
    supply_attributes(&linked, &supporting);
    VEC_DROP(reader->relocatable.sections);
    VEC_DROP(reader->relocatable.functions);
    for (size_t i = 0; i < reader->object_count; i++) {
        struct object *object = &reader->objects[i];
        if (!object->is_linked)
            object->first_section = object->section_count = object->first_function = object->function_count = 0;
    }
    return linked;
}

static void assemble(struct program *program, struct program_reader *reader)
{
    bool has_objects = false;
    for (size_t i = 0; i < reader->object_count; i++) {
        has_objects |= !reader->objects[i].is_linked;
        if (reader->objects[i].is_linked && !program->first_linked)
            program->first_linked = &reader->objects[i];
    }
    const struct code_tables tables =
        program->first_linked ? finish_linked_tables(reader) : finish_tables(reader, &reader->relocatable);
    link_copies(&tables);

    program->has_supporting_objects = program->first_linked && has_objects;
    program->objects = reader->objects;
    program->object_count = reader->object_count;
    program->sections = tables.sections;
    program->section_count = tables.section_count;
    program->functions = tables.functions;
    program->function_count = tables.function_count;
    program->names = reader->names;
    program->referenced = reader->referenced.items;
    program->referenced_count = reader->referenced.len;
}

static bool has_same_section_numbers(struct arena *arena, const struct object *symbols, const struct file *stripped)
{
    struct diag ignored = diag_silent(arena);
    struct elf_view view;
    bool is_alike = elf_view_open(&view, arena, &ignored, stripped->path, stripped->bytes);
    for (size_t i = 0; is_alike && i < symbols->output_count; i++) {
        const struct output_section *output = &symbols->outputs[i];
        is_alike = elf_is_code(&view, output->elf_index) && view.sections[output->elf_index].sh_addr == output->address;
    }
    return is_alike;
}

/* A debug file has the symbols, but the stripped file has the code, and the name that the user knows. */
static void attach_stripped_code(struct arena *arena, struct object *object, const struct file *stripped)
{
    object->label = object->name = stripped->path;
    if (has_same_section_numbers(arena, object, stripped)) {
        object->file = stripped;
        object->bytes = stripped->bytes;
    }
}

static const struct program *read_program(struct arena *arena, struct diag *diag, const struct string_vec *paths,
                                          const struct file *stripped, struct index_span order, size_t jobs)
{
    struct input_list list;
    const bool opened = inputs_open(&list, arena, diag, paths);
    if (order.len && order.len == list.objects.len)
        inputs_reorder(&list, arena, order.items);
    struct program_reader reader = {
        .objects = list.objects.items,
        .object_count = list.objects.len,
        /* Most symbols repeat a name or are not code. */
        .names = name_pool_new(arena, list.symbol_count / 2),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .waiting = ARENA_ARRAY(arena, struct object_code, list.objects.len),
        .arena = arena_new_child(arena),
    };
    if (!for_each_object(arena, diag, jobs, reader.objects, reader.object_count, read_one, &reader) || !opened)
        return NULL;
    if (stripped && reader.object_count && reader.objects[0].is_linked)
        attach_stripped_code(arena, &reader.objects[0], stripped);
    struct program *program = ARENA_NEW(arena, struct program);
    program->inputs = list.inputs.items;
    program->input_count = list.inputs.len;
    assemble(program, &reader);
    return program;
}

const struct program *program_read(struct arena *arena, struct diag *diag, const struct string_vec *paths, size_t jobs)
{
    return read_program(arena, diag, paths, NULL, (struct index_span){0}, jobs);
}

const struct program *program_read_stripped(struct arena *arena, struct diag *diag, const struct string_vec *paths,
                                            const struct file *stripped, size_t jobs)
{
    return read_program(arena, diag, paths, stripped, (struct index_span){0}, jobs);
}

const struct program *program_read_in_order(struct arena *arena, struct diag *diag, const struct string_vec *paths,
                                            struct index_span order, size_t jobs)
{
    return read_program(arena, diag, paths, NULL, order, jobs);
}
