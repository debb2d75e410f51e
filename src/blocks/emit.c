/* Writes functions at their new places. */
#include <assert.h>

#include "blocks/moves.h"

struct emitter {
    const struct moves *moves;
    const struct machine *machine;
    const struct code_section *section;
    struct relocation_vec old_relocations;
    uint32_t index; /* of the section being written */
    struct buffer code;
    struct relocation_vec relocations;
};

struct place new_place(const struct moves *moves, struct function_place place)
{
    const struct move *move = &moves->by_function[place.function];
    if (move->treatment != TREATMENT_REWRITTEN)
        return (struct place){move->parts[PART_HOT].section, move->parts[PART_HOT].offset + place.offset};
    const struct assembly *assembly = &move->assembly;
    if (place.offset == assembly->cfg->function->size)
        return (struct place){move->parts[PART_HOT].section, assembly->sizes[PART_HOT]};
    const uint32_t block = block_at(assembly->cfg, place.offset);
    assert(block_leader(assembly->cfg, block)->offset == place.offset);
    return (struct place){move->parts[assembly->blocks[block].part].section, assembly->blocks[block].offset};
}

static void add_relocation(struct emitter *emitter, uint64_t offset, uint32_t type, struct place target)
{
    struct edit *edit = emitter->moves->edit;
    VEC_PUSH(edit->arena, emitter->relocations,
             (struct edit_relocation){offset, target.offset, edit_section_symbol(edit, target.section), type});
}

/* Fills a PC-relative field of the instruction that was written last. */
static void aim_field(struct emitter *emitter, size_t at, size_t size, struct place target)
{
    uint64_t distance = target.offset - emitter->code.len;
    if (target.section != emitter->index) {
        assert(size == emitter->machine->relative_size);
        target.offset -= emitter->code.len - at;
        add_relocation(emitter, at, emitter->machine->relative_relocation, target);
        distance = 0;
    }
    store_uint((uint8_t *)emitter->code.data + at, size, LITTLE_ENDIAN_ORDER, distance);
}

static void put_branch(struct emitter *emitter, uint8_t condition, enum branch_form form, struct place target)
{
    const struct machine *machine = emitter->machine;
    const uint64_t end = emitter->code.len + machine->branch_length(condition, form);
    machine->put_branch(&emitter->code, condition, form, (int64_t)(target.offset - end));
    if (form == BRANCH_LONG)
        aim_field(emitter, emitter->code.len - machine->relative_size, machine->relative_size, target);
}

static struct place new_target(const struct emitter *emitter, const struct code_function *function,
                               const struct code_instruction *instruction)
{
    return new_place(emitter->moves, place_at(emitter->moves->survey, emitter->section,
                                              function->start + (uint64_t)resolved_target(instruction)));
}

static void copy_instruction(struct emitter *emitter, const struct code_function *function,
                             const struct code_instruction *instruction, bool keeps_distances)
{
    const size_t start = emitter->code.len;
    buffer_add(&emitter->code, function->code.data + instruction->offset, instruction->decoded.length);
    for (uint32_t i = instruction->first_relocation; i < instruction[1].first_relocation; i++) {
        struct edit_relocation relocation = emitter->old_relocations.items[emitter->section->relocation_order[i]];
        relocation.offset += start - function->start - instruction->offset;
        VEC_PUSH(emitter->code.arena, emitter->relocations, relocation);
    }
    if (is_resolved(instruction) && !(keeps_distances && leads_within(function, instruction)))
        aim_field(emitter, start + instruction->decoded.relative_at, instruction->decoded.relative_size,
                  new_target(emitter, function, instruction));
}

static void copy_function(struct emitter *emitter, const struct code_function *function)
{
    for (size_t i = 0; i < function->instruction_count; i++)
        copy_instruction(emitter, function, &function->instructions[i], true);
}

static void put_block(struct emitter *emitter, const struct move *move, uint32_t index)
{
    const struct assembly *assembly = &move->assembly;
    const struct code_function *function = assembly->cfg->function;
    const struct basic_block *old = &assembly->cfg->blocks.items[index];
    const struct placed_block *block = &assembly->blocks[index];
    assert(emitter->code.len == block->offset);
    for (uint32_t i = old->first; i < old->end; i++) {
        const struct code_instruction *instruction = &function->instructions[i];
        if (is_resolved(instruction) && instruction->decoded.is_plain_branch)
            put_branch(emitter, instruction->decoded.condition, BRANCH_LONG,
                       new_target(emitter, function, instruction));
        else
            copy_instruction(emitter, function, instruction, false);
    }
    for (size_t i = 0; i < block->branch_count; i++) {
        const struct new_branch *branch = &block->branches[i];
        const struct placed_block *target = &assembly->blocks[branch->target];
        put_branch(emitter, branch->condition, branch->form,
                   (struct place){move->parts[target->part].section, target->offset});
    }
    if (needs_filler(assembly->cfg, index))
        emitter->machine->put_filler(&emitter->code, emitter->machine->filler_length);
}

static void begin_section(struct emitter *emitter, uint32_t index)
{
    emitter->index = index;
    emitter->code = buffer_in(emitter->moves->edit->arena);
    emitter->relocations = (struct relocation_vec){0};
}

static void end_section(struct emitter *emitter)
{
    struct edit_section *section = &emitter->moves->edit->sections.items[emitter->index];
    section->contents = buffer_bytes(&emitter->code);
    section->relocations = emitter->relocations;
}

/*
 * Linkers fold sections by their bytes and relocations, and not by their unwind rows. Two cold parts can differ in
 * nothing else, so each names its own hot part. Two lifted functions had addresses of their own, so each names that.
 */
static void tie_to_origin(struct emitter *emitter, uint32_t function, enum part part)
{
    const struct moves *moves = emitter->moves;
    const struct place origin =
        part == PART_COLD ? moves->by_function[function].parts[PART_HOT]
                          : (struct place){emitter->section->index, moves->survey->functions.items[function].start};
    if (origin.section != emitter->index && (part == PART_COLD || moves->ties_sections))
        add_relocation(emitter, 0, emitter->machine->no_relocation, origin);
}

static void emit_moved(struct emitter *emitter, uint32_t function)
{
    const struct move *move = &emitter->moves->by_function[function];
    const struct block_order *order = &move->assembly.order;
    for (enum part part = PART_HOT; part < PART_COUNT && move->parts[part].section; part++) {
        begin_section(emitter, move->parts[part].section);
        tie_to_origin(emitter, function, part);
        if (move->treatment == TREATMENT_LIFTED) {
            copy_function(emitter, &emitter->moves->survey->functions.items[function]);
        } else {
            const size_t end = part == PART_HOT ? order->hot_count : move->assembly.cfg->blocks.len;
            for (size_t i = part == PART_HOT ? 0 : order->hot_count; i < end; i++)
                put_block(emitter, move, order->blocks[i]);
        }
        end_section(emitter);
    }
    if (move->treatment == TREATMENT_REWRITTEN)
        emit_unwind_tables(emitter->moves, function);
}

/* Each function that stays keeps the padding after it. */
static void emit_remainder(struct emitter *emitter, struct bytes old_code)
{
    const struct code_section *section = emitter->section;
    const struct code_function *functions = emitter->moves->survey->functions.items + section->first_function;
    begin_section(emitter, section->index);
    buffer_add(&emitter->code, old_code.data, functions[0].start);
    for (size_t i = 0; i < section->function_count; i++) {
        const struct move *move = &emitter->moves->by_function[section->first_function + i];
        if (move->treatment != TREATMENT_STAYS)
            continue;
        emitter->machine->put_nops(&emitter->code, (size_t)move->parts[PART_HOT].offset - emitter->code.len);
        copy_function(emitter, &functions[i]);
        const size_t end = functions[i].start + functions[i].size;
        const size_t next = i + 1 < section->function_count ? functions[i + 1].start : old_code.len;
        buffer_add(&emitter->code, old_code.data + end, next - end);
    }
    end_section(emitter);
}

void emit_section(const struct moves *moves, const struct code_section *section)
{
    const struct edit_section old = moves->edit->sections.items[section->index];
    struct emitter emitter = {
        .moves = moves, .machine = moves->survey->machine, .section = section, .old_relocations = old.relocations};
    /* A function that is rewritten in place then replaces this. */
    emit_remainder(&emitter, old.contents);
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++)
        if (moves->by_function[i].treatment != TREATMENT_STAYS)
            emit_moved(&emitter, i);
}
