/*
 * Follows the value. A forward data-flow analysis of one function and its fragments says which table's address, entry
 * or label each register and each spill slot may hold. A table is a jump table if a label from it reaches an indirect
 * jump, and it escapes if anything from it is used in any other way.
 *
 *     lea  table(%rip), %rdx        %rdx: the table's start
 *     movslq (%rdx,%rdi,4), %rax    %rax: an offset from it
 *     add  %rdx, %rax               %rax: one of its labels
 *     jmp  *%rax                    a dispatch
 *
 * Each indirect jump is marked with what it may go to.
 */
#include "rewrite/code/values.h"

/* A place where a value is kept is a register, or one of the first stack slots that get a fact. */
enum { MAX_SLOTS = 16, LOCATIONS = MAX_REGISTERS + MAX_SLOTS };

struct register_state {
    uint32_t at[LOCATIONS];
    uint64_t fresh; /* the locations that may have been written since the last call or dispatch */
    bool is_queued;
};

struct slot {
    uint8_t base; /* NO_REGISTER for the canonical frame address */
    int64_t offset;
    uint32_t stored; /* all that it ever held */
    bool is_reloaded;
};

struct traced_function {
    struct register_state **states; /* by instruction; NULL until the function is reached */
    uint32_t root;                  /* the function whose trace reached it */
    bool has_read_cfi;
    struct cfi *cfi; /* or NULL */
};

struct trace_position {
    uint32_t function;
    uint32_t instruction;
};

struct tracer {
    struct survey *survey;
    const struct machine *machine;
    struct label_tables *tables;
    struct values values;
    struct traced_function *functions;
    struct register_state *
        *at_tables; /* all jumps through one table meet here, so that each need not visit every label */
    /* These are of the trace at hand. */
    uint32_t root;
    struct index_vec reached;
    VEC(struct trace_position) queue;
    struct slot slots[MAX_SLOTS];
    size_t slot_count;
    bool has_frame_pointer;
    struct register_state *at_other_jumps; /* the indirect ones that are no dispatch; or NULL */
    /* These are of the instruction at hand. */
    uint32_t index;
    struct code_function *function;
    struct code_instruction *instruction;
    struct register_state state;
};

static uint64_t bit(size_t location)
{
    return UINT64_C(1) << location;
}

/* NULL if the function has no unwind table that can be read. */
static const struct cfi *cfi_of(struct tracer *tracer, uint32_t index)
{
    struct traced_function *traced = &tracer->functions[index];
    if (!traced->has_read_cfi) {
        struct cfi *cfi = ARENA_NEW(tracer->survey->arena, struct cfi);
        traced->cfi = read_function_cfi(cfi, tracer->survey, &tracer->survey->functions.items[index]) ? cfi : NULL;
        traced->has_read_cfi = true;
    }
    return traced->cfi;
}

/* NO_INDEX if the operand is no stack slot, or is one that has held no fact. */
static uint32_t find_slot(struct tracer *tracer, const struct operand *operand, bool may_add)
{
    const struct machine *machine = tracer->machine;
    if ((!tracer->slot_count && !may_add) || operand->index != NO_REGISTER ||
        (operand->base != machine->stack_register && operand->base != machine->frame_register))
        return NO_INDEX;
    const struct cfi *cfi = cfi_of(tracer, tracer->index);
    const struct cfi_row *row = cfi ? cfi_row_at(cfi, tracer->instruction->offset) : NULL;
    const bool has_rule = row && !row->cfa_expression;
    struct slot slot = {.base = operand->base, .offset = operand->number};
    if (has_rule && row->cfa_register == operand->base)
        slot = (struct slot){.base = NO_REGISTER, .offset = (int64_t)((uint64_t)operand->number - row->cfa_offset)};
    else if (operand->base == machine->frame_register && (has_rule || !tracer->has_frame_pointer))
        return NO_INDEX;
    for (uint32_t i = 0; i < tracer->slot_count; i++)
        if (tracer->slots[i].base == slot.base && tracer->slots[i].offset == slot.offset)
            return i;
    if (!may_add || tracer->slot_count == MAX_SLOTS)
        return NO_INDEX;
    tracer->slots[tracer->slot_count] = slot;
    return (uint32_t)tracer->slot_count++;
}

/* 0 unless the place is that of a table. */
static uint32_t place_value(struct tracer *tracer, struct place place, enum fact_kind kind, bool may_be_biased)
{
    const uint32_t holder = table_at(tracer->tables, place);
    const struct label_table *table = holder == NO_INDEX ? NULL : &tracer->tables->items[holder];
    const uint32_t later = may_be_biased ? table_after(tracer->tables, tracer->survey, tracer->index, place) : NO_INDEX;
    /* An address in the middle of an entry is that of some array, less a bias. */
    const bool is_meant = table && (table->is_variable || table->start == place.offset);
    return value_join(&tracer->values, is_meant ? value_of_fact(&tracer->values, holder, kind) : 0,
                      later == NO_INDEX ? 0 : value_of_fact(&tracer->values, later, kind));
}

/* What the operand's constant or displacement says; 0 unless a relocation makes it the address of a table. */
static uint32_t field_value(struct tracer *tracer, const struct operand *operand, bool may_be_biased)
{
    const struct survey *survey = tracer->survey;
    const struct edit_relocation *relocation =
        tracer->tables->len && operand->field_size
            ? relocation_at(survey, tracer->function, tracer->instruction, operand->field_at)
            : NULL;
    if (!relocation)
        return 0;
    const struct relocation_type type = tracer->machine->relocation_type(relocation->type);
    if (type.kind != RELOCATION_ABSOLUTE && type.kind != RELOCATION_RELATIVE)
        return 0;
    return place_value(tracer, place_named_in(survey, tracer->instruction, relocation),
                       type.from_got ? FACT_FROM_GOT : FACT_START, may_be_biased);
}

static uint64_t instruction_key(const struct tracer *tracer)
{
    return pair_key(tracer->index, (uint32_t)(tracer->instruction - tracer->function->instructions));
}

static uint32_t address_of(struct tracer *tracer, const struct operand *operand, bool is_taken)
{
    const bool has_base = operand->base != NO_REGISTER;
    const bool has_index = operand->index != NO_REGISTER;
    const uint32_t known = map_get(&tracer->tables->address_by_instruction, instruction_key(tracer));
    if (known != NO_INDEX) {
        const struct known_address *address = &tracer->tables->addresses.items[known];
        const uint32_t value = place_value(tracer, address->place, address->is_indexed ? FACT_WITHIN : FACT_START,
                                           address->is_indexed || is_taken);
        if (has_index && operand->scale > 1)
            value_escapes(&tracer->values, tracer->state.at[operand->index], false);
        return value ? value : VALUE_FOREIGN;
    }
    const uint32_t field = field_value(tracer, operand, is_taken || has_base || has_index);
    if (!has_base && !has_index)
        return field ? field : VALUE_FOREIGN;
    uint32_t address = has_base ? tracer->state.at[operand->base] : 0;
    if (has_index) {
        uint32_t index = tracer->state.at[operand->index];
        if (operand->scale > 1) {
            value_escapes(&tracer->values, index, false);
            index = VALUE_COMPUTED;
        }
        address = has_base ? value_sum(&tracer->values, address, index) : index;
    }
    return field || operand->number ? value_sum(&tracer->values, address, field ? field : VALUE_FOREIGN) : address;
}

static uint32_t read_operand(struct tracer *tracer, const struct operand *operand)
{
    if (operand->kind == OPERAND_REGISTER)
        return tracer->state.at[operand->base];
    if (operand->kind != OPERAND_MEMORY) {
        const uint32_t field = field_value(tracer, operand, true);
        return field ? field : VALUE_FOREIGN;
    }
    const uint32_t slot = find_slot(tracer, operand, false);
    if (slot == NO_INDEX)
        return value_load(&tracer->values, address_of(tracer, operand, false), operand->size);
    tracer->slots[slot].is_reloaded |= has_facts(tracer->state.at[MAX_REGISTERS + slot]);
    return tracer->state.at[MAX_REGISTERS + slot];
}

static void write_operand(struct tracer *tracer, const struct operand *operand, uint32_t value)
{
    uint32_t location = operand->kind == OPERAND_REGISTER ? operand->base : NO_INDEX;
    const uint32_t slot = operand->kind == OPERAND_MEMORY ? find_slot(tracer, operand, has_facts(value)) : NO_INDEX;
    if (slot != NO_INDEX) {
        tracer->slots[slot].stored = value_join(&tracer->values, tracer->slots[slot].stored, value);
        location = MAX_REGISTERS + slot;
    } else if (operand->kind == OPERAND_MEMORY) {
        value_escapes(&tracer->values, address_of(tracer, operand, false), false);
    }
    if (location == NO_INDEX) {
        value_escapes(&tracer->values, value, false);
        return;
    }
    tracer->state.at[location] = value;
    tracer->state.fresh |= bit(location);
}

/* Compilers hand on no switch's table, but may well leave its address lying in such a register. */
static void hand_on(struct tracer *tracer, uint64_t registers)
{
    const bool is_compiled = tracer->function->is_compiled;
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        if (has_facts(tracer->state.at[i]) && (tracer->state.fresh & bit(i)) && (!is_compiled || (registers & bit(i))))
            value_escapes(&tracer->values, tracer->state.at[i], is_compiled);
}

/* For an operation that is not followed. */
static uint32_t use_up_inputs(struct tracer *tracer, const struct operation *operation)
{
    uint32_t used = 0;
    for (uint32_t rest = operation->reads; rest; rest &= rest - 1) {
        value_escapes(&tracer->values, tracer->state.at[__builtin_ctz(rest)], false);
        used |= tracer->state.at[__builtin_ctz(rest)];
    }
    for (size_t i = 0; i < COUNT_OF(operation->inputs); i++)
        if (operation->inputs[i].kind >= OPERAND_CONSTANT)
            value_escapes(&tracer->values, read_operand(tracer, &operation->inputs[i]), false);
    const bool may_compute = operation->kind == OPERATION_SUBTRACT || !tracer->function->is_compiled;
    return may_compute || (used & VALUE_COMPUTED) ? VALUE_COMPUTED : VALUE_FOREIGN;
}

/* What it leaves in its result; or, of a branch, where it goes. */
static uint32_t evaluate(struct tracer *tracer, const struct operation *operation)
{
    const struct operand *inputs = operation->inputs;
    switch (operation->kind) {
    case OPERATION_MOVE:
        tracer->has_frame_pointer |= inputs->kind == OPERAND_REGISTER &&
                                     inputs->base == tracer->machine->stack_register &&
                                     operation->writes == bit(tracer->machine->frame_register);
        return inputs->kind && inputs->size < sizeof(uint32_t) ? use_up_inputs(tracer, operation)
                                                               : read_operand(tracer, inputs);
    case OPERATION_BRANCH:
        return read_operand(tracer, inputs);
    case OPERATION_SELECT:
    case OPERATION_ADD: {
        const uint32_t first = read_operand(tracer, &inputs[0]);
        const uint32_t second = read_operand(tracer, &inputs[1]);
        return (operation->kind == OPERATION_ADD ? value_sum : value_join)(&tracer->values, first, second);
    }
    case OPERATION_ADDRESS: {
        const uint32_t slot = find_slot(tracer, inputs, false);
        if (slot != NO_INDEX)
            value_escapes(&tracer->values, tracer->state.at[MAX_REGISTERS + slot], tracer->function->is_compiled);
        return address_of(tracer, inputs, true);
    }
    case OPERATION_PUSH:
        /* Any dead register serves to align the stack. */
        if (inputs->kind != OPERAND_REGISTER || (tracer->state.fresh & bit(inputs->base)))
            value_escapes(&tracer->values, read_operand(tracer, inputs), tracer->function->is_compiled);
        return VALUE_FOREIGN;
    default:
        return use_up_inputs(tracer, operation);
    }
}

/* Returns whether `*into` has grown. */
static bool merge(struct tracer *tracer, struct register_state **into, const struct register_state *state)
{
    if (!*into) {
        *into = arena_alloc_raw(tracer->survey->arena, 1, sizeof **into);
        **into = *state;
        (*into)->is_queued = false;
        return true;
    }
    struct register_state *old = *into;
    bool has_grown = false;
    for (size_t i = 0; i < LOCATIONS; i++) {
        const bool is_fresh = has_facts(state->at[i]) && (state->fresh & bit(i));
        if (old->at[i] == state->at[i] && !is_fresh)
            continue;
        const uint32_t joined = value_join(&tracer->values, old->at[i], state->at[i]);
        const uint64_t fresh = (has_facts(old->at[i]) ? old->fresh : old->fresh & ~bit(i)) | (is_fresh ? bit(i) : 0);
        has_grown |= joined != old->at[i] || (fresh & ~old->fresh);
        old->at[i] = joined;
        old->fresh = fresh;
    }
    return has_grown;
}

/* A trace goes on into the fragments that no other has reached. */
static bool may_enter(struct tracer *tracer, uint32_t index)
{
    struct traced_function *traced = &tracer->functions[index];
    struct code_function *function = &tracer->survey->functions.items[index];
    if (!traced->states && (index == tracer->root || function->is_fragment)) {
        function->parent = index == tracer->root ? function->parent : tracer->root;
        traced->states = ARENA_ARRAY(tracer->survey->arena, struct register_state *, function->instruction_count);
        traced->root = tracer->root;
        VEC_PUSH(tracer->survey->arena, tracer->reached, index);
    }
    return traced->states && traced->root == tracer->root;
}

static void flow_to(struct tracer *tracer, struct trace_position to, const struct register_state *state)
{
    struct register_state **at = &tracer->functions[to.function].states[to.instruction];
    if (merge(tracer, at, state) && !(*at)->is_queued) {
        (*at)->is_queued = true;
        VEC_PUSH(tracer->survey->arena, tracer->queue, to);
    }
}

/* False if the place is none of this trace's. */
static bool flow_to_place(struct tracer *tracer, struct function_place place, const struct register_state *state)
{
    if (place.function == NO_INDEX || !may_enter(tracer, place.function))
        return false;
    const struct code_function *function = &tracer->survey->functions.items[place.function];
    const struct code_instruction *instruction = instruction_at(function, place.offset);
    if (instruction)
        flow_to(tracer, (struct trace_position){place.function, (uint32_t)(instruction - function->instructions)},
                state);
    return true;
}

static void dispatch(struct tracer *tracer, uint32_t index, bool is_only_one)
{
    struct label_tables *tables = tracer->tables;
    struct label_table *table = &tables->items[index];
    note_dispatch(tables, index, tracer->root);
    const bool has_grown = is_only_one && tracer->function->is_compiled &&
                           extend_to_bound(tables, index, tracer->survey, tracer->function, tracer->instruction);
    if (!merge(tracer, &tracer->at_tables[index], &tracer->state) && !has_grown)
        return;
    for (const struct label_table *part = table; part == table || (part < VEC_END(*tables) && part->whole == index);
         part++) {
        for (uint32_t i = 0; i < part->count; i++) {
            const struct place place =
                table_entry_place(tracer->survey, tables, part, table_entry(tracer->survey, part, i));
            const struct function_place target = decoded_place_at(tracer->survey, place);
            if (!flow_to_place(tracer, target, tracer->at_tables[index]) && target.function != NO_INDEX)
                table->escapes |=
                    target.offset && target.offset < tracer->survey->functions.items[target.function].size;
        }
    }
}

static void jump_by_switch(struct tracer *tracer, const struct packed_switch *found)
{
    tracer->instruction->is_dispatch = true;
    tracer->state.fresh = 0;
    for (size_t i = 0; i < found->targets.len; i++)
        if (!i || found->targets.items[i] != found->targets.items[i - 1])
            flow_to_place(tracer, (struct function_place){tracer->index, found->targets.items[i]}, &tracer->state);
}

static void jump_indirectly(struct tracer *tracer, const struct operation *operation, uint32_t target)
{
    const uint32_t packed = map_get(&tracer->tables->switch_by_jump, instruction_key(tracer));
    if (packed != NO_INDEX) {
        jump_by_switch(tracer, &tracer->survey->switches.items[packed]);
        return;
    }
    uint32_t tables[MAX_FACTS];
    const size_t count = value_tables(&tracer->values, target, tables);
    /* The last visit has the whole state, so its verdict stands. */
    tracer->instruction->is_dispatch = count > 0;
    tracer->instruction->may_leave = !count || (target & VALUE_BITS);
    tracer->instruction->is_computed = (target & VALUE_COMPUTED) != 0;
    if (operation->inputs->kind == OPERAND_REGISTER)
        tracer->state.at[operation->inputs->base] = VALUE_FOREIGN;
    if (!count)
        hand_on(tracer, tracer->machine->argument_registers);
    tracer->state.fresh = 0;
    if (!count)
        merge(tracer, &tracer->at_other_jumps, &tracer->state);
    for (size_t i = 0; i < count; i++)
        dispatch(tracer, tables[i], count == 1);
}

/*
 * gcc keeps values in any register that it sees a local callee leave alone. What follows a call that never returns is
 * some other block, where the same registers hold other things.
 */
static void call(struct tracer *tracer, uint32_t target)
{
    const struct machine *machine = tracer->machine;
    value_escapes(&tracer->values, target, false);
    hand_on(tracer, machine->argument_registers);
    const bool is_local = is_direct(&tracer->instruction->decoded) &&
                          direct_target(tracer->survey, tracer->function, tracer->instruction).section;
    for (size_t i = 0; i < LOCATIONS; i++) {
        uint32_t *value = &tracer->state.at[i];
        if (i < MAX_REGISTERS && !(machine->saved_registers & bit(i)))
            *value = is_local && has_facts(*value) ? value_in_doubt(&tracer->values, *value, false) | VALUE_FOREIGN
                                                   : VALUE_FOREIGN;
        else if (has_facts(*value) && tracer->function->is_compiled)
            *value = value_in_doubt(&tracer->values, *value, true);
    }
    tracer->state.fresh = 0;
    const uint32_t pad = landing_pad_of(tracer->function, tracer->instruction);
    if (pad)
        flow_to_place(tracer, (struct function_place){tracer->index, pad}, &tracer->state);
}

/* Returns what `evaluate` does. */
static uint32_t compute(struct tracer *tracer, const struct operation *operation)
{
    const uint32_t value = evaluate(tracer, operation);
    const struct operand *memory = operation->result.kind == OPERAND_MEMORY ? &operation->result : operation->inputs;
    struct operation second;
    uint32_t other = VALUE_FOREIGN;
    if (operation->is_pair) {
        second = second_of_pair(operation);
        other = second.inputs->kind ? evaluate(tracer, &second) : VALUE_FOREIGN;
    }
    /* An address that is stepped as it is used is followed no further. */
    if (operation->kind != OPERATION_ADDRESS && memory->kind == OPERAND_MEMORY && memory->base != NO_REGISTER &&
        ((operation->reads & operation->writes) >> memory->base & 1) && tracer->machine->read_lookup)
        value_escapes(&tracer->values, tracer->state.at[memory->base], false);
    for (uint32_t rest = operation->writes; rest; rest &= rest - 1)
        tracer->state.at[__builtin_ctz(rest)] = VALUE_FOREIGN;
    if (operation->result.kind)
        write_operand(tracer, &operation->result, value);
    if (operation->is_pair && second.result.kind)
        write_operand(tracer, &second.result, other);
    return value;
}

/* Returns whether control goes on to the next instruction. */
static bool execute(struct tracer *tracer)
{
    const struct code_instruction *instruction = tracer->instruction;
    const struct instruction *decoded = &instruction->decoded;
    uint32_t value = VALUE_FOREIGN;
    struct operation operation;
    const bool is_described = !is_direct(decoded);
    if (is_described) {
        describe_instruction(tracer->survey, tracer->function, instruction, &operation);
        value = compute(tracer, &operation);
    }
    if (decoded->flow == FLOW_CALL) {
        call(tracer, value);
        return !calls_known_dead_end(tracer->survey, tracer->function, instruction);
    }
    if (decoded->flow == FLOW_RETURN) {
        hand_on(tracer, tracer->machine->result_registers);
    } else if (decoded->use == USE_JUMP) {
        const struct place target = direct_target(tracer->survey, tracer->function, instruction);
        if (!flow_to_place(tracer, decoded_place_at(tracer->survey, target), &tracer->state))
            hand_on(tracer, tracer->machine->argument_registers);
    } else if (decoded->flow == FLOW_JUMP && is_described) {
        jump_indirectly(tracer, &operation, value);
    }
    return falls_through(decoded);
}

static void run_block(struct tracer *tracer, struct trace_position at)
{
    struct register_state **states = tracer->functions[at.function].states;
    states[at.instruction]->is_queued = false;
    tracer->state = *states[at.instruction];
    tracer->index = at.function;
    tracer->function = &tracer->survey->functions.items[at.function];
    do {
        tracer->instruction = &tracer->function->instructions[at.instruction];
        tracer->instruction->is_traced = true;
        if (!execute(tracer) || ++at.instruction == tracer->function->instruction_count)
            return;
    } while (!states[at.instruction] && !tracer->instruction[1].is_leader);
    flow_to(tracer, at, &tracer->state);
}

/* Code that no known edge leads to is likely to be where the other jumps go. */
static void run_from(struct tracer *tracer, struct trace_position start)
{
    struct register_state unknown = {0};
    for (size_t i = 0; i < LOCATIONS; i++)
        unknown.at[i] = VALUE_FOREIGN;
    flow_to(tracer, start, &unknown);
    if (tracer->at_other_jumps)
        flow_to(tracer, start, tracer->at_other_jumps);
    for (size_t i = 0; i < tracer->queue.len; i++)
        run_block(tracer, tracer->queue.items[i]);
    tracer->queue.len = 0;
}

static void trace_function(struct tracer *tracer, uint32_t root)
{
    tracer->root = root;
    tracer->reached.len = tracer->slot_count = 0;
    tracer->has_frame_pointer = false;
    tracer->at_other_jumps = NULL;
    may_enter(tracer, root);
    for (size_t k = 0; k < tracer->reached.len; k++) {
        const struct code_function *function = &tracer->survey->functions.items[tracer->reached.items[k]];
        for (uint32_t i = 0; i < function->instruction_count; i++)
            if (!function->instructions[i].is_traced && (i == 0 || !is_padding(&function->instructions[i])))
                run_from(tracer, (struct trace_position){tracer->reached.items[k], i});
    }
    /* What is stored on the stack and never read back is for someone else. */
    for (size_t i = 0; i < tracer->slot_count; i++)
        if (!tracer->slots[i].is_reloaded)
            value_escapes(&tracer->values, tracer->slots[i].stored, tracer->survey->functions.items[root].is_compiled);
}

static bool needs_tracing(const struct code_function *function)
{
    return function->names_table || function->jumps_indirectly;
}

void trace_tables(struct survey *survey, struct label_tables *tables)
{
    struct tracer tracer = {.survey = survey,
                            .machine = survey->machine,
                            .tables = tables,
                            .values = values_for(survey->arena, tables),
                            .functions = ARENA_ARRAY(survey->arena, struct traced_function, survey->functions.len),
                            .at_tables = ARENA_ARRAY(survey->arena, struct register_state *, tables->len)};
    /* Fragments come last, since most are reached from their functions. */
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < survey->functions.len; i++) {
            const uint32_t root = round ? i : family_of(survey, i);
            const struct code_function *function = &survey->functions.items[root];
            if (!tracer.functions[root].states && function->is_fragment == round &&
                survey->sections.items[function->section].is_decoded && needs_tracing(&survey->functions.items[i]))
                trace_function(&tracer, root);
        }
    }
}
