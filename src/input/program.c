#include "input/program.h"

#include "base/parallel.h"
#include "input/copies.h"
#include "input/inputs.h"
#include "input/object.h"

struct reading {
    struct object *objects;
    size_t object_count;
    struct object_code *codes;
    struct name_pool *names;
};

static bool read_one(void *context, const struct task *task)
{
    const struct reading *reading = context;
    struct object *object = &reading->objects[task->index];
    struct object_code *code = &reading->codes[task->index];
    code->arena = arena_new();
    const bool ok = object_read(object, code, task->arena, task->diag, reading->names);
    file_evict(object->file, object->bytes);
    return ok;
}

static void free_code(struct object_code *code)
{
    arena_free(code->arena);
    code->arena = NULL;
}

static void append_code(struct code_tables *tables, struct object *object, uint32_t object_index,
                        const struct object_code *code)
{
    object->first_section = (uint32_t)tables->section_count;
    object->first_function = (uint32_t)tables->function_count;
    for (size_t i = 0; i < object->section_count; i++) {
        struct section *section = &tables->sections[tables->section_count++];
        *section = code->sections[i];
        section->object = object_index;
        section->first_function += object->first_function;
    }
    for (size_t i = 0; i < object->function_count; i++) {
        struct function *function = &tables->functions[tables->function_count++];
        *function = code->functions[i];
        function->section += object->first_section;
    }
}

/* Joins the tables of the linked files, or of the other objects, freeing each one's own as it goes. */
static struct code_tables join_tables(struct arena *arena, const struct reading *reading, bool linked)
{
    size_t sections = 0;
    size_t functions = 0;
    for (size_t i = 0; i < reading->object_count; i++) {
        if (reading->objects[i].is_linked == linked) {
            sections += reading->objects[i].section_count;
            functions += reading->objects[i].function_count;
        }
    }
    if (sections >= NO_INDEX / 2 || functions >= NO_INDEX / 2)
        out_of_memory();
    struct code_tables tables = {.objects = reading->objects};
    tables.sections = ARENA_ARRAY(arena, struct section, sections);
    tables.functions = ARENA_ARRAY(arena, struct function, functions);
    for (uint32_t i = 0; i < reading->object_count; i++) {
        if (reading->objects[i].is_linked == linked) {
            append_code(&tables, &reading->objects[i], i, &reading->codes[i]);
            free_code(&reading->codes[i]);
        }
    }
    return tables;
}

static struct code_tables join_linked_tables(struct arena *arena, const struct reading *reading)
{
    struct arena *scratch = arena_new();
    const struct code_tables supporting = join_tables(scratch, reading, false);
    const struct code_tables linked = join_tables(arena, reading, true);
    link_copies(&supporting);
    supply_attributes(&linked, &supporting);
    arena_free(scratch);
    for (size_t i = 0; i < reading->object_count; i++) {
        struct object *object = &reading->objects[i];
        if (!object->is_linked)
            object->first_section = object->section_count = object->first_function = object->function_count = 0;
    }
    return linked;
}

static void assemble(struct program *program, struct arena *arena, const struct reading *reading)
{
    VEC(const struct symbol_name *) referenced = {0};
    bool has_objects = false;
    for (size_t i = 0; i < reading->object_count; i++) {
        for (size_t k = 0; k < reading->codes[i].first_referenced_count; k++)
            VEC_PUSH(arena, referenced, reading->codes[i].first_referenced[k]);
        has_objects |= !reading->objects[i].is_linked;
        if (reading->objects[i].is_linked && !program->first_linked)
            program->first_linked = &reading->objects[i];
    }
    const struct code_tables tables =
        program->first_linked ? join_linked_tables(arena, reading) : join_tables(arena, reading, false);
    link_copies(&tables);

    program->has_supporting_objects = program->first_linked && has_objects;
    program->objects = reading->objects;
    program->object_count = reading->object_count;
    program->sections = tables.sections;
    program->section_count = tables.section_count;
    program->functions = tables.functions;
    program->function_count = tables.function_count;
    program->names = reading->names;
    program->referenced = referenced.items;
    program->referenced_count = referenced.len;
}

const struct program *program_read(struct arena *arena, struct diag *diag, const struct string_vec *paths, size_t jobs)
{
    struct input_list list;
    const bool opened = inputs_open(&list, arena, diag, paths);
    struct reading reading = {list.objects.items, list.objects.len,
                              ARENA_ARRAY(arena, struct object_code, list.objects.len), name_pool_new(arena)};
    struct program *program = NULL;
    if (parallel_for(arena, diag, jobs, reading.object_count, read_one, &reading) && opened) {
        program = ARENA_NEW(arena, struct program);
        program->inputs = list.inputs.items;
        program->input_count = list.inputs.len;
        assemble(program, arena, &reading);
    }
    for (size_t i = 0; i < reading.object_count; i++)
        free_code(&reading.codes[i]);
    return program;
}
