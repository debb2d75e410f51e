/*
 * Follows every reference into the surveyed code. A function may be rewritten only if each is on this list:
 *
 * - Anything that names its entry, except a table that describes the bytes there.
 * - A jump from another function, as between f and gcc's f.cold.
 * - An address in ordinary data: an entry of a jump table, or a label for a computed goto.
 * - An entry of a relative jump table, which holds a label less the table's own address. Its relocation subtracts the
 *   entry's address instead, so the addend is too large by the entry's distance from the start of the table. Only the
 *   code that takes the table's address says where that is.
 * - The place of a USDT probe.
 */
#include <assert.h>

#include "base/buckets.h"
#include "blocks/pointee.h"
#include "blocks/survey.h"

enum { TABLE_ENTRY_SIZE = 4 };

/* What a section does with the addresses of code that it holds. */
enum role {
    ROLE_CODE,
    ROLE_DATA,     /* the compiler's, which may hold labels */
    ROLE_POINTERS, /* any other that is loaded: entries are understood, and nothing else */
    ROLE_PROBES,
    ROLE_NOTES,   /* says something of whole functions, or nothing that a program acts on */
    ROLE_PATCHES, /* describes the bytes at each place that it names */
    ROLE_DEBUG,   /* is rewritten to follow the code */
    ROLE_OFFSETS, /* may hold distances within the code, which no relocation shows */
};

static enum role role_of(const struct edit_section *section)
{
    static const struct {
        const char *prefix;
        enum role role;
    } roles[] = {
        {".rodata", ROLE_DATA},
        {".data", ROLE_DATA},
        {".lrodata", ROLE_DATA},
        {".ldata", ROLE_DATA},
        {".note.stapsdt", ROLE_PROBES},
        {".stack_sizes", ROLE_NOTES},
        {".gnu.build.attributes", ROLE_NOTES},
        {".llvm.call-graph-profile", ROLE_NOTES},
        {"__patchable_function_entries", ROLE_PATCHES},
        {"__mcount_loc", ROLE_PATCHES},
        {"xray_", ROLE_PATCHES},
        {".llvm_stackmaps", ROLE_PATCHES},
        {".llvm_faultmaps", ROLE_PATCHES},
        {".sframe", ROLE_PATCHES},
        {"sanmd_", ROLE_PATCHES},
        {".gcc_except_table", ROLE_OFFSETS},
    };
    const bool is_loaded = (section->header.sh_flags & SHF_ALLOC) != 0;
    if (section->header.sh_flags & SHF_EXECINSTR)
        return is_loaded ? ROLE_CODE : ROLE_OFFSETS;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strncmp(section->name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role != ROLE_DATA || is_loaded ? roles[i].role : ROLE_OFFSETS;
    if (is_loaded)
        return ROLE_POINTERS;
    return holds_debug_info(section) ? ROLE_DEBUG : ROLE_OFFSETS;
}

/* NULL unless it is surveyed and not frozen. */
static struct code_section *open_section(const struct survey *survey, uint32_t index)
{
    const uint32_t section = survey->section_by_index[index];
    return section == NO_INDEX || survey->sections.items[section].obstacle ? NULL : &survey->sections.items[section];
}

/* The function whose code holds this offset, or NO_INDEX. */
static uint32_t function_holding(const struct survey *survey, uint32_t index, uint64_t offset)
{
    const struct code_section *section = open_section(survey, index);
    return section ? place_at(survey, section, offset).function : NO_INDEX;
}

/* Padding that is named may be code yet to be patched in, and belong to either neighbour. */
static void pin_around_gap(struct survey *survey, uint32_t before, enum obstacle obstacle)
{
    struct code_function *function = &survey->functions.items[before];
    pin(function, obstacle);
    if (before + 1 < survey->functions.len && function[1].section == function->section)
        pin(&function[1], obstacle);
}

/* `from` is the function that holds the instruction, or NO_INDEX. */
static void note_use(struct survey *survey, uint32_t from, struct function_place target, enum address_use use)
{
    struct code_function *function = &survey->functions.items[target.function];
    struct code_section *section = &survey->sections.items[function->section];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    const bool is_own = from == target.function;
    if (use == USE_ACCESS) {
        freeze(section, OBSTACLE_NOT_CODE);
    } else if (target.offset == 0) {
        function->is_address_taken |= use == USE_ADDRESS;
        function->takes_own_address |= use == USE_ADDRESS && is_own;
    } else if (target.offset >= function->size) {
        pin_around_gap(survey, target.function, use == USE_JUMP ? OBSTACLE_FALLS_THROUGH : OBSTACLE_INNER_ADDRESS);
    } else if (!instruction) {
        freeze(section, OBSTACLE_REFERENCE);
    } else if (use == USE_JUMP) {
        instruction->is_leader = instruction->is_named = instruction->is_entry = true;
    } else {
        function->takes_inner_address |= is_own;
        (is_own ? hinder : pin)(function, OBSTACLE_INNER_ADDRESS);
    }
}

static void follow_resolved_field(struct survey *survey, uint32_t from, const struct code_instruction *instruction)
{
    struct code_function *function = &survey->functions.items[from];
    struct code_section *section = &survey->sections.items[function->section];
    const struct instruction *decoded = &instruction->decoded;
    if (decoded->use == USE_JUMP && !decoded->is_plain_branch)
        hinder(function, OBSTACLE_ODD_BRANCH);
    if (is_inner_branch(function, instruction)) {
        struct code_instruction *target = instruction_at(function, (uint64_t)resolved_target(instruction));
        if (target)
            target->is_leader = true;
        else
            hinder(function, OBSTACLE_ODD_BRANCH); /* past a prefix, as old locking code jumps */
        return;
    }
    const struct function_place target =
        place_at(survey, section, function->start + (uint64_t)resolved_target(instruction));
    if (target.function == NO_INDEX) {
        freeze(section, OBSTACLE_REFERENCE);
        return;
    }
    note_use(survey, from, target, decoded->use);
    if (decoded->relative_size < survey->machine->relative_size && target.function != from)
        VEC_PUSH(survey->arena, survey->short_jumps, (struct short_jump){from, target.function});
}

static void follow_resolved_fields(struct survey *survey)
{
    for (uint32_t i = 0; i < survey->functions.len; i++) {
        const struct code_function *function = &survey->functions.items[i];
        for (size_t k = 0; k < function->instruction_count && !survey->sections.items[function->section].obstacle; k++)
            if (is_resolved(&function->instructions[k]))
                follow_resolved_field(survey, i, &function->instructions[k]);
    }
}

/* Code takes this address in data, so a table may start there. */
struct table_base {
    uint32_t section;
    uint32_t function; /* or NO_INDEX, if that code is not surveyed */
    uint64_t offset;
};

struct table_bases {
    const struct table_base *items; /* by section, then offset */
    struct buckets by_section;
};

static int compare_bases(const void *left, const void *right)
{
    const struct table_base *a = left;
    const struct table_base *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->function, b->function);
}

static struct relocation_site site_of(const struct edit_section *section)
{
    return (struct relocation_site){section->name, section->contents, (section->header.sh_flags & SHF_EXECINSTR) != 0};
}

static bool is_relative(const struct survey *survey, const struct edit_relocation *relocation)
{
    return survey->machine->relocation_type(relocation->type).kind == RELOCATION_RELATIVE;
}

static struct table_bases find_table_bases(const struct survey *survey)
{
    const struct edit *edit = survey->edit;
    VEC(struct table_base) found = {0};
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        const struct edit_section *section = &edit->sections.items[i];
        const struct relocation_site site = site_of(section);
        for (size_t k = 0; site.is_code && k < section->relocations.len; k++) {
            const struct edit_relocation *relocation = &section->relocations.items[k];
            const struct edit_symbol *symbol = &edit->symbols.items[relocation->symbol];
            const struct edit_section *data = &edit->sections.items[symbol->section];
            if (data->relocations.len == 0 || (data->header.sh_flags & SHF_EXECINSTR) ||
                !is_relative(survey, relocation))
                continue;
            const struct pointee pointee =
                pointee_of(survey->machine, &site, relocation->offset, relocation->type, relocation->addend);
            if (pointee.use == USE_ADDRESS)
                VEC_PUSH(survey->arena, found,
                         (struct table_base){symbol->section, function_holding(survey, i, relocation->offset),
                                             symbol->value + pointee.distance});
        }
    }
    struct table_bases bases = {.by_section =
                                    BUCKETS_BY(survey->arena, edit->sections.len, found.items, found.len, section)};
    bases.items = sorted_by_bucket(survey->arena, &bases.by_section, edit->sections.len, found.items,
                                   sizeof *found.items, compare_bases);
    return bases;
}

/* A relocation that names surveyed code. */
struct incoming {
    uint32_t from_section;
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
        freeze(incoming->section, OBSTACLE_REFERENCE);
    VEC_PUSH(survey->arena, survey->references,
             (struct relocated_reference){incoming->from_section, incoming->index, target});
}

/* The end is where compilers send the cases that cannot happen. */
static void note_label(struct survey *survey, struct function_place target)
{
    assert(survey->functions.items);
    struct code_function *function = &survey->functions.items[target.function];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    function->has_table = true;
    if (instruction)
        instruction->is_leader = instruction->is_named = instruction->is_table_target = true;
    else if (target.offset != function->size)
        freeze(&survey->sections.items[function->section], OBSTACLE_REFERENCE);
}

/* The uses of one table: a run of bases with one offset. */
struct jump_table {
    const struct table_base *uses;
    size_t use_count;
    uint64_t end; /* of the entries so far */
};

static void follow_table_entry(struct survey *survey, const struct incoming *incoming, const struct jump_table *table)
{
    const uint64_t offset =
        incoming->symbol->value + incoming->relocation->addend - (incoming->relocation->offset - table->uses->offset);
    struct function_place target = place_at(survey, incoming->section, offset);
    /* One function and its fragment can use a table. Those that are not surveyed sort last. */
    const uint32_t users[] = {table->uses[0].function, table->uses[table->use_count - 1].function};
    bool is_expected = false;
    for (size_t i = 0; i < COUNT_OF(users) && target.function != NO_INDEX; i++) {
        const struct code_function *user = users[i] == NO_INDEX ? NULL : &survey->functions.items[users[i]];
        if (user && &survey->sections.items[user->section] == incoming->section && offset == user->start + user->size)
            target = (struct function_place){users[i], user->size};
        is_expected |= !user || user->is_fragment || users[i] == target.function ||
                       survey->functions.items[target.function].is_fragment || target.offset == 0;
    }
    if (!is_expected) {
        freeze(incoming->section, OBSTACLE_REFERENCE);
        return;
    }
    note_label(survey, target);
    remember(survey, incoming, target);
}

static void follow_from_data(struct survey *survey, const struct incoming *incoming, enum role role,
                             struct function_place target, bool may_be_in_table)
{
    struct code_function *function = &survey->functions.items[target.function];
    struct code_instruction *instruction = instruction_at(function, target.offset);
    const struct relocation_site site = site_of(&survey->edit->sections.items[incoming->from_section]);
    const bool is_exact = incoming->symbol->type != STT_SECTION && incoming->relocation->addend == 0;
    if (may_be_in_table && is_relative(survey, incoming->relocation) && !(is_exact && target.offset == 0))
        freeze(incoming->section, OBSTACLE_REFERENCE);
    else if (target.offset > function->size || (role == ROLE_PATCHES && target.offset == function->size))
        pin_around_gap(survey, target.function, OBSTACLE_METADATA);
    else if (role != ROLE_PATCHES && target.offset == 0)
        function->is_address_taken |= role != ROLE_NOTES && role != ROLE_PROBES && reveals_addresses(&site);
    else if (role == ROLE_DATA)
        note_label(survey, target);
    else if (role == ROLE_PROBES && instruction)
        instruction->is_leader = instruction->is_named = true;
    else if (role != ROLE_NOTES || target.offset != function->size)
        pin(function, OBSTACLE_METADATA);
}

static void follow_relocation(struct survey *survey, const struct incoming *incoming, enum role role, bool follows_base)
{
    const struct edit_relocation *relocation = incoming->relocation;
    const struct relocation_site site = site_of(&survey->edit->sections.items[incoming->from_section]);
    const struct pointee pointee =
        pointee_of(survey->machine, &site, relocation->offset, relocation->type, relocation->addend);
    const struct function_place target =
        place_at(survey, incoming->section, incoming->symbol->value + pointee.distance);
    if (role == ROLE_OFFSETS) {
        freeze(incoming->section, OBSTACLE_METADATA);
        return;
    }
    /* A relocation that writes nothing keeps its symbol's section alive. Other sections could not stand in for it. */
    const bool is_for_section =
        incoming->symbol->type == STT_SECTION && (pointee.names_slot || pointee.use == USE_NONE);
    if (target.function == NO_INDEX || is_for_section || (pointee.use == USE_ACCESS && role != ROLE_CODE)) {
        freeze(incoming->section, role == ROLE_PATCHES ? OBSTACLE_METADATA : OBSTACLE_REFERENCE);
        return;
    }
    if (role == ROLE_CODE)
        note_use(survey, function_holding(survey, incoming->from_section, relocation->offset), target, pointee.use);
    else
        follow_from_data(survey, incoming, role, target, role == ROLE_DATA || follows_base);
    remember(survey, incoming, target);
}

/* Whether this relocation is the next entry of the last table that starts at or before it. */
static bool extends_table(struct survey *survey, struct jump_table *table, const struct table_base *bases_end,
                          const struct edit_relocation *relocation)
{
    for (const struct table_base *next = table->uses + table->use_count;
         next < bases_end && next->offset <= relocation->offset; next++) {
        if (table->use_count && next->offset == table->uses->offset)
            table->use_count++;
        else
            *table = (struct jump_table){next, 1, next->offset};
    }
    /* Entries that overlap are no table. */
    if (relocation->offset < table->end)
        table->end = UINT64_MAX;
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    if (!table->use_count || relocation->offset != table->end || !is_relative(survey, relocation) ||
        survey->machine->relocation_type(relocation->type).size != TABLE_ENTRY_SIZE || symbol->binding != STB_LOCAL ||
        !elf_is_code(&survey->edit->view, symbol->section))
        return false;
    for (size_t i = 0; table->end == table->uses->offset && i < table->use_count; i++)
        if (table->uses[i].function != NO_INDEX)
            survey->functions.items[table->uses[i].function].has_relative_table = true;
    table->end += TABLE_ENTRY_SIZE;
    return true;
}

static void follow_relocations(struct survey *survey, uint32_t index, const struct table_bases *bases)
{
    const struct edit_section *from = &survey->edit->sections.items[index];
    const enum role role = role_of(from);
    if (role == ROLE_DEBUG)
        return;
    struct jump_table table = {.uses = VEC_AT(*bases, bases->by_section.starts[index])};
    const struct table_base *bases_end = VEC_AT(*bases, bases->by_section.starts[index + 1]);
    const uint32_t *order = table.uses < bases_end ? relocation_order_of(survey, index) : NULL;
    for (uint32_t i = 0; i < from->relocations.len; i++) {
        struct incoming incoming = {.from_section = index, .index = order ? order[i] : i};
        incoming.relocation = &from->relocations.items[incoming.index];
        incoming.symbol = &survey->edit->symbols.items[incoming.relocation->symbol];
        incoming.section = open_section(survey, incoming.symbol->section);
        const bool is_entry = role == ROLE_DATA && extends_table(survey, &table, bases_end, incoming.relocation);
        if (incoming.section && is_entry)
            follow_table_entry(survey, &incoming, &table);
        else if (incoming.section)
            follow_relocation(survey, &incoming, role, order != NULL);
    }
}

/* Such a section goes wherever the one that it links to goes, so it could not follow a function that left. */
static void follow_link_order(struct survey *survey, const struct edit_section *from)
{
    struct code_section *section =
        from->header.sh_link < survey->edit->sections.len ? open_section(survey, from->header.sh_link) : NULL;
    const bool is_understood = role_of(from) == ROLE_NOTES || str_starts_with(str_of(from->name), ".gcc_except_table");
    if (section && (!is_understood || section->function_count > 1))
        freeze(section, OBSTACLE_METADATA);
}

void follow_references(struct survey *survey)
{
    follow_resolved_fields(survey);
    const struct table_bases bases = find_table_bases(survey);
    for (uint32_t i = 1; i < survey->edit->sections.len; i++) {
        const struct edit_section *section = &survey->edit->sections.items[i];
        if (section->header.sh_flags & SHF_LINK_ORDER)
            follow_link_order(survey, section);
        if (section->relocations.len && i != survey->frame->section)
            follow_relocations(survey, i, &bases);
    }
}
