/*
 * Constant propagation. A forward analysis says what each register and spill slot holds on every path: an address in
 * the object's data, a number below some bound, or the label that a lookup has found. That gives each lookup its table,
 * and gives trace.c the addresses that code makes from a section's anchor.
 *
 *     adrp x1, anchor;  add x1, x1, :lo12:anchor     x1: the anchor
 *     add  x2, x1, #128                              x2: the table that lies there
 *     cmp  w0, #12;  b.hi default                    w0: below 13
 *
 * It relies on the compiler in one way: a register that is used after a call as it was before is one that the callee
 * leaves alone. LLVM's outliner heeds no convention, so its functions are looked into.
 */
#include "rewrite/code/packed_tables.h"
#include "rewrite/code/tables.h"

enum held {
    HELD_UNKNOWN,
    HELD_ADDRESS, /* these two have the number of a place */
    HELD_INDEXED,
    HELD_BELOW,
    HELD_LABEL,    /* of the switch with this number */
    HELD_LEFTOVER, /* on some path, what a lookup left; it will be something else in the new code */
    HELD_MIXED,    /* on some paths only, an address among labels */
};

enum { KIND_BITS = 3, MAX_SLOTS = 32, LOCATIONS = MAX_REGISTERS + MAX_SLOTS, MAX_BOUND = 1 << 24 };

struct held_state {
    uint32_t at[LOCATIONS];
    bool is_queued;
};

struct address_finder {
    struct survey *survey;
    struct label_tables *tables;
    struct table_reader reader;
    const bool *holds_labels;       /* by section */
    const struct index_vec *labels; /* by function: the offsets that relocated tables hold */
    VEC(struct place) places;
    struct map place_numbers;
    /* These are of the function at hand. */
    uint32_t index;
    struct code_function *function;
    struct held_state **states;
    struct held_state *at_labels;
    struct index_vec queue;
    struct operand slots[MAX_SLOTS];
    size_t slot_count;
    bool has_lost_labels;
    /* These are of the instruction at hand. */
    const struct code_instruction *instruction;
    struct held_state state;
    uint8_t compared; /* the register that the flags tell of, or NO_REGISTER */
    uint64_t limit;
};

static uint32_t held(enum held kind, uint32_t number)
{
    return number << KIND_BITS | kind;
}

static enum held kind_held(uint32_t value)
{
    return (enum held)(value & ((1U << KIND_BITS) - 1));
}

static bool is_address(uint32_t value)
{
    return kind_held(value) == HELD_ADDRESS || kind_held(value) == HELD_INDEXED;
}

static bool is_from_lookup(uint32_t value)
{
    return kind_held(value) == HELD_LABEL || value == HELD_LEFTOVER;
}

static struct place place_held(const struct address_finder *finder, uint32_t value)
{
    return finder->places.items && is_address(value) ? finder->places.items[value >> KIND_BITS] : (struct place){0};
}

static bool is_among_labels(const struct address_finder *finder, uint32_t value)
{
    return value == HELD_MIXED || finder->holds_labels[place_held(finder, value).section];
}

static uint32_t value_of_place(struct address_finder *finder, struct place place, enum held kind)
{
    enum { MAX_PLACES = 1 << 24 };
    if ((!finder->holds_labels[place.section] && !may_hold_packed_table(finder->survey, place.section)) ||
        place.offset + (UINT64_C(1) << 31) > UINT32_MAX || finder->places.len == MAX_PLACES)
        return HELD_UNKNOWN;
    const uint32_t number = map_intern(&finder->place_numbers, pair_key(place.section, (uint32_t)place.offset),
                                       (uint32_t)finder->places.len);
    if (number == finder->places.len)
        VEC_PUSH(finder->survey->arena, finder->places, place);
    return held(kind, number);
}

static uint32_t join(const struct address_finder *finder, uint32_t a, uint32_t b)
{
    if (a == b || (kind_held(a) == HELD_BELOW && kind_held(b) == HELD_BELOW))
        return a > b ? a : b;
    if (is_from_lookup(a) || is_from_lookup(b))
        return HELD_LEFTOVER;
    return is_among_labels(finder, a) || is_among_labels(finder, b) ? HELD_MIXED : HELD_UNKNOWN;
}

static bool merge(struct address_finder *finder, struct held_state **into, const struct held_state *state)
{
    if (!*into) {
        *into = memcpy(arena_alloc_raw(finder->survey->arena, 1, sizeof **into), state, sizeof *state);
        (*into)->is_queued = false;
        return true;
    }
    bool has_changed = false;
    for (size_t i = 0; i < LOCATIONS; i++) {
        const uint32_t joined = join(finder, (*into)->at[i], state->at[i]);
        has_changed |= joined != (*into)->at[i];
        (*into)->at[i] = joined;
    }
    return has_changed;
}

static void enqueue(struct address_finder *finder, uint32_t index)
{
    if (finder->states[index] && !finder->states[index]->is_queued) {
        finder->states[index]->is_queued = true;
        VEC_PUSH(finder->survey->arena, finder->queue, index);
    }
}

static void flow_to(struct address_finder *finder, uint64_t offset, const struct held_state *state)
{
    const struct code_instruction *target =
        offset < finder->function->size ? instruction_at(finder->function, offset) : NULL;
    const uint32_t index = target ? (uint32_t)(target - finder->function->instructions) : NO_INDEX;
    if (target && merge(finder, &finder->states[index], state))
        enqueue(finder, index);
}

static uint64_t instruction_key(const struct address_finder *finder)
{
    return pair_key(finder->index, (uint32_t)(finder->instruction - finder->function->instructions));
}

static void use_up(struct address_finder *finder, uint32_t value)
{
    if (is_from_lookup(value))
        forbid_reordering(finder->function, SKIP_PACKED_TABLE);
}

static uint32_t address_of(struct address_finder *finder, const struct operand *operand)
{
    const uint32_t base = operand->base == NO_REGISTER ? HELD_UNKNOWN : finder->state.at[operand->base];
    const uint32_t index = operand->index == NO_REGISTER ? HELD_UNKNOWN : finder->state.at[operand->index];
    use_up(finder, base);
    use_up(finder, index);
    finder->has_lost_labels |= base == HELD_MIXED;
    const uint32_t known = is_address(base) || operand->scale > 1 ? base : index;
    struct place place = place_held(finder, known);
    place.offset += (uint64_t)operand->number;
    return value_of_place(finder, place, operand->index == NO_REGISTER ? kind_held(base) : HELD_INDEXED);
}

/* What a relocation of the instruction names; HELD_UNKNOWN if it has none, or names only a page. */
static uint32_t relocated_address(struct address_finder *finder)
{
    const struct edit_relocation *relocation = relocation_in(finder->survey, finder->function, finder->instruction);
    const enum relocation_kind kind =
        relocation ? finder->survey->machine->relocation_type(relocation->type).kind : RELOCATION_NONE;
    if (finder->instruction->decoded.takes_page || (kind != RELOCATION_ABSOLUTE && kind != RELOCATION_RELATIVE) ||
        finder->survey->edit->symbols.items[relocation->symbol].binding != STB_LOCAL)
        return HELD_UNKNOWN;
    return value_of_place(finder, place_named_in(finder->survey, finder->instruction, relocation), HELD_ADDRESS);
}

/* Every visit must agree, since a block may be run through before it is known to have a label within. */
static void note_address(struct address_finder *finder, uint32_t value)
{
    struct label_tables *tables = finder->tables;
    const struct known_address known = {place_held(finder, value), kind_held(value) == HELD_INDEXED};
    const uint32_t earlier = map_get(&tables->address_by_instruction, instruction_key(finder));
    if (earlier != NO_INDEX) {
        const struct place place = tables->addresses.items[earlier].place;
        finder->has_lost_labels |= place.section != known.place.section || place.offset != known.place.offset;
        tables->addresses.items[earlier].is_indexed |= known.is_indexed;
    } else if (finder->holds_labels[known.place.section]) {
        map_set(&tables->address_by_instruction, instruction_key(finder), (uint32_t)tables->addresses.len);
        VEC_PUSH(finder->survey->arena, tables->addresses, known);
    }
}

/* NULL if it is no stack slot, or one that has never held anything of interest. */
static uint32_t *slot_of(struct address_finder *finder, const struct operand *operand, bool may_add)
{
    const struct machine *machine = finder->survey->machine;
    if (operand->index != NO_REGISTER || operand->size != sizeof(uint64_t) ||
        (operand->base != machine->stack_register && operand->base != machine->frame_register))
        return NULL;
    size_t i = 0;
    while (i < finder->slot_count &&
           (finder->slots[i].base != operand->base || finder->slots[i].number != operand->number))
        i++;
    if (i == finder->slot_count && may_add && i < MAX_SLOTS)
        finder->slots[finder->slot_count++] = *operand;
    return i < finder->slot_count ? &finder->state.at[MAX_REGISTERS + i] : NULL;
}

static uint32_t read_operand(struct address_finder *finder, const struct operand *operand)
{
    const uint32_t *slot = operand->kind == OPERAND_MEMORY ? slot_of(finder, operand, false) : NULL;
    const uint32_t value = operand->kind == OPERAND_REGISTER ? finder->state.at[operand->base] : slot ? *slot : 0;
    const size_t least = kind_held(value) == HELD_BELOW ? sizeof(uint32_t) : sizeof(uint64_t);
    return operand->size >= least ? value : is_from_lookup(value) ? HELD_LEFTOVER : HELD_UNKNOWN;
}

static void write_operand(struct address_finder *finder, const struct operand *operand, uint32_t value)
{
    if (operand->kind == OPERAND_REGISTER)
        finder->state.at[operand->base] = value;
    if (operand->kind != OPERAND_MEMORY)
        return;
    for (size_t i = 0; i < finder->slot_count; i++)
        if (finder->slots[i].base == operand->base && finder->slots[i].number < operand->number + operand->size &&
            operand->number < finder->slots[i].number + finder->slots[i].size)
            finder->state.at[MAX_REGISTERS + i] = HELD_UNKNOWN;
    uint32_t *slot = slot_of(finder, operand, is_address(value) || is_from_lookup(value));
    if (slot)
        *slot = value;
    else
        use_up(finder, value);
}

static uint32_t evaluate(struct address_finder *finder, const struct operation *operation)
{
    const struct operand *inputs = operation->inputs;
    const struct operand *memory = operation->result.kind == OPERAND_MEMORY ? &operation->result : inputs;
    const bool is_relocated = finder->instruction->first_relocation != finder->instruction[1].first_relocation;
    const uint32_t address = is_relocated                     ? relocated_address(finder)
                             : memory->kind == OPERAND_MEMORY ? address_of(finder, memory)
                                                              : HELD_UNKNOWN;
    if (memory->kind == OPERAND_MEMORY && finder->tables->len)
        note_address(finder, address);
    if (operation->kind == OPERATION_ADDRESS || (is_relocated && memory->kind != OPERAND_MEMORY))
        return address;
    if (operation->kind == OPERATION_MOVE)
        return read_operand(finder, inputs);
    for (uint32_t rest = operation->reads; rest; rest &= rest - 1)
        use_up(finder, finder->state.at[__builtin_ctz(rest)]);
    if (operation->kind == OPERATION_MASK && inputs[1].kind == OPERAND_CONSTANT &&
        (uint64_t)inputs[1].number < MAX_BOUND)
        return held(HELD_BELOW, (uint32_t)inputs[1].number + 1);
    const uint32_t first = read_operand(finder, &inputs[0]);
    const uint32_t second = read_operand(finder, &inputs[1]);
    if (operation->kind == OPERATION_SELECT)
        return kind_held(first) == HELD_BELOW ? HELD_UNKNOWN : join(finder, first, second);
    finder->has_lost_labels |= operation->kind == OPERATION_ADD && (first == HELD_MIXED || second == HELD_MIXED);
    return operation->kind == OPERATION_ADD && is_address(first) != is_address(second)
               ? held(HELD_INDEXED, (is_address(first) ? first : second) >> KIND_BITS)
               : HELD_UNKNOWN;
}

static void forget_registers(struct address_finder *finder, uint32_t registers)
{
    for (uint32_t rest = registers; rest; rest &= rest - 1)
        finder->state.at[__builtin_ctz(rest)] = HELD_UNKNOWN;
    for (size_t i = 0; i < finder->slot_count; i++)
        if (registers >> finder->slots[i].base & 1)
            finder->state.at[MAX_REGISTERS + i] = HELD_UNKNOWN;
}

static void compute(struct address_finder *finder, const struct operation *operation)
{
    const uint32_t value = evaluate(finder, operation);
    const struct operation second = operation->is_pair ? second_of_pair(operation) : (struct operation){0};
    const uint32_t other = operation->is_pair ? read_operand(finder, second.inputs) : HELD_UNKNOWN;
    if (operation->result.kind != OPERAND_MEMORY)
        forget_registers(finder, operation->writes);
    write_operand(finder, &operation->result, value);
    write_operand(finder, &second.result, other);
    if (operation->result.kind == OPERAND_MEMORY)
        forget_registers(finder, operation->writes);

    const bool keeps_flags = operation->kind == OPERATION_MOVE || operation->kind == OPERATION_ADDRESS ||
                             finder->instruction->decoded.takes_page;
    if (!keeps_flags || (finder->compared != NO_REGISTER && (operation->writes >> finder->compared & 1)))
        finder->compared = NO_REGISTER;
    if (operation->kind == OPERATION_COMPARE && operation->inputs[0].kind == OPERAND_REGISTER &&
        operation->inputs[1].kind == OPERAND_CONSTANT) {
        finder->compared = operation->inputs[0].base;
        finder->limit = (uint64_t)operation->inputs[1].number;
    }
}

static void look_up(struct address_finder *finder)
{
    struct packed_switch *found = switch_at(finder->survey, finder->function, finder->instruction);
    const struct packed_lookup *lookup = &found->lookup;
    const uint32_t index = finder->state.at[lookup->index];
    const struct place table = place_held(finder, finder->state.at[lookup->table]);
    const size_t known = found->targets.len;
    use_up(finder, index);
    if (!known)
        found->table = table;
    if (kind_held(finder->state.at[lookup->table]) != HELD_ADDRESS || table.section != found->table.section ||
        table.offset != found->table.offset ||
        !read_packed_table(&finder->reader, finder->function, found,
                           kind_held(index) == HELD_BELOW ? index >> KIND_BITS : 0))
        forbid_reordering(finder->function, SKIP_PACKED_TABLE);
    for (uint32_t i = 0; known && found->targets.len > known && i < finder->function->instruction_count; i++)
        enqueue(finder, i);
    finder->state.at[lookup->leftover] = HELD_LEFTOVER;
    finder->state.at[lookup->result] = held(HELD_LABEL, (uint32_t)(found - finder->survey->switches.items));
    finder->compared = NO_REGISTER;
}

static void jump_indirectly(struct address_finder *finder, uint32_t target)
{
    if (kind_held(target) == HELD_LABEL) {
        const struct index_vec *targets = &finder->survey->switches.items[target >> KIND_BITS].targets;
        map_set(&finder->tables->switch_by_jump, instruction_key(finder), target >> KIND_BITS);
        for (size_t i = 0; i < targets->len; i++)
            if (!i || targets->items[i] != targets->items[i - 1])
                flow_to(finder, targets->items[i], &finder->state);
        return;
    }
    use_up(finder, target);
    const struct index_vec *labels = &finder->labels[finder->index];
    if (labels->len && merge(finder, &finder->at_labels, &finder->state))
        for (size_t i = 0; i < labels->len; i++)
            flow_to(finder, labels->items[i], finder->at_labels);
}

/* A relocation may name a local function by its section. */
static const char *name_of_callee(const struct survey *survey, const struct code_function *callee,
                                  const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &survey->edit->symbols.items[callee       ? callee->symbol
                                                                    : relocation ? relocation->symbol
                                                                                 : 0];
    return symbol->type == STT_SECTION ? survey->edit->sections.items[symbol->section].name : symbol->name;
}

/* All of them if it is not known. It may write its caller's stack slots too. */
static uint32_t written_by_outlined(const struct address_finder *finder)
{
    const struct survey *survey = finder->survey;
    if (!is_direct(&finder->instruction->decoded))
        return 0;
    const struct edit_relocation *relocation = relocation_in(survey, finder->function, finder->instruction);
    const struct place target = direct_target(survey, finder->function, finder->instruction);
    const struct function_place place = decoded_place_at(survey, target);
    const struct code_function *callee = place.function == NO_INDEX ? NULL : &survey->functions.items[place.function];
    const char *name = name_of_callee(survey, callee, relocation);
    if (!strstr(name, "OUTLINED_FUNCTION"))
        return 0;
    uint32_t written = callee ? 1U << survey->machine->stack_register : UINT32_MAX;
    for (size_t i = 0; callee && i < callee->instruction_count; i++) {
        struct operation operation;
        describe_instruction(survey, callee, &callee->instructions[i], &operation);
        written |=
            operation.writes | (operation.result.kind == OPERAND_MEMORY ? 1U << survey->machine->frame_register : 0);
    }
    return written;
}

static void call(struct address_finder *finder)
{
    const struct machine *machine = finder->survey->machine;
    forget_registers(finder, written_by_outlined(finder));
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        if (!(machine->saved_registers >> i & 1) &&
            (!is_address(finder->state.at[i]) || (machine->result_registers >> i & 1)))
            finder->state.at[i] = HELD_UNKNOWN;
    const uint32_t pad = landing_pad_of(finder->function, finder->instruction);
    if (pad)
        flow_to(finder, pad, &finder->state);
}

/* Notes in `state` what is known once a branch on `condition` has not been taken. */
static void pass_test(const struct address_finder *finder, struct held_state *state, uint16_t condition)
{
    const uint64_t count =
        finder->compared == NO_REGISTER ? 0 : finder->survey->machine->values_passing(condition, finder->limit);
    if (count && count <= MAX_BOUND)
        state->at[finder->compared] = held(HELD_BELOW, (uint32_t)count);
}

/* Returns whether control goes on to the next instruction. */
static bool execute(struct address_finder *finder)
{
    const struct code_instruction *instruction = finder->instruction;
    const struct instruction *decoded = &instruction->decoded;
    if (instruction->starts_lookup)
        look_up(finder);
    if (instruction->is_in_lookup)
        return true;
    struct operation operation;
    describe_instruction(finder->survey, finder->function, instruction, &operation);
    if (is_indirect_jump(instruction)) {
        jump_indirectly(finder, read_operand(finder, operation.inputs));
        return false;
    }
    if (is_inner_branch(finder->function, instruction)) {
        struct held_state taken = finder->state;
        if (decoded->flow == FLOW_CONDITIONAL && decoded->is_plain_branch) {
            pass_test(finder, &taken, finder->survey->machine->invert(decoded->condition));
            pass_test(finder, &finder->state, decoded->condition);
        }
        flow_to(finder, (uint64_t)resolved_target(instruction), &taken);
    }
    compute(finder, &operation);
    if (decoded->flow != FLOW_CALL)
        return falls_through(decoded);
    call(finder);
    return !calls_known_dead_end(finder->survey, finder->function, instruction);
}

static void run_block(struct address_finder *finder, uint32_t at)
{
    finder->states[at]->is_queued = false;
    finder->state = *finder->states[at];
    finder->compared = NO_REGISTER;
    do {
        finder->instruction = &finder->function->instructions[at];
        if (!execute(finder) || ++at == finder->function->instruction_count)
            return;
    } while (!finder->states[at] && !finder->instruction[1].is_leader);
    flow_to(finder, finder->instruction[1].offset, &finder->state);
}

static void follow_in_function(struct address_finder *finder, uint32_t index)
{
    struct code_function *function = finder->function = &finder->survey->functions.items[index];
    finder->index = index;
    finder->states = ARENA_ARRAY(finder->survey->arena, struct held_state *, function->instruction_count);
    finder->at_labels = NULL;
    finder->queue.len = finder->slot_count = 0;
    finder->has_lost_labels = false;
    for (const struct code_instruction *at = function->instructions; at->offset < function->size; at++)
        if (at->is_entry && !at->is_landing_pad)
            flow_to(finder, at->offset, &(struct held_state){0});
    for (size_t i = 0; i < finder->queue.len; i++)
        run_block(finder, finder->queue.items[i]);
    if (finder->has_lost_labels && finder->labels[index].len)
        forbid_reordering(function, SKIP_LABEL_ESCAPES);
}

void follow_addresses(struct survey *survey, struct label_tables *tables)
{
    bool *holds_labels = ARENA_ARRAY(survey->arena, bool, survey->edit->sections.len);
    struct index_vec *labels = ARENA_ARRAY(survey->arena, struct index_vec, survey->functions.len);
    for (const struct label_table *table = tables->items; table < VEC_END(*tables); table++) {
        for (uint32_t i = 0; i < table->count; i++) {
            const struct function_place label =
                decoded_place_at(survey, table_entry_place(survey, tables, table, table_entry(survey, table, i)));
            if (label.function == NO_INDEX || !label.offset)
                continue;
            holds_labels[table->section] = true;
            VEC_PUSH(survey->arena, labels[label.function], label.offset);
        }
    }
    struct address_finder finder = {survey,       tables, {survey},
                                    holds_labels, labels, .place_numbers = map_in(survey->arena)};
    for (uint32_t i = 0; i < survey->functions.len; i++)
        if (survey->functions.items[i].switch_count || (labels[i].len && survey->functions.items[i].is_compiled))
            follow_in_function(&finder, i);
    settle_packed_tables(survey);
    /* So that the address of one is not taken for that of some labels, less a bias. */
    for (const struct packed_switch *found = survey->switches.items; found < VEC_END(survey->switches); found++)
        map_set(&tables->variable_starts, pair_key(found->table.section, (uint32_t)found->table.offset), 0);
}
