/* Writes functions at their new places. */
#include <assert.h>

#include "rewrite/code/emitter.h"

static struct place place_in(const struct move *move, enum part part, uint64_t offset)
{
    return (struct place){move->parts[part].section, move->parts[part].offset + offset};
}

struct place new_place(const struct moves *moves, struct function_place place)
{
    const struct move *move = &moves->by_function[place.function];
    const struct assembly *assembly = &move->assembly;
    if (move->treatment != TREATMENT_REWRITTEN || distance_of(place) < assembly->cfg->function->fixed_size)
        return place_in(move, PART_HOT, (uint64_t)distance_of(place));
    if (place.offset == assembly->cfg->function->size)
        return place_in(move, PART_HOT, assembly->sizes[PART_HOT]);
    const uint32_t block = block_at(assembly->cfg, place.offset);
    const uint32_t within = place.offset - block_leader(assembly->cfg, block)->offset;
    assert(!within || place.offset == assembly->cfg->function->fixed_size);
    return place_in(move, assembly->blocks[block].part, assembly->blocks[block].offset + within);
}

static void add_relocation(struct emitter *emitter, uint64_t offset, uint32_t type, struct place target)
{
    struct edit *edit = emitter->moves->edit;
    VEC_PUSH(edit->arena, emitter->relocations,
             (struct edit_relocation){offset, target.offset, edit_section_symbol(edit, target.section), type});
}

static void add_fixup(struct emitter *emitter, size_t start, struct fixup fixup, struct place target)
{
    target.offset += (uint64_t)(int64_t)fixup.addend;
    add_relocation(emitter, start + fixup.at, fixup.type, target);
}

/* Of the instruction that was written last. */
static void aim_field(struct emitter *emitter, const struct instruction *instruction, struct place target)
{
    const size_t start = emitter->code.len - instruction->length;
    uint8_t *code = (uint8_t *)emitter->code.data + start;
    assert(target.section == emitter->index || !instruction->is_short);
    if (target.section == emitter->index)
        emitter->machine->set_target(code, instruction, (int64_t)(target.offset - start));
    else
        add_fixup(emitter, start, emitter->machine->relocate_target(code, instruction), target);
}

static void put_branch(struct emitter *emitter, uint16_t condition, enum branch_form form, struct place target)
{
    const size_t start = emitter->code.len;
    if (target.section == emitter->index)
        emitter->machine->put_branch(&emitter->code, condition, form, (int64_t)(target.offset - start));
    else
        add_fixup(emitter, start, emitter->machine->put_relocated_branch(&emitter->code, condition), target);
}

static struct place new_target(const struct emitter *emitter, const struct code_function *function,
                               const struct code_instruction *instruction)
{
    return new_place(emitter->moves, resolved_place(emitter->moves->survey, function, instruction));
}

void copy_relocations(struct emitter *emitter, const struct code_instruction *first, const struct code_instruction *end,
                      uint64_t shift)
{
    VEC_RESERVE(emitter->code.arena, emitter->relocations, end->first_relocation - first->first_relocation);
    for (uint32_t i = first->first_relocation; i < end->first_relocation; i++) {
        struct edit_relocation *relocation = &emitter->relocations.items[emitter->relocations.len++];
        *relocation = emitter->old_relocations.items[emitter->section->relocation_order[i]];
        relocation->offset += shift;
    }
}

/* A lookup that ends its function counts from that end, and not from the function that happens to start there. */
static bool needs_aiming(const struct code_function *function, const struct code_instruction *instruction,
                         bool keeps_distances)
{
    return instruction->is_got_distance ||
           (is_resolved(instruction) && !function->is_opaque &&
            !(keeps_distances && (leads_within(function, instruction) || instruction->is_in_lookup)));
}

/* Makes the constant that was written last count from where its label lies now. */
static void aim_got_distance(struct emitter *emitter, const struct code_function *function,
                             const struct code_instruction *instruction)
{
    const struct survey *survey = emitter->moves->survey;
    const struct edit_relocation *old =
        &emitter->old_relocations.items[emitter->section->relocation_order[instruction->first_relocation]];
    const struct function_place label = {(uint32_t)(function - survey->functions.items),
                                         (uint32_t)(old->offset - old->addend - function->start)};
    assert(emitter->relocations.items);
    struct edit_relocation *relocation = &emitter->relocations.items[emitter->relocations.len - 1];
    relocation->addend = relocation->offset - new_place(emitter->moves, label).offset;
}

void copy_instructions(struct emitter *emitter, const struct code_function *function,
                       const struct code_instruction *first, const struct code_instruction *end, bool keeps_distances)
{
    while (first < end) {
        const struct code_instruction *last = first;
        while (last + 1 < end && !needs_aiming(function, last, keeps_distances))
            last++;
        copy_relocations(emitter, first, last + 1, emitter->code.len - function->start - first->offset);
        buffer_add(&emitter->code, function->code.data + first->offset, last[1].offset - first->offset);
        if (last->is_got_distance)
            aim_got_distance(emitter, function, last);
        else if (needs_aiming(function, last, keeps_distances))
            aim_field(emitter, &last->decoded, new_target(emitter, function, last));
        first = last + 1;
    }
}

static void copy_function(struct emitter *emitter, const struct code_function *function)
{
    copy_instructions(emitter, function, function->instructions, function->instructions + function->instruction_count,
                      true);
}

void add_piece(struct emitter *emitter, struct piece piece, bool is_branch)
{
    piece.size = offset_in_part(emitter) - piece.offset;
    assert(emitter->pieces->items || !emitter->pieces->len);
    struct piece *last = emitter->pieces->len ? &emitter->pieces->items[emitter->pieces->len - 1] : NULL;
    /* The first branch stays apart, since a line table may have to end the prologue there. */
    if (last && !(is_branch && emitter->pieces->len == 1) && piece.size && piece.size == piece.old_size &&
        last->size == last->old_size && last->old + last->size == piece.old) {
        last->size += piece.size;
        last->old_size += piece.size;
    } else if (piece.size || piece.old_size) {
        VEC_PUSH(emitter->code.arena, *emitter->pieces, piece);
    }
}

static struct piece piece_for(const struct emitter *emitter, const struct code_instruction *first,
                              const struct code_instruction *end)
{
    return (struct piece){.offset = offset_in_part(emitter),
                          .old = first->offset,
                          .old_size = end->offset - first->offset,
                          .like = first->offset};
}

/* Returns the instruction after it. The first of the new instructions stand for the old ones. */
static uint32_t put_lookup(struct emitter *emitter, const struct code_function *function, uint32_t index)
{
    const struct survey *survey = emitter->moves->survey;
    const struct code_instruction *first = &function->instructions[index];
    const struct packed_switch *found = switch_at(survey, function, first);
    const struct code_instruction *last = instruction_holding(function, first->offset + found->lookup.length - 1U);
    const size_t start = emitter->code.len;
    const size_t growth = (size_t)found->lookup.new_length - found->lookup.length;
    struct buffer code = buffer_in(emitter->code.arena);
    struct fixup fixups[LOOKUP_FIXUPS];
    emitter->machine->put_lookup(&code, &found->lookup, fixups);
    for (size_t i = 0; i < LOOKUP_FIXUPS; i++)
        add_fixup(emitter, start, fixups[i], emitter->tables[found - VEC_AT(survey->switches, function->first_switch)]);
    struct piece piece = piece_for(emitter, first, last + 1);
    buffer_add(&emitter->code, code.data, found->lookup.length);
    add_piece(emitter, piece, false);
    piece = piece_for(emitter, last, last);
    buffer_add(&emitter->code, code.data + found->lookup.length, growth);
    add_piece(emitter, piece, false);
    return (uint32_t)(last + 1 - function->instructions);
}

/* Only a block's last instruction can be a branch, which gets its long form if it leaves the function. */
static void put_copies(struct emitter *emitter, const struct code_function *function, uint32_t from, uint32_t to)
{
    const struct code_instruction *first = &function->instructions[from];
    const struct code_instruction *end = &function->instructions[to];
    const bool ends_in_branch = from < to && is_resolved(&end[-1]) && end[-1].decoded.is_plain_branch;
    struct piece piece = piece_for(emitter, first, end - ends_in_branch);
    copy_instructions(emitter, function, first, end - ends_in_branch, false);
    add_piece(emitter, piece, false);
    if (!ends_in_branch)
        return;
    piece = piece_for(emitter, end - 1, end);
    put_branch(emitter, end[-1].decoded.condition, BRANCH_LONG, new_target(emitter, function, end - 1));
    add_piece(emitter, piece, false);
}

static void put_instructions(struct emitter *emitter, const struct code_function *function, uint32_t from, uint32_t to)
{
    for (uint32_t at = from; function->switch_count && at < to; at++) {
        if (function->instructions[at].starts_lookup) {
            put_copies(emitter, function, from, at);
            from = put_lookup(emitter, function, at);
        }
    }
    put_copies(emitter, function, from, to);
}

static void put_snippet(struct emitter *emitter, const struct cfg *cfg, const struct snippet *snippet,
                        struct piece piece)
{
    const struct code_function *function = cfg->function;
    const struct code_instruction *next = &function->instructions[snippet->before];
    struct snippet_code code;
    emitter->machine->make_snippet(&code, snippet->form, code_of(function, next));
    const uint32_t start = (uint32_t)emitter->code.len;
    if (snippet->form.kind >= SNIPPET_CALL)
        copy_relocations(emitter, next, next + 1, (uint64_t)start + code.operand_at - function->start - next->offset);
    for (size_t i = 0; i < code.field_count; i++) {
        const struct fixup fixup = code.fields[i].fixup;
        const enum snippet_target target = code.fields[i].target;
        const uint64_t entry = target == TARGET_DIRECTORY ? cfg->entry_offset
                               : target == TARGET_SLOTS   ? cfg->slots_offset
                                                          : 0;
        VEC_PUSH(emitter->code.arena, emitter->relocations,
                 (struct edit_relocation){start + fixup.at, entry + (uint64_t)(int64_t)fixup.addend,
                                          emitter->moves->snippet_symbols[target], fixup.type});
    }
    for (size_t i = 0; i <= code.step_count; i++) {
        const size_t done = emitter->code.len - start;
        piece.offset = offset_in_part(emitter);
        piece.depth = i ? code.steps[i - 1].depth : 0;
        piece.spills_link = i && code.steps[i - 1].spills_link;
        buffer_add(&emitter->code, code.bytes + done, (i < code.step_count ? code.steps[i].at : code.length) - done);
        add_piece(emitter, piece, false);
    }
}

/* New code after a block's body belongs to its last line, and is in the state in which its successor begins. */
static struct piece piece_after(const struct emitter *emitter, const struct cfg *cfg, const struct basic_block *block)
{
    const struct code_instruction *instructions = cfg->function->instructions;
    const uint32_t last =
        instructions[block->branch != NO_INDEX ? block->branch
                                               : block->end - (block->end > block->first && !block->call)]
            .offset;
    const bool is_after_branch = block->taken != NO_INDEX || block->branch != NO_INDEX || block->next == NO_INDEX ||
                                 (block->first == block->end && !block->call);
    return (struct piece){.offset = offset_in_part(emitter),
                          .old = last,
                          .like = is_after_branch ? last : block_leader(cfg, block->next)->offset};
}

static void put_body(struct emitter *emitter, const struct cfg *cfg, const struct basic_block *block)
{
    const struct code_function *function = cfg->function;
    uint32_t done = block->first;
    for (uint32_t i = 0; i < block->snippet_count; i++) {
        const struct snippet *snippet = &cfg->snippets.items[block->first_snippet + i];
        const struct code_instruction *next = &function->instructions[snippet->before];
        put_instructions(emitter, function, done, snippet->before);
        put_snippet(emitter, cfg, snippet,
                    snippet->before < block->end ? piece_for(emitter, next, next) : piece_after(emitter, cfg, block));
        done = snippet->before;
    }
    put_instructions(emitter, function, done, block->end);
}

static void put_padded_body(struct emitter *emitter, const struct cfg *cfg, const struct basic_block *old,
                            const struct placed_block *block)
{
    const struct code_instruction *next = &cfg->function->instructions[block->padded];
    put_instructions(emitter, cfg->function, old->first, block->padded);
    const struct piece piece =
        block->padded < old->end || old->call ? piece_for(emitter, next, next) : piece_after(emitter, cfg, old);
    emitter->machine->put_nops(&emitter->code, block->padding);
    add_piece(emitter, piece, false);
    put_instructions(emitter, cfg->function, block->padded, old->end);
}

static void put_block(struct emitter *emitter, const struct move *move, uint32_t index)
{
    const struct assembly *assembly = &move->assembly;
    const struct code_instruction *instructions = assembly->cfg->function->instructions;
    const struct basic_block *old = &assembly->cfg->blocks.items[index];
    const struct placed_block *block = &assembly->blocks[index];
    assert(offset_in_part(emitter) == block->offset);
    if (block->padding)
        put_padded_body(emitter, assembly->cfg, old, block);
    else
        put_body(emitter, assembly->cfg, old);
    if (old->call)
        put_call_part(emitter, assembly->cfg, old);

    struct piece piece = piece_after(emitter, assembly->cfg, old);
    piece.old_size = old->branch == NO_INDEX ? 0 : instructions[old->branch].decoded.length;
    for (size_t i = 0; i < block->branch_count; i++) {
        const struct new_branch *branch = &block->branches[i];
        const struct placed_block *target = &assembly->blocks[branch->target];
        put_branch(emitter, branch->condition, branch->form, place_in(move, target->part, target->offset));
        add_piece(emitter, piece, true);
        piece = piece_after(emitter, assembly->cfg, old);
    }
    if (needs_filler(assembly->cfg, index))
        emitter->machine->put_filler(&emitter->code, emitter->machine->filler_length);
    add_piece(emitter, piece, false);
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

static void mark_code(struct emitter *emitter, uint64_t offset)
{
    if (emitter->machine->code_mark)
        edit_add_symbol(
            emitter->moves->edit,
            (struct edit_symbol){.name = emitter->machine->code_mark, .value = offset, .section = emitter->index});
}

/* Pads up to its prefix, and writes that. */
static void begin_function(struct emitter *emitter, const struct code_function *function, uint64_t start)
{
    emitter->machine->put_nops(&emitter->code, (size_t)start - function->prefix - emitter->code.len);
    buffer_add(&emitter->code, function->code.data - function->prefix, function->prefix);
}

/*
 * Linkers fold sections by their bytes and relocations, and not by their unwind rows. Two cold parts can differ in
 * nothing else, so each names its own hot part. Two moved functions had addresses of their own, so each names that.
 * That also keeps alive the tables that are linked to their old section.
 */
static void tie_to_origin(struct emitter *emitter, uint32_t function, enum part part)
{
    const struct moves *moves = emitter->moves;
    const struct place origin =
        part == PART_COLD ? moves->by_function[function].parts[PART_HOT]
                          : (struct place){emitter->section->index, moves->survey->functions.items[function].start};
    if (origin.section != emitter->index &&
        (part == PART_COLD || moves->ties_sections || emitter->section->has_dependents))
        add_relocation(emitter, 0, emitter->machine->no_relocation, origin);
}

static void keep_room(struct emitter *emitter, const struct move *move)
{
    const uint64_t end = move->parts[PART_HOT].offset + move->room;
    if (emitter->code.len < end)
        emitter->machine->put_nops(&emitter->code, (size_t)(end - emitter->code.len));
}

/* Each entry is its target's distance from the table's start. The old tables stay, since their ends are not sure. */
static struct place *emit_tables(const struct moves *moves, uint32_t index)
{
    const struct code_function *function = &moves->survey->functions.items[index];
    const struct packed_switch *switches = VEC_AT(moves->survey->switches, function->first_switch);
    struct edit *edit = moves->edit;
    const uint32_t section =
        edit_add_section(edit, edit->sections.items[switches->table.section].name, switches->table.section,
                         moves->by_function[index].parts[PART_HOT].section, NEW_ENTRY_SIZE);
    struct place *tables = ARENA_ARRAY(edit->arena, struct place, function->switch_count);
    struct relocation_vec entries = {0};
    for (uint32_t i = 0; i < function->switch_count; i++) {
        tables[i] = (struct place){section, entries.len * NEW_ENTRY_SIZE};
        for (size_t k = 0; k < switches[i].targets.len; k++) {
            const struct place target = new_place(moves, (struct function_place){index, switches[i].targets.items[k]});
            VEC_PUSH(edit->arena, entries,
                     (struct edit_relocation){tables[i].offset + k * NEW_ENTRY_SIZE, target.offset + k * NEW_ENTRY_SIZE,
                                              edit_section_symbol(edit, target.section),
                                              moves->survey->machine->relative_relocation});
        }
    }
    const size_t size = entries.len * NEW_ENTRY_SIZE;
    edit->sections.items[section].contents = (struct bytes){arena_alloc(edit->arena, size, 1), size};
    edit->sections.items[section].relocations = entries;
    return tables;
}

static void emit_moved(struct emitter *emitter, uint32_t function)
{
    struct move *move = &emitter->moves->by_function[function];
    const struct code_function *old = &emitter->moves->survey->functions.items[function];
    const struct block_order *order = &move->assembly.order;
    if (move->treatment == TREATMENT_REWRITTEN && old->switch_count)
        emitter->tables = emit_tables(emitter->moves, function);
    for (enum part part = PART_HOT; part < PART_COUNT && move->parts[part].section; part++) {
        begin_section(emitter, move->parts[part].section);
        tie_to_origin(emitter, function, part);
        emitter->pieces = &move->pieces[part];
        emitter->start = (uint32_t)move->parts[part].offset;
        if (emitter->index != emitter->section->index && !(old->has_type_prefix && emitter->start == TYPE_PREFIX_SIZE))
            mark_code(emitter, 0);
        if (part == PART_HOT)
            begin_function(emitter, old, emitter->start);
        buffer_reserve(&emitter->code, move->assembly.sizes[part]);
        if (move->treatment == TREATMENT_MOVED) {
            copy_function(emitter, old);
        } else {
            const size_t end = part == PART_HOT ? order->hot_count : move->assembly.cfg->blocks.len;
            for (size_t i = part == PART_HOT ? 0 : order->hot_count; i < end; i++)
                put_block(emitter, move, order->blocks[i]);
        }
        if (part == PART_HOT)
            keep_room(emitter, move);
        end_section(emitter);
    }
    if (move->treatment == TREATMENT_REWRITTEN)
        emit_unwind_tables(emitter->moves, function);
}

/* Each function that stays keeps the padding after it. */
static void emit_remainder(struct emitter *emitter, struct bytes old_code)
{
    const struct code_section *section = emitter->section;
    const struct code_function *functions = VEC_AT(emitter->moves->survey->functions, section->first_function);
    begin_section(emitter, section->index);
    buffer_add(&emitter->code, old_code.data, prefix_start(functions));
    for (size_t i = 0; i < section->function_count; i++) {
        const struct move *move = &emitter->moves->by_function[section->first_function + i];
        if (move->treatment != TREATMENT_STAYS)
            continue;
        begin_function(emitter, &functions[i], move->parts[PART_HOT].offset);
        if (section->marks_data && !functions[i].has_type_prefix)
            mark_code(emitter, emitter->code.len);
        copy_function(emitter, &functions[i]);
        const size_t end = functions[i].start + functions[i].size;
        const size_t next = i + 1 < section->function_count ? prefix_start(&functions[i + 1]) : old_code.len;
        buffer_add(&emitter->code, old_code.data + end, next - end);
        keep_room(emitter, move);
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
