/*
 * Follows every reference into the surveyed code. A function may be rewritten only if each is on this list:
 *
 * - Anything that names its entry, except a table that describes the bytes there.
 * - A jump from another function, as between f and gcc's f.cold.
 * - An entry of a table that the function is proved to jump through, and to use in no other way.
 * - The label that a packed table counts from, if that table is known.
 * - The place of a USDT tracepoint, or of a patch at its entry.
 * - A load of the type that lies before it.
 */
#include "base/arith.h"
#include "rewrite/code/pointee.h"
#include "rewrite/code/roles.h"
#include "rewrite/code/tables.h"

/* NULL unless it is surveyed and decoded. */
static struct code_section *decoded_section(const struct survey *survey, uint32_t index)
{
    const uint32_t section = survey->section_by_index[index];
    return section != NO_INDEX && survey->sections.items[section].is_decoded ? &survey->sections.items[section] : NULL;
}

/* Padding that is named may be code yet to be patched in, and belong to either neighbour. */
static void keep_around_gap(struct survey *survey, uint32_t before, enum skip skip)
{
    struct code_function *function = &survey->functions.items[before];
    forbid_moving(function, skip);
    if (before + 1 < survey->functions.len && function[1].section == function->section)
        forbid_moving(&function[1], skip);
}

static void note_jump(struct survey *survey, uint32_t from, uint32_t to)
{
    struct code_function *functions = survey->functions.items;
    if (from != NO_INDEX && functions[from].is_fragment != functions[to].is_fragment)
        functions[functions[to].is_fragment ? to : from].parent = functions[to].is_fragment ? from : to;
}

/* Compilers take a global function's address by its name. So this is a label, even if it lies at the entry. */
static bool is_named_by_place(const struct survey *survey, const struct code_function *function, bool is_by_name)
{
    return !is_by_name && survey->edit->symbols.items[function->symbol].binding != STB_LOCAL;
}

/* `from` is the function that holds the instruction, or NO_INDEX. */
static void note_use(struct survey *survey, uint32_t from, struct function_place target, enum address_use use,
                     bool is_by_name)
{
    struct code_function *function = &survey->functions.items[target.function];
    struct code_section *section = &survey->sections.items[function->section];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    const bool is_own = from == target.function;
    const bool is_global = survey->edit->symbols.items[function->symbol].binding != STB_LOCAL;
    function->is_referenced |= !is_own;
    function->is_address_seen |= use == USE_ADDRESS;
    function->may_give_flags |= use == USE_CALL && from == NO_INDEX && !is_global;
    function->has_unseen_caller |= from == NO_INDEX && use != USE_ADDRESS;
    if (use == USE_JUMP && instruction && (target.offset || function->is_fragment))
        note_jump(survey, from, target.function);
    const bool is_label =
        use == USE_ADDRESS && (function->is_fragment || (is_own && is_named_by_place(survey, function, is_by_name)));
    if (function->is_opaque && target.offset && target.offset < function->size)
        return;
    if (use == USE_ACCESS) {
        skip_section(section, SKIP_NOT_CODE);
    } else if (target.offset == 0 && !is_label) {
        function->is_address_taken |= use == USE_ADDRESS;
        function->takes_own_address |= use == USE_ADDRESS && is_own;
    } else if (target.offset >= function->size) {
        keep_around_gap(survey, target.function, use == USE_JUMP ? SKIP_FALLS_THROUGH : SKIP_INNER_ADDRESS);
    } else if (!instruction) {
        skip_section(section, SKIP_REFERENCE);
    } else if (use == USE_JUMP) {
        instruction->is_leader = instruction->is_named = instruction->is_entry = true;
    } else {
        (is_own ? forbid_reordering : forbid_moving)(function, SKIP_INNER_ADDRESS);
    }
}

static void follow_resolved_field(struct survey *survey, uint32_t from, struct code_instruction *instruction)
{
    struct code_function *function = &survey->functions.items[from];
    struct code_section *section = &survey->sections.items[function->section];
    const struct instruction *decoded = &instruction->decoded;
    if (decoded->use == USE_JUMP && !decoded->is_plain_branch)
        forbid_reordering(function, SKIP_ODD_BRANCH);
    if (is_inner_branch(function, instruction)) {
        struct code_instruction *target = instruction_at(function, (uint64_t)resolved_target(instruction));
        if (target)
            target->is_leader = true;
        else
            forbid_reordering(function, SKIP_ODD_BRANCH); /* past a prefix, as old locking code jumps */
        return;
    }
    /* A lookup that ends its function names the start of the next, until it is replaced. */
    if (instruction->is_in_lookup && !leads_within(function, instruction)) {
        const uint32_t next = resolved_place(survey, function, instruction).function;
        if (next != NO_INDEX && next != from)
            VEC_PUSH(survey->arena, survey->short_jumps, (struct short_jump){from, next});
    }
    if (instruction->is_in_lookup || function->is_opaque)
        return;
    if (decoded->use == USE_ADDRESS && got_distance_for(survey, function, instruction)) {
        struct code_instruction *label = instruction_at(function, (uint64_t)resolved_target(instruction));
        label->is_leader = label->is_named = instruction->is_got_base = function->finds_got = true;
        return;
    }
    const struct function_place target = resolved_place(survey, function, instruction);
    if (is_in_type_prefix(survey, target) && !decoded->is_short)
        return;
    if (target.function == NO_INDEX) {
        skip_section(section, SKIP_REFERENCE);
        return;
    }
    note_use(survey, from, target, decoded->use, false);
    if (decoded->is_short && !decoded->is_plain_branch)
        forbid_reordering(function, SKIP_ODD_BRANCH);
    if (decoded->is_short && target.function != from)
        VEC_PUSH(survey->arena, survey->short_jumps, (struct short_jump){from, target.function});
}

static void follow_resolved_fields(struct survey *survey)
{
    for (uint32_t i = 0; i < survey->functions.len; i++) {
        const struct code_function *function = &survey->functions.items[i];
        for (size_t k = 0; k < function->instruction_count && survey->sections.items[function->section].is_decoded; k++)
            if (is_resolved(&function->instructions[k]))
                follow_resolved_field(survey, i, &function->instructions[k]);
    }
}

static struct relocation_site site_of(const struct edit_section *section)
{
    return (struct relocation_site){section->name, section->contents, (section->header.sh_flags & SHF_EXECINSTR) != 0};
}

/* A relocation that names surveyed code. */
struct incoming {
    uint32_t from_section;
    enum role role;
    bool may_have_base; /* a relative one may count from some other place than its own */
    uint32_t index;
    const struct edit_relocation *relocation;
    const struct edit_symbol *symbol;
    struct code_section *section;
};

static void remember(struct survey *survey, const struct incoming *incoming, struct function_place target)
{
    const struct code_function *function = &survey->functions.items[target.function];
    if (incoming->symbol->type != STT_SECTION && incoming->symbol->value == function->start + target.offset)
        return;
    /* The name may come to mean another object's definition, whose inside is not ours. */
    if (incoming->symbol->binding != STB_LOCAL)
        skip_section(incoming->section, SKIP_REFERENCE);
    VEC_PUSH(survey->arena, survey->references,
             (struct relocated_reference){incoming->from_section, incoming->index, target});
}

/*
 * A label that goes anywhere but to a jump may be compared with an instruction's address, or have a length added that
 * no relocation shows. One in a variable is its function's own business. Of any other, nothing is known.
 * A function's end is where compilers send the cases that cannot happen.
 */
static void note_label(struct survey *survey, struct function_place target, const struct label_table *table)
{
    struct code_function *function = &survey->functions.items[target.function];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    function->has_table = function->is_referenced = true;
    if (instruction)
        instruction->is_leader = instruction->is_named = instruction->is_table_target = true;
    else if (target.offset != function->size && !(function->is_opaque && target.offset < function->size))
        skip_section(&survey->sections.items[function->section], SKIP_REFERENCE);
    if (table && table->is_dispatched && !table->escapes)
        return;
    function->is_address_seen = true;
    if (!instruction)
        keep_around_gap(survey, target.function, SKIP_LABEL_ESCAPES);
    else
        (table && (table->is_dispatched || table->is_variable) ? forbid_reordering : forbid_moving)(function,
                                                                                                    SKIP_LABEL_ESCAPES);
}

/*
 * After a compiler's jump table, an entry counts from that table's start, or from its own place, or from somewhere
 * between. Whichever it is, it stays true if all the code that it could mean stays together.
 */
static bool follow_doubtful_entry(struct survey *survey, const struct incoming *incoming,
                                  const struct label_tables *tables, uint32_t before)
{
    if (before == NO_INDEX || !survey->functions.items[tables->items[before].user].is_compiled)
        return false;
    const uint64_t lowest = table_entry_place(survey, tables, &tables->items[before], incoming->relocation).offset;
    const uint64_t size = survey->edit->view.sections[incoming->section->index].sh_size;
    const struct function_place first = place_at(survey, incoming->section, lowest);
    const struct function_place last =
        place_at(survey, incoming->section, min_u64(incoming->symbol->value + incoming->relocation->addend, size));
    if (first.function == NO_INDEX || last.function == NO_INDEX)
        return false;
    for (uint32_t i = first.function; i <= last.function; i++)
        forbid_moving(&survey->functions.items[i], SKIP_TABLE_END);
    remember(survey, incoming, first);
    return true;
}

/* Returns false unless it is an entry of a relative jump table. `*table` gets the one that holds it, or NULL. */
static bool follow_table_entry(struct survey *survey, const struct incoming *incoming,
                               const struct label_tables *tables, const struct label_table **table)
{
    const uint32_t piece = table_at(tables, (struct place){incoming->from_section, incoming->relocation->offset});
    *table = piece == NO_INDEX ? NULL : &tables->items[tables->items[piece].whole];
    if (!*table || !(*table)->is_relative)
        return false;
    if (!(*table)->is_dispatched)
        return follow_doubtful_entry(survey, incoming, tables, table_cut_from(tables, piece));
    const struct function_place target =
        decoded_place_at(survey, table_entry_place(survey, tables, *table, incoming->relocation));
    if (target.function == NO_INDEX) {
        skip_section(incoming->section, SKIP_REFERENCE);
    } else {
        note_label(survey, target, *table);
        remember(survey, incoming, target);
    }
    return true;
}

static void follow_from_data(struct survey *survey, const struct incoming *incoming, struct function_place target,
                             const struct label_table *table)
{
    struct code_function *function = &survey->functions.items[target.function];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    const struct relocation_site site = site_of(&survey->edit->sections.items[incoming->from_section]);
    const enum role role = incoming->role == ROLE_ENTRY_PATCHES ? ROLE_PATCHES : incoming->role;
    const bool is_exact = incoming->symbol->type != STT_SECTION && incoming->relocation->addend == 0;
    function->has_tracepoint |= role == ROLE_TRACEPOINTS;
    const bool is_label_at_entry = reveals_addresses(&site) &&
                                   is_named_by_place(survey, function, incoming->symbol->type != STT_SECTION) &&
                                   !(table && table->is_dispatched);
    if (incoming->may_have_base && is_relative(survey, incoming->relocation) && !(is_exact && target.offset == 0)) {
        skip_section(incoming->section, SKIP_REFERENCE);
    } else if (target.offset > function->size || (role == ROLE_PATCHES && target.offset == function->size)) {
        keep_around_gap(survey, target.function, SKIP_METADATA);
    } else if (role == ROLE_DATA && (target.offset || function->is_fragment || is_label_at_entry)) {
        note_label(survey, target, table);
    } else if (role != ROLE_PATCHES && target.offset == 0 && !(role == ROLE_POINTERS && is_label_at_entry)) {
        const bool is_seen = role != ROLE_NOTES && role != ROLE_TRACEPOINTS;
        function->is_referenced |= is_seen;
        function->is_address_seen |= is_seen;
        function->is_address_taken |= is_seen && reveals_addresses(&site);
    } else if (role == ROLE_TRACEPOINTS && instruction) {
        instruction->is_leader = instruction->is_named = true;
    } else if (role != ROLE_NOTES || target.offset != function->size) {
        forbid_moving(function, SKIP_METADATA);
    }
}

/* The function whose type the code reads, and where; or NO_INDEX. Its own end may have the same address. */
static struct function_place type_read_by(const struct survey *survey, const struct incoming *incoming,
                                          struct pointee pointee)
{
    const uint64_t offset = incoming->symbol->value + pointee.distance;
    const uint32_t from =
        decoded_place_at(survey, (struct place){incoming->from_section, incoming->relocation->offset}).function;
    struct function_place target = place_or_prefix_at(survey, incoming->section, offset);
    if (!is_in_type_prefix(survey, target) && pointee.use == USE_ACCESS)
        target = place_or_prefix_at(survey, incoming->section, offset + sizeof(uint32_t));
    if (!is_in_type_prefix(survey, target) ||
        (pointee.use != USE_ACCESS && (pointee.use != USE_ADDRESS || from + 1 == target.function) &&
         incoming->symbol->type == STT_SECTION))
        return (struct function_place){NO_INDEX};
    return (struct function_place){target.function, (uint32_t)offset - survey->functions.items[target.function].start};
}

/* Returns whether the relocation names a place that goes with the entry of a function. */
static bool follow_to_entry(struct survey *survey, const struct incoming *incoming, struct pointee pointee)
{
    const bool is_patch = incoming->role == ROLE_ENTRY_PATCHES && !is_relative(survey, incoming->relocation);
    if (pointee.names_slot || !(is_patch || (incoming->role == ROLE_CODE && survey->has_type_prefixes)))
        return false;
    const struct function_place target =
        is_patch ? place_or_prefix_at(survey, incoming->section, incoming->symbol->value + pointee.distance)
                 : type_read_by(survey, incoming, pointee);
    if (target.function == NO_INDEX || (is_patch && !note_patch_site(survey, target)))
        return false;
    if (incoming->symbol->binding == STB_LOCAL)
        VEC_PUSH(survey->arena, survey->references,
                 (struct relocated_reference){incoming->from_section, incoming->index, target});
    else if (incoming->symbol->value != survey->functions.items[target.function].start)
        skip_section(incoming->section, SKIP_REFERENCE);
    return true;
}

static void follow_relocation(struct survey *survey, const struct incoming *incoming, const struct label_table *table)
{
    const struct edit_relocation *relocation = incoming->relocation;
    const struct relocation_site site = site_of(&survey->edit->sections.items[incoming->from_section]);
    const struct pointee pointee =
        pointee_of(survey->machine, &site, relocation->offset, relocation->type, relocation->addend);
    const struct function_place target =
        place_at(survey, incoming->section, incoming->symbol->value + pointee.distance);
    const enum role role = incoming->role;
    if (follow_to_entry(survey, incoming, pointee))
        return;
    if (role == ROLE_OFFSETS || (role == ROLE_ENTRY_PATCHES && target.function == NO_INDEX)) {
        skip_section(incoming->section, SKIP_METADATA);
        return;
    }
    /* A relocation that writes nothing keeps its symbol's section alive. Other sections could not stand in for it. */
    const bool is_for_section =
        incoming->symbol->type == STT_SECTION && (pointee.names_slot || pointee.use == USE_NONE);
    if (target.function == NO_INDEX || is_for_section || (pointee.use == USE_ACCESS && role != ROLE_CODE)) {
        skip_section(incoming->section, role == ROLE_PATCHES ? SKIP_METADATA : SKIP_REFERENCE);
        return;
    }
    if (role == ROLE_CODE)
        note_use(survey, decoded_place_at(survey, (struct place){incoming->from_section, relocation->offset}).function,
                 target, pointee.use, incoming->symbol->type != STT_SECTION);
    else
        follow_from_data(survey, incoming, target, table);
    remember(survey, incoming, target);
}

/* `tables` is NULL for code. `is_named` says whether code takes an address in the section, and so may count from it. */
static void follow_relocations(struct survey *survey, uint32_t index, const struct label_tables *tables, bool is_named)
{
    const struct edit_section *from = &survey->edit->sections.items[index];
    struct incoming incoming = {.from_section = index, .role = role_of(from)};
    incoming.may_have_base = incoming.role == ROLE_DATA || is_named;
    for (; incoming.index < from->relocations.len && incoming.role != ROLE_DESCRIPTION; incoming.index++) {
        incoming.relocation = &from->relocations.items[incoming.index];
        incoming.symbol = &survey->edit->symbols.items[incoming.relocation->symbol];
        incoming.section = decoded_section(survey, incoming.symbol->section);
        const struct label_table *table = NULL;
        if (incoming.section && !(tables && follow_table_entry(survey, &incoming, tables, &table)))
            follow_relocation(survey, &incoming, table);
    }
}

/* Such a section is kept or discarded with the one that it links to, and may count from its start. */
static void follow_link_order(struct survey *survey, const struct edit_section *from)
{
    struct code_section *section =
        from->header.sh_link < survey->edit->sections.len ? decoded_section(survey, from->header.sh_link) : NULL;
    const enum role role = role_of(from);
    if (!section || role == ROLE_DESCRIPTION)
        return;
    if (role == ROLE_NOTES || role == ROLE_ENTRY_PATCHES)
        section->has_dependents = true;
    else if (section->function_count > 1 || !str_starts_with(str_of(from->name), ".gcc_except_table"))
        skip_section(section, SKIP_METADATA);
}

void follow_references(struct survey *survey)
{
    const struct edit *edit = survey->edit;
    follow_resolved_fields(survey);
    bool *is_named_by_code = ARENA_ARRAY(survey->arena, bool, edit->sections.len);
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        const struct edit_section *section = &edit->sections.items[i];
        if (section->header.sh_flags & SHF_LINK_ORDER)
            follow_link_order(survey, section);
        if (!elf_is_code(&edit->view, i))
            continue;
        follow_relocations(survey, i, NULL, false);
        for (size_t k = 0; k < section->relocations.len; k++)
            is_named_by_code[edit->symbols.items[section->relocations.items[k].symbol].section] = true;
    }
    struct label_tables tables = find_label_tables(survey);
    if (survey->machine->read_lookup)
        follow_addresses(survey, &tables);
    trace_tables(survey, &tables);
    for (uint32_t i = 1; i < edit->sections.len; i++)
        if (edit->sections.items[i].relocations.len && !elf_is_code(&edit->view, i) && i != survey->frame->section)
            follow_relocations(survey, i, &tables, is_named_by_code[i]);
}
