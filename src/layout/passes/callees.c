/*
 * Only the linker knows which definition a name reaches, so the plain link is asked. A leaf is trusted if that link has
 * its very instructions under the name, and every definition with those has the same relocations too.
 */
#include "layout/passes/callees.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/demangle.h"
#include "rewrite/code/leaf.h"
#include "rewrite/debuginfo/leaf_sources.h"
#include "rewrite/verify/checker.h"

/* By function. */
struct callee_facts {
    const struct leaf *leaf;
    bool is_wanted;
    bool is_surveyed;
    bool is_address_seen;
    bool is_other_code; /* than the plain link has under its name */
};

struct callee_finder {
    const struct callee_search *search;
    struct link_callees *callees;
    struct callee_facts *facts;
    struct map number_by_name; /* of those that are called often */
    struct index_vec sizes;    /* by that number: in the plain link, or 0 */
};

struct object_search {
    const struct callee_finder *finder;
    const struct object *object;
    const struct task *task;
    struct arena *scratch;
    struct function_request *requests;
    VEC(struct claimed_leaf) claims;
    VEC(struct placed_leaf) described;
};

static struct binding binding_of(const struct callee_search *search, const char *name)
{
    return search->plain.find(search->plain.context, name);
}

static bool may_be_callee(const struct callee_search *search, size_t index)
{
    const struct function *function = &search->program->functions[index];
    const enum skip skip = search->requests[index].skip;
    return (!skip || skip == SKIP_RARE) && !function->is_ifunc && !function->is_fragment &&
           !strchr(function->name->text, '@');
}

static bool is_called_often(const struct callee_search *search, size_t index)
{
    const struct evidence *evidence = search->findings ? evidence_of(search->findings->credits, index) : NULL;
    return !evidence || max_u64(evidence->entry_count, evidence->incoming_calls) >= search->least_count;
}

/* A linker may relax an instruction that has a relocation. */
static bool has_same_instructions(const struct code_function *function, struct bytes linked)
{
    for (const struct code_instruction *at = function->instructions;
         linked.len == function->size && at->offset < function->size; at++)
        if (at->first_relocation == at[1].first_relocation &&
            memcmp(function->code.data + at->offset, linked.data + at->offset, at->decoded.length) != 0)
            return false;
    return linked.len == function->size;
}

static bool names_redirected(const struct callee_search *search, const struct leaf *leaf)
{
    for (size_t i = 0; i < leaf->relocation_count; i++)
        if (binding_of(search, leaf->relocations[i].symbol).is_redirected)
            return true;
    return false;
}

static void visit_survey(void *context, const struct survey *survey)
{
    struct object_search *work = context;
    const struct callee_search *search = work->finder->search;
    struct leaf_reader reader = {work->task->arena, survey, work->task->index};
    for (uint32_t i = 0; i < work->object->function_count; i++) {
        const uint32_t index = work->object->first_function + i;
        const struct function_request *request = &work->requests[i];
        const struct function_place place =
            request->is_wanted ? decoded_place_at(survey, (struct place){request->section, request->offset})
                               : (struct function_place){NO_INDEX};
        if (place.function == NO_INDEX || place.offset)
            continue;
        const struct code_function *function = &survey->functions.items[place.function];
        struct callee_facts *facts = &work->finder->facts[index];
        struct leaf *leaf = read_leaf(&reader, function);
        facts->is_surveyed = true;
        facts->is_address_seen = function->is_address_seen;
        facts->is_other_code =
            !has_same_instructions(function, binding_of(search, search->program->functions[index].name->text).code);
        if (!leaf || names_redirected(search, leaf))
            continue;
        VEC_PUSH(work->scratch, work->claims,
                 (struct claimed_leaf){request->section, request->offset, function->size, leaf, index});
        if (search->needs_sources && !(search->is_discarded && search->is_discarded[index]))
            VEC_PUSH(work->scratch, work->described, (struct placed_leaf){leaf, request->section, request->offset});
    }
    work->finder->callees->by_object[work->task->index].aliases = reader.aliases;
}

static void accept_leaves(const struct object_search *work)
{
    const struct program *program = work->finder->search->program;
    const char *const *faults =
        check_leaves(work->scratch, work->object->bytes, &work->finder->callees->by_object[work->task->index].aliases,
                     work->claims.items, work->claims.len);
    for (size_t i = 0; i < work->claims.len; i++) {
        const struct claimed_leaf *claim = &work->claims.items[i];
        if (faults[i])
            diag_warning(work->task->diag, "%s: %s is not inlined, since its copy failed the check: %s",
                         work->object->label,
                         demangle(&(struct buffer){.arena = work->scratch},
                                  program->functions[claim->function].name->text, DEMANGLE_FULL),
                         faults[i]);
        else
            work->finder->facts[claim->function].leaf = claim->leaf;
    }
}

static bool needs_alias(const struct function *function, struct binding binding)
{
    return function->is_local || binding.is_exported;
}

static bool search_object(void *context, const struct task *task)
{
    const struct callee_finder *finder = context;
    const struct callee_search *search = finder->search;
    const struct object *object = &search->program->objects[task->index];
    struct object_search work = {finder, object, task, arena_new()};
    work.requests = ARENA_ARRAY(work.scratch, struct function_request, object->function_count);
    bool wants_any = false;
    for (uint32_t i = 0; i < object->function_count; i++) {
        const uint32_t index = object->first_function + i;
        const struct function *function = &search->program->functions[index];
        finder->facts[index].is_wanted =
            map_has(&finder->number_by_name, name_key(function->name)) && may_be_callee(search, index);
        work.requests[i] = search->requests[index];
        work.requests[i].may_need_padding = false;
        if (work.requests[i].skip == SKIP_RARE)
            work.requests[i].skip = SKIP_NONE;
        work.requests[i].is_wanted =
            finder->facts[index].is_wanted &&
            (function->size <= MAX_LEAF_SIZE || needs_alias(function, binding_of(search, function->name->text)));
        wants_any |= work.requests[i].is_wanted;
    }
    struct diag unheard = diag_holding(task->diag, work.scratch);
    const struct rewrite_request request = {object->label, object->bytes, work.requests, object->function_count,
                                            .context = &work};
    if (wants_any && survey_object(&unheard, &request, visit_survey) && work.claims.len)
        accept_leaves(&work);
    if (work.described.len && object->has_debug_info)
        describe_leaves(task->arena, &unheard, object->label, object->bytes, work.described.items, work.described.len);
    arena_free(work.scratch);
    return true;
}

static bool same_leaf(const struct leaf *a, const struct leaf *b)
{
    bool is_same =
        a && b && str_equal(str_of_bytes(a->code), str_of_bytes(b->code)) && a->relocation_count == b->relocation_count;
    for (size_t i = 0; is_same && i < a->relocation_count; i++) {
        const struct named_relocation *x = &a->relocations[i];
        const struct named_relocation *y = &b->relocations[i];
        is_same =
            x->offset == y->offset && x->type == y->type && x->addend == y->addend && !strcmp(x->symbol, y->symbol);
    }
    return is_same;
}

static uint32_t add_callee(struct arena *arena, struct link_callees *callees, struct callee callee)
{
    if (callee.name)
        str_map_set(&callees->by_name, str_of(callee.name), (uint32_t)callees->items.len);
    VEC_PUSH(arena, callees->items, callee);
    return (uint32_t)callees->items.len - 1;
}

static struct object_callees *object_callees_of(const struct callee_finder *finder, uint32_t function)
{
    const struct program *program = finder->search->program;
    return &finder->callees->by_object[program->sections[program->functions[function].section].object];
}

static const char *give_alias(struct arena *arena, const struct callee_finder *finder, struct index_span definitions)
{
    const char *name = arena_printf(arena, ALIAS_PREFIX "%" PRIu32, definitions.items[0]);
    for (size_t i = 0; i < definitions.len; i++) {
        const struct function_request *place = &finder->search->requests[definitions.items[i]];
        struct place_aliases *aliases = &object_callees_of(finder, definitions.items[i])->aliases;
        VEC_PUSH(arena, *aliases, (struct place_alias){name, place->section, place->offset});
    }
    return name;
}

/* `definitions` are all those of one name that could be the plain link's. */
static void name_callee(struct arena *arena, const struct callee_finder *finder, struct index_span definitions)
{
    const struct function *functions = finder->search->program->functions;
    const struct function *first = &functions[definitions.items[0]];
    struct callee callee = {first->name->text, finder->facts[definitions.items[0]].leaf, definitions.items[0]};
    bool can_alias = true;
    bool is_seen = finder->search->requests[callee.function].exposure & EXPOSURE_SEEN;
    for (size_t i = 0; i < definitions.len; i++) {
        const struct callee_facts *facts = &finder->facts[definitions.items[i]];
        if (!facts->is_wanted || functions[definitions.items[i]].is_local != first->is_local)
            return;
        if (!same_leaf(callee.leaf, facts->leaf))
            callee.leaf = NULL;
        else if (facts->leaf->sources)
            callee.leaf = facts->leaf;
        can_alias &= facts->is_surveyed;
        is_seen |= facts->is_address_seen;
    }
    const struct binding binding = binding_of(finder->search, callee.name);
    uint32_t index = first->is_local || binding.is_interposable ? NO_INDEX : add_callee(arena, finder->callees, callee);
    if (needs_alias(first, binding) || index == NO_INDEX) {
        if (!can_alias || !is_seen)
            return;
        callee.name = give_alias(arena, finder, definitions);
        index = add_callee(arena, finder->callees, callee);
    }
    map_set(&finder->callees->by_guid, guid_of(lasting_name(name_str(first->name))), index);
    if (is_seen)
        VEC_PUSH(arena, finder->callees->targets, index);
    for (size_t i = 0; is_seen && i < definitions.len; i++)
        VEC_PUSH(arena, object_callees_of(finder, definitions.items[i])->targets, index);
}

static void number_names(struct arena *arena, struct callee_finder *finder)
{
    const struct program *program = finder->search->program;
    for (uint32_t i = 0; i < program->function_count; i++) {
        const struct symbol_name *name = program->functions[i].name;
        if (!is_called_often(finder->search, i) ||
            map_intern(&finder->number_by_name, name_key(name), (uint32_t)finder->sizes.len) < finder->sizes.len)
            continue;
        const struct binding binding = binding_of(finder->search, name->text);
        VEC_PUSH(arena, finder->sizes, binding.is_redirected ? 0 : (uint32_t)binding.code.len);
    }
}

static void name_callees(struct arena *arena, const struct callee_finder *finder)
{
    const struct program *program = finder->search->program;
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, program->function_count);
    for (uint32_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const uint32_t number = map_get(&finder->number_by_name, name_key(function->name));
        const bool may_be_linked = number != NO_INDEX && function->size &&
                                   finder->sizes.items[number] == function->size && !finder->facts[i].is_other_code;
        numbers[i] = may_be_linked ? number : NO_INDEX;
    }
    const struct buckets definitions =
        buckets_make(arena, finder->sizes.len, numbers, sizeof *numbers, program->function_count);
    for (uint32_t i = 0; i < finder->sizes.len; i++)
        if (bucket(&definitions, i).len)
            name_callee(arena, finder, bucket(&definitions, i));
}

const struct link_callees *find_callees(const struct runtime *runtime, const struct callee_search *search)
{
    struct arena *arena = runtime->arena;
    const struct program *program = search->program;
    struct link_callees *callees = ARENA_NEW(arena, struct link_callees);
    *callees = (struct link_callees){.by_name = str_map_in(arena),
                                     .by_guid = map_in(arena),
                                     .by_object = ARENA_ARRAY(arena, struct object_callees, program->object_count),
                                     .have_small_addresses = search->plain.have_small_addresses};
    struct callee_finder finder = {search, callees, ARENA_ARRAY(arena, struct callee_facts, program->function_count),
                                   map_in(arena)};
    number_names(arena, &finder);
    for_each_object(arena, runtime->diag, runtime->jobs, program->objects, program->object_count, search_object,
                    &finder);
    for (size_t i = 0; i < program->object_count; i++) {
        struct object_callees *own = &callees->by_object[i];
        own->by_place = map_in(arena);
        own->aliases = (struct place_aliases){VEC_COPY(arena, own->aliases), own->aliases.len, own->aliases.len};
    }
    for (uint32_t i = 0; i < program->function_count; i++)
        if (finder.facts[i].leaf)
            map_set(&object_callees_of(&finder, i)->by_place,
                    pair_key(search->requests[i].section, (uint32_t)search->requests[i].offset),
                    add_callee(arena, callees, (struct callee){NULL, finder.facts[i].leaf, i}));
    name_callees(arena, &finder);
    return callees;
}

struct known_callees callees_of_object(const struct link_callees *callees, size_t object, uint64_t seed)
{
    const struct object_callees *own = &callees->by_object[object];
    const struct index_vec *targets = own->targets.len && seed % 2 ? &own->targets : &callees->targets;
    return (struct known_callees){callees->items.items,
                                  &callees->by_name,
                                  &own->by_place,
                                  {targets->items, targets->len},
                                  callees->have_small_addresses};
}
