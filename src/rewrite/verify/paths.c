/*
 * Finds the table of each packed lookup. The rewriter proves that every path gives it the same one, so here one path
 * will do: the code is run on what is known, and each instruction only once. The surest edges are taken first.
 */
#include "arch/sketch.h"
#include "rewrite/verify/lookups.h"

enum { MAX_SPILLS = 32 };

enum edge_doubt { EDGE_SURE, EDGE_AFTER_CALL, EDGE_BEYOND_BOUND, EDGE_DOUBTS };

struct path_value {
    struct section_place place; /* an address; or, if `lookup` is set, where that lies */
    uint32_t bound;
    uint32_t lookup; /* plus 1: the one that left it */
};

struct spill {
    int64_t offset;
    uint32_t base;
    struct path_value value;
};

struct path {
    uint64_t offset; /* in the unit */
    struct path_value registers[MAX_REGISTERS];
    struct spill spills[MAX_SPILLS];
    size_t spill_count;
    uint32_t compared; /* a register, plus 1 */
    uint64_t limit;
};

struct path_search {
    struct comparison *c;
    struct seen_lookups *seen;
    const struct unit *unit;
    bool *is_visited; /* by offset */
    VEC(struct path) pending[EDGE_DOUBTS];
    struct path at_jump; /* the last indirect one that goes by no packed table */
    VEC(struct path) by_padding;
    struct map padding_by_place;
};

static void add_path(struct path_search *search, const struct path *from, struct section_place to,
                     enum edge_doubt doubt)
{
    const struct unit *unit = search->unit;
    if (!place_within(to, unit->old_start, unit->old_size) || search->is_visited[to.offset - unit->old_start.offset])
        return;
    VEC_PUSH(search->c->arena, search->pending[doubt], *from);
    VEC_END(search->pending[doubt])[-1].offset = to.offset - unit->old_start.offset;
}

static struct path_value value_of(const struct path *path, const struct operand *operand)
{
    if (operand->kind == OPERAND_REGISTER)
        return path->registers[operand->base];
    for (size_t i = 0; operand->kind == OPERAND_MEMORY && operand->index == NO_REGISTER && i < path->spill_count; i++)
        if (path->spills[i].base == operand->base && path->spills[i].offset == operand->number)
            return path->spills[i].value;
    return (struct path_value){0};
}

static void assign(const struct check_target *target, struct path *path, const struct operand *operand,
                   struct path_value value)
{
    if (operand->kind == OPERAND_REGISTER)
        path->registers[operand->base] = value;
    if (operand->kind != OPERAND_MEMORY || operand->index != NO_REGISTER ||
        (operand->base != target->stack_column && operand->base != target->frame_column))
        return;
    for (size_t i = path->spill_count; i-- > 0;)
        if (path->spills[i].base == operand->base && path->spills[i].offset == operand->number)
            path->spills[i] = path->spills[--path->spill_count];
    if ((value.place.section || value.bound) && path->spill_count < MAX_SPILLS)
        path->spills[path->spill_count++] = (struct spill){operand->number, operand->base, value};
}

static struct path_value result_of(const struct side *side, const struct path *path, const struct located *at,
                                   const struct operation *operation)
{
    const struct operand *inputs = operation->inputs;
    const bool is_load = inputs->kind == OPERAND_MEMORY && operation->kind != OPERATION_ADDRESS;
    if (at->relocations.len) {
        const struct section_place place = place_named(side, at->relocations.items);
        const bool names_constant = at->relocations.items->kind <= RELOCATION_RELATIVE && !is_load &&
                                    !at->instruction.takes_page && !elf_is_code(&side->view, place.section) &&
                                    !(side->view.sections[place.section].sh_flags & (SHF_MERGE | SHF_WRITE));
        return (struct path_value){names_constant ? place : (struct section_place){0}};
    }
    if (operation->kind == OPERATION_ADDRESS && inputs->base != NO_REGISTER && inputs->index == NO_REGISTER)
        return (struct path_value){place_plus(path->registers[inputs->base].place, (uint64_t)inputs->number)};
    if (operation->kind == OPERATION_MASK && inputs[1].kind == OPERAND_CONSTANT &&
        (uint64_t)inputs[1].number < NO_INDEX)
        return (struct path_value){.bound = (uint32_t)inputs[1].number + 1};
    const bool copies = operation->kind == OPERATION_SELECT || (operation->kind == OPERATION_MOVE && inputs->size >= 4);
    return copies ? value_of(path, inputs) : (struct path_value){0};
}

static void run_operation(struct path_search *search, struct path *path, const struct located *at,
                          const struct operation *operation)
{
    const struct side *side = &search->c->old;
    for (uint32_t i = 0; i < MAX_REGISTERS && operation->kind != OPERATION_MOVE; i++)
        if ((operation->reads >> i & 1) && path->registers[i].lookup && !path->registers[i].place.section)
            search->seen->items[path->registers[i].lookup - 1].is_overheard = true;
    const struct path_value first = result_of(side, path, at, operation);
    const struct operation second = operation->is_pair ? second_of_pair(operation) : (struct operation){0};
    const struct path_value other = value_of(path, second.inputs);
    for (uint32_t rest = operation->writes; rest; rest &= rest - 1)
        path->registers[__builtin_ctz(rest)] = (struct path_value){0};
    assign(side->target, path, &operation->result, first);
    assign(side->target, path, &second.result, other);
    if (operation->kind == OPERATION_COMPARE) {
        const bool has_limit =
            operation->inputs[0].kind == OPERAND_REGISTER && operation->inputs[1].kind == OPERAND_CONSTANT;
        path->compared = has_limit ? operation->inputs[0].base + 1U : 0;
        path->limit = (uint64_t)operation->inputs[1].number;
    }
}

static void run_lookup(struct path_search *search, struct path *path, struct section_place place,
                       const struct lookup_match *match)
{
    struct seen_lookups *seen = search->seen;
    const struct seen_lookup found = {path->registers[match->table].place, path->registers[match->index].bound};
    map_set(&seen->by_place, place_key(place), (uint32_t)seen->len);
    map_set(&seen->starts, place_key(found.table), 0);
    VEC_PUSH(search->c->arena, *seen, found);
    for (uint32_t rest = match->written; rest; rest &= rest - 1)
        path->registers[__builtin_ctz(rest)] = (struct path_value){.lookup = (uint32_t)seen->len};
    path->registers[match->result].place = place;
}

static void jump_by_table(struct path_search *search, const struct path *path, struct path_value value)
{
    const struct comparison *c = search->c;
    const struct seen_lookup found = search->seen->items[value.lookup - 1];
    struct lookup_match match;
    c->old.target->match_lookup(&match, &c->old, value.place, search->unit->old_start.offset + search->unit->old_size);
    struct section_place last = {0};
    for (uint64_t i = 0; found.table.section && search->c->trail_steps_left; i++, search->c->trail_steps_left--) {
        const struct section_place entry = place_plus(found.table, i * match.entry_size);
        const struct section_place target = packed_target(c, search->unit, value.place, &match, entry);
        const uint32_t edge = i ? map_get(&search->seen->edges, place_key(entry)) : NO_INDEX;
        if (!target.section || edge == 1 || (edge == 0 && i >= found.bound))
            break;
        const bool is_beyond = found.bound && i >= found.bound;
        /* The zeros that align the next table would lead to whatever follows the jump. */
        if (is_beyond &&
            !load_uint(bytes_at(&c->old, entry, match.entry_size).data, match.entry_size, LITTLE_ENDIAN_ORDER)) {
            if (map_intern(&search->padding_by_place, place_key(target), (uint32_t)search->by_padding.len) ==
                search->by_padding.len)
                VEC_PUSH(c->arena, search->by_padding, *path);
        } else if (!same_place(target, last)) {
            add_path(search, path, target, is_beyond ? EDGE_BEYOND_BOUND : EDGE_SURE);
        }
        last = target;
    }
}

static void note_test(const struct side *side, struct path *path, uint16_t condition)
{
    const uint64_t count = path->compared ? side->machine->values_passing(condition, path->limit) : 0;
    if (count && count < NO_INDEX)
        path->registers[path->compared - 1].bound = (uint32_t)count;
}

/* One from LLVM's outliner is a piece of its caller. */
static void run_outlined(struct path_search *search, struct path *path, const struct unit *callee)
{
    const struct side *side = &search->c->old;
    struct relocation_span relocations = side_relocations_in(side, callee->old_start, callee->old_size);
    const uint64_t end = callee->old_start.offset + callee->old_size;
    struct located at;
    for (struct section_place place = callee->old_start; place.offset < end && search->c->trail_steps_left &&
                                                         check_take_instruction(side, &place, end, &relocations, &at);
         search->c->trail_steps_left--) {
        struct operation operation;
        side->machine->describe(bytes_at(side, at.place, at.instruction.length), &operation);
        run_operation(search, path, &at, &operation);
    }
}

static void run_call(struct path_search *search, struct path *path, const struct located *at)
{
    struct comparison *c = search->c;
    const struct unit *callee = at->instruction.use ? check_unit_at(c, check_relative_field(&c->old, at).place) : NULL;
    if (callee && strstr(c->old.symbols[callee->symbol].elf.name, "OUTLINED_FUNCTION"))
        run_outlined(search, path, callee);
    for (uint32_t i = 0; i < MAX_REGISTERS; i++)
        if (!(c->old.target->saved_registers >> i & 1) && (path->registers[i].lookup || path->registers[i].bound))
            path->registers[i] = (struct path_value){0};
    path->compared = 0;
    const struct frame_state frame = frame_at(&c->old_frames, at->place);
    if (frame.site && frame.site->actions)
        add_path(search, path, frame.site->pad, EDGE_SURE);
    if (!at->relocations.len || !never_returns(str_of(c->old.symbols[at->relocations.items->symbol].elf.name)))
        add_path(search, path, place_plus(at->place, at->instruction.length), EDGE_AFTER_CALL);
}

/* Returns whether the path goes on to the next instruction. */
static bool run_branch(struct path_search *search, struct path *path, const struct located *at,
                       const struct operation *operation)
{
    const struct side *side = &search->c->old;
    const struct instruction *instruction = &at->instruction;
    if (instruction->flow == FLOW_CALL) {
        run_call(search, path, at);
    } else if (instruction->use == USE_JUMP) {
        struct path taken = *path;
        if (instruction->flow == FLOW_CONDITIONAL) {
            note_test(side, &taken, side->machine->invert(instruction->condition));
            note_test(side, path, instruction->condition);
        }
        add_path(search, &taken, check_relative_field(side, at).place, EDGE_SURE);
    } else if (instruction->flow == FLOW_JUMP) {
        const struct path_value value = value_of(path, operation->inputs);
        if (value.lookup && value.place.section)
            jump_by_table(search, path, value);
        else
            search->at_jump = *path;
    }
    return instruction->flow == FLOW_CONDITIONAL;
}

static void run_path(struct path_search *search, struct path *path)
{
    const struct side *side = &search->c->old;
    const struct unit *unit = search->unit;
    const uint64_t end = unit->old_start.offset + unit->old_size;
    struct section_place place = place_plus(unit->old_start, path->offset);
    struct relocation_span relocations = side_relocations_in(side, place, end - place.offset);
    while (place.offset < end && !search->is_visited[place.offset - unit->old_start.offset]) {
        struct lookup_match match;
        struct located at;
        struct operation operation;
        if (side->target->match_lookup(&match, side, place, end)) {
            memset(search->is_visited + (place.offset - unit->old_start.offset), true, match.length);
            run_lookup(search, path, place, &match);
            place.offset += match.length;
            continue;
        }
        search->is_visited[place.offset - unit->old_start.offset] = true;
        if (!check_take_instruction(side, &place, end, &relocations, &at))
            return;
        side->machine->describe(bytes_at(side, at.place, at.instruction.length), &operation);
        run_operation(search, path, &at, &operation);
        if (at.instruction.flow != FLOW_NEXT && !run_branch(search, path, &at, &operation))
            return;
    }
}

static void run_pending(struct path_search *search)
{
    for (size_t doubt = 0; doubt < EDGE_DOUBTS;) {
        if (!search->pending[doubt].len) {
            doubt++;
            continue;
        }
        struct path path = search->pending[doubt].items[--search->pending[doubt].len];
        run_path(search, &path);
        doubt = 0;
    }
}

static bool has_lookup(const struct side *side, const struct unit *unit)
{
    struct lookup_match match;
    for (uint64_t offset = 0; offset < unit->old_size; offset += side->target->least_alignment)
        if (side->target->match_lookup(&match, side, place_plus(unit->old_start, offset),
                                       unit->old_start.offset + unit->old_size))
            return true;
    return false;
}

/* What no known edge leads to is taken to be where the other indirect jumps go. */
static void search_unit(struct path_search *search, const struct unit *unit)
{
    search->unit = unit;
    search->is_visited = ARENA_ARRAY(search->c->arena, bool, unit->old_size);
    search->at_jump = (struct path){0};
    for (uint64_t offset = 0; offset < unit->old_size; offset += search->c->old.target->least_alignment) {
        const struct section_place place = place_plus(unit->old_start, offset);
        if (search->is_visited[offset] ||
            check_skip_padding(&search->c->old, place, place.offset + search->c->old.target->least_alignment, true)
                    .offset != place.offset)
            continue;
        for (size_t i = 0; i < MAX_REGISTERS; i++)
            search->at_jump.registers[i].lookup = 0;
        const uint32_t padded = map_get(&search->padding_by_place, place_key(place));
        add_path(search, padded < search->by_padding.len ? &search->by_padding.items[padded] : &search->at_jump, place,
                 EDGE_SURE);
        run_pending(search);
    }
}

static void find_edges(const struct side *side, struct map *edges)
{
    for (uint32_t i = 1; i < side->symbol_count; i++)
        if (side->symbols[i].elf.size && !elf_is_code(&side->view, side->symbols[i].elf.section))
            map_set(edges, place_key(place_of_symbol(side, i)), 1);
    for (uint32_t i = 1; i < side->section_count; i++) {
        const struct relocation_span all = side->sections[i].relocations;
        for (size_t k = 0; (side->view.sections[i].sh_flags & SHF_ALLOC) && k < all.len; k++) {
            const struct section_place named = place_named(side, &all.items[k]);
            if (!(side->view.sections[i].sh_flags & (SHF_EXECINSTR | SHF_WRITE)))
                map_set(edges, place_key((struct section_place){i, all.items[k].offset}), 1);
            if (named.section &&
                !(side->view.sections[named.section].sh_flags & (SHF_EXECINSTR | SHF_WRITE | SHF_MERGE)))
                map_intern(edges, place_key(named), 0);
        }
    }
}

const struct seen_lookups *find_lookups(struct comparison *c)
{
    if (c->lookups)
        return c->lookups;
    c->lookups = ARENA_NEW(c->arena, struct seen_lookups);
    *c->lookups = (struct seen_lookups){.by_place = map_in(c->arena), map_in(c->arena), map_in(c->arena)};
    find_edges(&c->old, &c->lookups->edges);
    struct path_search search = {c, c->lookups, .padding_by_place = map_in(c->arena)};
    for (const struct unit *unit = c->units.items; unit < VEC_END(c->units); unit++)
        if (unit->symbol && has_lookup(&c->old, unit))
            search_unit(&search, unit);
    return c->lookups;
}
