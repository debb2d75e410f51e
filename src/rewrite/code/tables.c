#include "rewrite/code/tables.h"

#include "rewrite/code/roles.h"

enum mark_kind { MARK_VARIABLE, MARK_SYMBOL, MARK_FROM_CODE, MARK_FROM_ELSEWHERE };

/* A place in a section with labels that something names. */
struct mark {
    struct place place;
    uint64_t size;     /* of a variable */
    uint32_t function; /* whose instruction names it */
    enum mark_kind kind;
};

struct table_finder {
    struct survey *survey;
    const bool *holds_labels; /* by section */
    VEC(struct mark) marks;
    struct label_tables tables;
};

/* The size of its field, if it could be an entry of a table; otherwise 0. */
static uint8_t entry_size_of(const struct survey *survey, const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    const struct relocation_type type = survey->machine->relocation_type(relocation->type);
    const bool names_code = symbol->binding == STB_LOCAL && elf_is_code(&survey->edit->view, symbol->section);
    return names_code && (type.kind == RELOCATION_ABSOLUTE || type.kind == RELOCATION_RELATIVE) ? type.size : 0;
}

/* The function that it points into, other than at its entry; or NO_INDEX. */
static uint32_t labelled_function(const struct survey *survey, const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    const uint32_t section = survey->section_by_index[symbol->section];
    if (section == NO_INDEX || !entry_size_of(survey, relocation))
        return NO_INDEX;
    const struct function_place place =
        place_at(survey, &survey->sections.items[section], symbol->value + relocation->addend);
    return place.function != NO_INDEX && (place.offset || survey->functions.items[place.function].is_fragment)
               ? place.function
               : NO_INDEX;
}

static bool holds_labels(const struct survey *survey, const struct edit_section *section)
{
    for (size_t i = 0; i < section->relocations.len && (i || role_of(section) == ROLE_DATA); i++) {
        const struct edit_relocation *relocation = &section->relocations.items[i];
        if (survey->section_by_index[survey->edit->symbols.items[relocation->symbol].section] != NO_INDEX &&
            entry_size_of(survey, relocation) &&
            (is_relative(survey, relocation) || labelled_function(survey, relocation) != NO_INDEX))
            return true;
    }
    return false;
}

static void mark_reference(struct table_finder *finder, uint32_t from, const struct edit_relocation *relocation)
{
    const struct survey *survey = finder->survey;
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    const struct relocation_type type = survey->machine->relocation_type(relocation->type);
    struct mark mark = {{symbol->section, symbol->value}, .function = NO_INDEX, .kind = MARK_FROM_ELSEWHERE};
    const bool is_plain = type.kind == RELOCATION_ABSOLUTE || type.kind == RELOCATION_RELATIVE;
    const struct function_place site = decoded_place_at(survey, (struct place){from, relocation->offset});
    if (is_plain && site.function != NO_INDEX) {
        const struct code_function *function = &survey->functions.items[site.function];
        mark = (struct mark){place_named_in(survey, instruction_holding(function, site.offset), relocation),
                             .function = site.function, .kind = MARK_FROM_CODE};
    } else if (is_plain) {
        mark.place.offset += relocation->addend;
        mark.place.offset += type.from_field && elf_is_code(&survey->edit->view, from) ? type.size : 0U;
    }
    VEC_PUSH(survey->arena, finder->marks, mark);
}

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left;
    const struct mark *b = right;
    if (a->place.section != b->place.section || a->place.offset != b->place.offset)
        return a->place.section != b->place.section ? COMPARE(a->place.section, b->place.section)
                                                    : COMPARE(a->place.offset, b->place.offset);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(b->size, a->size);
}

static void find_marks(struct table_finder *finder)
{
    const struct edit *edit = finder->survey->edit;
    for (size_t i = 1; i < edit->symbols.len; i++) {
        const struct edit_symbol *symbol = &edit->symbols.items[i];
        if (!finder->holds_labels[symbol->section] || symbol->type == STT_SECTION)
            continue;
        struct mark mark = {{symbol->section, symbol->value}, symbol->size, NO_INDEX, MARK_SYMBOL};
        mark.kind = symbol->size ? MARK_VARIABLE : MARK_SYMBOL;
        VEC_PUSH(edit->arena, finder->marks, mark);
        if (symbol->size)
            map_set(&finder->tables.variable_starts, pair_key(symbol->section, (uint32_t)symbol->value), 0);
        mark.kind = MARK_FROM_ELSEWHERE;
        if (symbol->binding != STB_LOCAL)
            VEC_PUSH(edit->arena, finder->marks, mark);
    }
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        const struct edit_section *section = &edit->sections.items[i];
        for (size_t k = 0; (section->header.sh_flags & SHF_ALLOC) && k < section->relocations.len; k++)
            if (finder->holds_labels[edit->symbols.items[section->relocations.items[k].symbol].section])
                mark_reference(finder, i, &section->relocations.items[k]);
    }
    VEC_SORT(finder->marks, compare_marks);
}

static bool is_before(struct place a, struct place b)
{
    return a.section < b.section || (a.section == b.section && a.offset < b.offset);
}

static void add_entry(struct table_finder *finder, struct label_table entry, bool may_extend)
{
    struct label_table *last = finder->tables.len ? VEC_END(finder->tables) - 1 : NULL;
    const bool is_same = last && last->section == entry.section && last->is_variable == entry.is_variable;
    if (is_same &&
        (entry.is_variable ? last->start == entry.start
                           : may_extend && last->end == entry.start && last->entry_size == entry.entry_size &&
                                 last->is_relative == entry.is_relative)) {
        last->escapes |= last->entry_size != entry.entry_size;
        last->count = entry.first + 1 - last->first;
        last->end = entry.end;
        last->user = last->user == NO_INDEX ? entry.user : last->user;
    } else if (!last || last->section != entry.section || last->end <= entry.start) {
        entry.whole = (uint32_t)finder->tables.len;
        VEC_PUSH(finder->survey->arena, finder->tables, entry);
    } else {
        last->escapes = true;
    }
}

/* `*next` is the first mark that is not before the section. */
static void cut_section(struct table_finder *finder, uint32_t index, size_t *next)
{
    struct survey *survey = finder->survey;
    const struct relocation_vec *relocations = &survey->edit->sections.items[index].relocations;
    const uint32_t *order = relocation_order_of(survey, index);
    const struct mark *variable = NULL;
    for (uint32_t i = 0; i < relocations->len; i++) {
        const struct edit_relocation *relocation = &relocations->items[order[i]];
        const struct place place = {index, relocation->offset};
        bool is_marked = false;
        for (; *next < finder->marks.len && !is_before(place, finder->marks.items[*next].place); ++*next) {
            const struct mark *mark = &finder->marks.items[*next];
            is_marked = !is_before(mark->place, place);
            if (mark->kind == MARK_VARIABLE && mark->place.section == index &&
                (!variable || mark->place.offset - variable->place.offset >= variable->size))
                variable = mark;
        }
        struct label_table entry = {.section = index,
                                    .first = i,
                                    .count = 1,
                                    .start = place.offset,
                                    .entry_size = entry_size_of(survey, relocation),
                                    .is_relative = is_relative(survey, relocation)};
        entry.end = entry.start + entry.entry_size;
        entry.user = entry.is_relative ? NO_INDEX : labelled_function(survey, relocation);
        entry.is_variable = !entry.is_relative && variable && place.offset - variable->place.offset < variable->size;
        if (entry.is_variable) {
            entry.start = variable->place.offset;
            entry.end = entry.start + variable->size;
        }
        if (entry.entry_size && (!entry.is_variable || entry.user != NO_INDEX))
            add_entry(finder, entry, !is_marked);
    }
}

static void note_marks(struct table_finder *finder)
{
    for (const struct mark *mark = finder->marks.items; mark < VEC_END(finder->marks); mark++) {
        const uint32_t table = table_at(&finder->tables, mark->place);
        if (mark->kind == MARK_FROM_CODE)
            finder->survey->functions.items[mark->function].names_table |= table != NO_INDEX;
        else if (mark->kind == MARK_FROM_ELSEWHERE && table != NO_INDEX)
            finder->tables.items[table].escapes = true;
    }
}

struct label_tables find_label_tables(struct survey *survey)
{
    const size_t count = survey->edit->sections.len;
    bool *has_labels = ARENA_ARRAY(survey->arena, bool, count);
    for (size_t i = 1; i < count; i++)
        has_labels[i] = holds_labels(survey, &survey->edit->sections.items[i]);
    struct table_finder finder = {.survey = survey,
                                  .holds_labels = has_labels,
                                  .tables = {.variable_starts = map_in(survey->arena),
                                             .switch_by_jump = map_in(survey->arena),
                                             .address_by_instruction = map_in(survey->arena)}};
    if (!memchr(has_labels, true, count))
        return finder.tables;
    find_marks(&finder);
    size_t next = 0;
    for (uint32_t i = 1; i < count; i++)
        if (has_labels[i])
            cut_section(&finder, i, &next);
    note_marks(&finder);
    return finder.tables;
}

static size_t first_ending_after(const struct label_tables *tables, struct place place)
{
    size_t at = 0;
    BISECT(at, tables->len, !is_before(place, (struct place){tables->items[at].section, tables->items[at].end}));
    return at;
}

uint32_t table_at(const struct label_tables *tables, struct place place)
{
    const size_t at = first_ending_after(tables, place);
    return at < tables->len && tables->items[at].section == place.section && tables->items[at].start <= place.offset
               ? (uint32_t)at
               : NO_INDEX;
}

uint32_t table_after(const struct label_tables *tables, const struct survey *survey, uint32_t function,
                     struct place place)
{
    /* An operation code is seldom more than a byte. */
    enum { MAX_BIAS = 256, MAX_BETWEEN = 8 };
    size_t at = first_ending_after(tables, (int64_t)place.offset < 0 ? (struct place){place.section, 0} : place);
    for (size_t i = 0; i < MAX_BETWEEN && at < tables->len && tables->items[at].section == place.section; i++, at++) {
        const struct label_table *table = &tables->items[at];
        const uint64_t bias = table->start - place.offset;
        if (table->is_variable && family_of(survey, table->user) == family_of(survey, function) && bias &&
            bias % table->entry_size == 0 && bias / table->entry_size <= MAX_BIAS)
            return map_has(&tables->variable_starts, pair_key(place.section, (uint32_t)place.offset)) ? NO_INDEX
                                                                                                      : (uint32_t)at;
    }
    return NO_INDEX;
}

static bool same_operand(const struct operand *a, const struct operand *b)
{
    return a->kind == b->kind && a->base == b->base &&
           (a->kind == OPERAND_REGISTER || (a->index == b->index && a->number == b->number));
}

static bool is_changed_by(const struct operand *operand, const struct operation *operation)
{
    return (operand->base != NO_REGISTER && (operation->writes >> operand->base & 1)) ||
           (operand->index != NO_REGISTER && (operation->writes >> operand->index & 1));
}

/* How many entries the straight-line code before the jump lets its index choose among; 0 if it does not say. */
static uint64_t find_bound(const struct survey *survey, const struct code_function *function,
                           const struct code_instruction *jump, size_t entry_size)
{
    enum { WINDOW = 32 };
    struct operand index = {0};
    uint16_t condition = CONDITION_ALWAYS;
    for (const struct code_instruction *at = jump; jump - at < WINDOW && at->decoded.flow != FLOW_CALL; at--) {
        struct operation operation;
        describe_instruction(survey, function, at, &operation);
        const struct operand *inputs = operation.inputs;
        const struct operand *load = &inputs[inputs[1].kind == OPERAND_MEMORY];
        const bool has_limit = index.kind && same_operand(&inputs[0], &index) && inputs[1].kind == OPERAND_CONSTANT;
        const uint64_t limit = (uint64_t)inputs[1].number & (inputs[0].size == 1 ? UINT8_MAX : UINT64_MAX);
        if (!index.kind) {
            if (load->kind == OPERAND_MEMORY && load->index != NO_REGISTER && load->scale == entry_size)
                index = (struct operand){.kind = OPERAND_REGISTER, .base = load->index, .index = NO_REGISTER};
        } else if (has_limit && operation.kind == OPERATION_COMPARE && condition != CONDITION_ALWAYS) {
            return survey->machine->values_passing(condition, limit);
        } else if (has_limit && operation.kind == OPERATION_MASK) {
            return limit + 1;
        } else if (operation.kind == OPERATION_MOVE && inputs->kind && same_operand(&operation.result, &index)) {
            index = inputs[0];
        } else if (is_changed_by(&index, &operation)) {
            return 0;
        }
        if (at->decoded.flow == FLOW_CONDITIONAL || (at->decoded.flags_set & CONDITION_FLAGS))
            condition = at->decoded.condition;
        if (at == function->instructions || !falls_through(&at[-1].decoded))
            break;
    }
    return 0;
}

static bool runs_on(const struct label_tables *tables, const struct label_table *table)
{
    const struct label_table *next = table + 1;
    return next < VEC_END(*tables) && next->section == table->section && next->start == table->end &&
           !table->is_variable && !next->is_variable && next->entry_size == table->entry_size &&
           next->is_relative == table->is_relative;
}

uint32_t table_cut_from(const struct label_tables *tables, uint32_t index)
{
    enum { MAX_CUTS = 16 };
    for (uint32_t i = index; i > 0 && index - i < MAX_CUTS && runs_on(tables, &tables->items[i - 1]); i--)
        if (tables->items[i - 1].is_dispatched)
            return i - 1;
    return NO_INDEX;
}

void note_dispatch(struct label_tables *tables, uint32_t index, uint32_t user)
{
    struct label_table *table = &tables->items[index];
    table->escapes |= table->is_dispatched && table->user != user;
    table->is_dispatched = true;
    table->user = user;
    /* Then the bound that took it for the rest of another was loose, as where the last cases cannot happen. */
    const uint32_t whole = table->whole;
    for (uint32_t i = whole; whole != index && i < tables->len && tables->items[i].whole == whole; i++)
        tables->items[i].whole = i;
}

bool extend_to_bound(struct label_tables *tables, uint32_t index, const struct survey *survey,
                     const struct code_function *function, const struct code_instruction *jump)
{
    struct label_table *table = &tables->items[index];
    if (!runs_on(tables, table) || table[1].whole == index)
        return false;
    const uint64_t size = find_bound(survey, function, jump, table->entry_size) * table->entry_size;
    struct label_table *last = table;
    while (last->end - table->start < size && runs_on(tables, last) && !last[1].is_dispatched)
        last++;
    if (last == table || last->end - table->start != size)
        return false;
    for (; last > table; last--)
        last->whole = index;
    return true;
}

struct place table_entry_place(const struct survey *survey, const struct label_tables *tables,
                               const struct label_table *table, const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    /* The relocation subtracts the entry's address, so the addend is too large by its distance from the start. */
    const uint64_t excess = table->is_relative ? relocation->offset - tables->items[table->whole].start : 0;
    return (struct place){symbol->section, symbol->value + relocation->addend - excess};
}
