#include "layout/refit/state.h"

void add_units(struct refitter *refitter, uint32_t body)
{
    enum { MAX_SIZES = 3 };
    const struct function *functions = refitter->program->functions;
    const bool *is_discarded = refitter->request->is_discarded;
    const struct index_span copies = bucket(&refitter->copies, body);
    const size_t first = refitter->units.len;
    for (size_t i = 0; i < copies.len && refitter->units.len - first < MAX_SIZES; i++) {
        bool is_new = !(is_discarded && is_discarded[copies.items[i]]);
        for (size_t k = first; is_new && k < refitter->units.len; k++)
            is_new = functions[refitter->units.items[k].function].size != functions[copies.items[i]].size;
        if (is_new)
            VEC_PUSH(refitter->runtime->arena, refitter->units,
                     (struct refit_unit){copies.items[i], body, .is_due = true, .caller_entry = NO_INDEX});
    }
    if (refitter->units.len > first)
        refitter->unit_by_body[body] = (uint32_t)first;
}

struct unit_pass {
    const struct refitter *refitter;
    void (*visit)(const struct unit_visit *visit);
    struct buckets by_object;
};

static int compare_places(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool visit_object(void *context, const struct task *task)
{
    const struct unit_pass *pass = context;
    const struct program *program = pass->refitter->program;
    const struct object *object = &program->objects[task->index];
    const struct index_span units = bucket(&pass->by_object, task->index);
    if (!units.len)
        return true;
    struct arena *arena = arena_new();
    struct diag quiet = diag_holding(task->diag, arena);
    struct elf_view view;
    struct sketcher *sketcher = elf_view_open(&view, arena, &quiet, object->label, object->bytes)
                                    ? sketcher_for_object(arena, program, object, &view)
                                    : NULL;
    /* By function, so that each section's relocations are read once. */
    uint64_t *places = ARENA_ARRAY(arena, uint64_t, units.len);
    for (size_t i = 0; i < units.len; i++)
        places[i] = pair_key(pass->refitter->units.items[units.items[i]].function, units.items[i]);
    sort_items(places, units.len, sizeof *places, compare_places);
    for (size_t i = 0; sketcher && i < units.len; i++) {
        struct refit_unit *unit = &pass->refitter->units.items[(uint32_t)places[i]];
        const struct unit_visit visit = {pass->refitter, unit, source_of_function(sketcher, unit->function),
                                         task->arena, arena_new()};
        pass->visit(&visit);
        arena_free(visit.scratch);
    }
    arena_free(arena);
    return true;
}

void visit_units(struct refitter *refitter, void (*visit)(const struct unit_visit *visit))
{
    const struct program *program = refitter->program;
    const struct runtime *runtime = refitter->runtime;
    uint32_t *objects = new_index_array(runtime->arena, refitter->units.len);
    size_t count = 0;
    for (size_t i = 0; i < refitter->units.len; i++) {
        struct refit_unit *unit = &refitter->units.items[i];
        if (unit->is_due)
            objects[i] = program->sections[program->functions[unit->function].section].object;
        count += unit->is_due;
        unit->is_due = false;
    }
    struct unit_pass pass = {
        refitter, visit,
        buckets_make(runtime->arena, program->object_count, objects, sizeof *objects, refitter->units.len)};
    if (count)
        for_each_object(runtime->arena, runtime->diag, runtime->jobs, program->objects, program->object_count,
                        visit_object, &pass);
}

const struct sketch_graph *graph_of_unit(const struct unit_visit *visit)
{
    struct sketch *sketch = ARENA_NEW(visit->scratch, struct sketch);
    if (!sketch_code(sketch, visit->scratch, &visit->source))
        return NULL;
    struct sketch_graph *graph = ARENA_NEW(visit->scratch, struct sketch_graph);
    *graph = graph_of_sketch(visit->scratch, sketch);
    analyse_graph(graph, visit->scratch);
    return graph;
}
