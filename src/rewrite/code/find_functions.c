/* Divides each surveyed section into functions and padding, decodes them, and finds their symbols and tables. */
#include "base/arith.h"
#include "base/buckets.h"
#include "elf/read/callee.h"
#include "elf/read/names.h"
#include "rewrite/code/survey.h"

enum { MAX_SECTION_SIZE = 256 << 20 };

struct section_symbol {
    uint32_t section; /* the survey's */
    uint32_t index;
    const struct edit_symbol *symbol;
};

struct section_symbols {
    const struct section_symbol *items;
    size_t len;
};

/* clang gives no type to the parts that it splits off. */
static bool spans_a_function(const struct edit_symbol *symbol)
{
    return symbol->size && (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
                            (symbol->type == STT_NOTYPE && is_fragment_name(str_of(symbol->name))));
}

/* Of several names for one function, the first lends itself to the new ones, so it should carry no version. */
static int compare_symbols(const void *left, const void *right)
{
    const struct section_symbol *a = left;
    const struct section_symbol *b = right;
    if (a->symbol->value != b->symbol->value)
        return COMPARE(a->symbol->value, b->symbol->value);
    const int by_version = COMPARE(strchr(a->symbol->name, '@') != NULL, strchr(b->symbol->name, '@') != NULL);
    return by_version ? by_version : COMPARE(a->index, b->index);
}

static void add_functions(struct survey *survey, uint32_t index, struct section_symbols symbols)
{
    struct code_section *section = &survey->sections.items[index];
    const struct bytes code = survey->edit->sections.items[section->index].contents;
    section->first_function = (uint32_t)survey->functions.len;
    if (code.len > MAX_SECTION_SIZE) {
        skip_section(section, SKIP_TOO_LARGE);
        return;
    }
    uint64_t start = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < symbols.len; i++) {
        const struct edit_symbol *symbol = symbols.items[i].symbol;
        section->marks_data |= is_mapping_symbol(survey->edit, symbol, 'd');
        if (!spans_a_function(symbol) || (symbol->value == start && symbol->size == end - start))
            continue;
        if (symbol->value < end || !bytes_contain(code, symbol->value, symbol->size)) {
            skip_section(section, SKIP_LABELS);
            return;
        }
        start = symbol->value;
        end = start + symbol->size;
        VEC_PUSH(survey->arena, survey->functions,
                 (struct code_function){.section = index,
                                        .start = (uint32_t)start,
                                        .size = (uint32_t)symbol->size,
                                        .symbol = symbols.items[i].index,
                                        .fde = NO_INDEX,
                                        .parent = NO_INDEX,
                                        .code = bytes_part(code, start, symbol->size),
                                        .is_fragment = is_fragment_name(str_of(symbol->name))});
        section->function_count++;
    }
    if (section->function_count == 0)
        skip_section(section, SKIP_NOT_CODE);
}

/* GNU as starts a long gap with a jump to its end. */
static bool is_all_padding(const struct machine *machine, struct bytes gap)
{
    struct instruction instruction;
    for (size_t offset = 0; offset < gap.len; offset += instruction.length)
        if (!machine->decode(bytes_part(gap, offset, gap.len - offset), &instruction) ||
            !(instruction.is_nop || instruction.is_filler ||
              (instruction.is_plain_branch && instruction.flow == FLOW_JUMP &&
               instruction.distance >= instruction.length && (size_t)instruction.distance <= gap.len - offset)))
            return false;
    return true;
}

struct decoder {
    struct survey *survey;
    const struct relocation_vec *relocations;
    const uint32_t *order;
    uint32_t next_relocation;
    VEC(struct code_instruction) instructions; /* of the present function */
};

/* A relocation that does not fill an operand shows that these bytes are no instruction. */
static bool take_relocations(struct decoder *decoder, struct code_function *function,
                             struct code_instruction *instruction)
{
    const uint64_t start = (uint64_t)function->start + instruction->offset;
    const struct instruction *decoded = &instruction->decoded;
    for (; decoder->next_relocation < decoder->relocations->len; decoder->next_relocation++) {
        const struct edit_relocation *relocation =
            &decoder->relocations->items[decoder->order[decoder->next_relocation]];
        if (relocation->offset >= start + decoded->length)
            break;
        const uint64_t at = relocation->offset - start;
        const struct relocation_type type = decoder->survey->machine->relocation_type(relocation->type);
        const uint8_t size = type.size;
        /* It keeps its symbol alive for the function's sake, so it must not leave with a cold block. */
        if (type.kind == RELOCATION_NONE && relocation->symbol && instruction->offset)
            forbid_reordering(function, SKIP_METADATA);
        if (relocation->offset < start || (size && (at < decoded->operands_at || at + size > decoded->length)))
            return false;
        const bool is_relative_field = size && decoded->use && at == decoded->relative_at;
        instruction->is_relocated |= is_relative_field;
        instruction->holds_distance |= type.from_field && !is_relative_field;
    }
    /* A page that the assembler has worked out counts from the instruction's own. */
    return !decoded->takes_page || decoder->next_relocation > instruction->first_relocation;
}

/* Passes over the least that can be an instruction, or a relocated field, and takes it to read all that it could. */
static bool take_unknown(struct decoder *decoder, struct code_function *function, struct code_instruction *instruction)
{
    const struct machine *machine = decoder->survey->machine;
    const uint64_t start = (uint64_t)function->start + instruction->offset;
    uint64_t length = machine->instruction_alignment;
    for (decoder->next_relocation = instruction->first_relocation; decoder->next_relocation < decoder->relocations->len;
         decoder->next_relocation++) {
        const struct edit_relocation *relocation =
            &decoder->relocations->items[decoder->order[decoder->next_relocation]];
        if (relocation->offset >= start + length)
            break;
        if (relocation->offset != start)
            return false;
        length = max_u64(length, machine->relocation_type(relocation->type).size);
    }
    *instruction =
        (struct code_instruction){{.length = (uint8_t)length, .condition = CONDITION_ALWAYS, .flags_read = ALL_FLAGS},
                                  instruction->offset,
                                  instruction->first_relocation};
    function->is_opaque = true;
    return length <= function->size - instruction->offset;
}

static bool decode_function(struct decoder *decoder, struct code_function *function)
{
    struct arena *arena = decoder->survey->arena;
    decoder->instructions.len = 0;
    unsigned read = 0;
    unsigned set = 0;
    for (uint32_t offset = 0; offset < function->size;) {
        VEC_PUSH(arena, decoder->instructions, (struct code_instruction){0});
        struct code_instruction *instruction = VEC_END(decoder->instructions) - 1;
        instruction->offset = offset;
        instruction->first_relocation = decoder->next_relocation;
        if (!(decoder->survey->machine->decode(bytes_part(function->code, offset, function->size - offset),
                                               &instruction->decoded) &&
              take_relocations(decoder, function, instruction)) &&
            !take_unknown(decoder, function, instruction))
            return false;
        offset += instruction->decoded.length;
        function->jumps_indirectly |= is_indirect_jump(instruction);
        read |= instruction->decoded.flags_read;
        set |= instruction->decoded.flags_set;
    }
    function->reads_flags = read != 0;
    function->reads_scratch = (read & FLAG_SCRATCH) != 0;
    function->sets_scratch = (set & FLAG_SCRATCH) != 0;
    function->instruction_count = (uint32_t)decoder->instructions.len;
    VEC_PUSH(arena, decoder->instructions,
             (struct code_instruction){.offset = function->size, .first_relocation = decoder->next_relocation});
    const size_t size = decoder->instructions.len * sizeof *function->instructions;
    function->instructions = memcpy(arena_alloc_raw(arena, size, 1), decoder->instructions.items, size);
    function->instructions[0].is_leader = function->instructions[0].is_named = function->instructions[0].is_entry =
        true;
    return true;
}

/* Bytes outside the functions may refer to any function in the section, with no relocation to show it. */
static bool decode_section(struct decoder *decoder, const struct code_section *section)
{
    struct survey *survey = decoder->survey;
    const struct edit_section *source = &survey->edit->sections.items[section->index];
    decoder->relocations = &source->relocations;
    decoder->order = section->relocation_order;
    decoder->next_relocation = 0;
    uint64_t end = 0;
    for (uint32_t i = 0; i < section->function_count; i++) {
        struct code_function *function = &survey->functions.items[section->first_function + i];
        find_type_prefix(survey, function, bytes_part(source->contents, end, function->start - end));
        if (!is_all_padding(survey->machine, bytes_part(source->contents, end, prefix_start(function) - end)) ||
            !decode_function(decoder, function))
            return false;
        end = function->start + function->size;
    }
    return is_all_padding(survey->machine, bytes_part(source->contents, end, source->contents.len - end)) &&
           decoder->next_relocation == source->relocations.len;
}

/* The assembler's own labels, the notes of Fedora's annobin and our aliases mean nothing to the program. */
static bool is_private_label(const struct edit_symbol *symbol)
{
    const struct str name = str_of(symbol->name);
    if (symbol->binding != STB_LOCAL)
        return str_starts_with(name, ALIAS_PREFIX);
    return symbol->type == STT_NOTYPE && (str_starts_with(name, ".L") || str_starts_with(name, ".annobin"));
}

/* Only those at the edges of data need to follow it. The others all go to the section's start. */
static void place_mapping_symbol(struct survey *survey, struct code_section *section, const struct section_symbol *mark)
{
    struct function_place place = place_or_prefix_at(survey, section, mark->symbol->value);
    const bool is_data = is_mapping_symbol(survey->edit, mark->symbol, 'd');
    if (!is_in_type_prefix(survey, place))
        place = place_at(survey, section, mark->symbol->value);
    struct code_function *function = place.function == NO_INDEX ? NULL : &survey->functions.items[place.function];
    if (is_data && !is_in_type_prefix(survey, place)) {
        if (!function || place.offset >= function->size) {
            skip_section(section, SKIP_NOT_CODE);
            return;
        }
        function->is_opaque = true;
    }
    if (function && (is_data || function->is_opaque || (function->has_type_prefix && !place.offset)))
        VEC_PUSH(survey->arena, survey->symbols, (struct placed_symbol){mark->index, place});
}

/*
 * Programs measure and copy the code between two labels, so all from the first label to the last must stay. A label
 * between functions is of none of them, and may be the base from which all are found.
 */
static void place_symbols(struct survey *survey, struct code_section *section, struct section_symbols symbols)
{
    uint32_t first_marked = NO_INDEX;
    uint32_t last_marked = 0;
    for (size_t i = 0; i < symbols.len; i++) {
        const struct edit_symbol *symbol = symbols.items[i].symbol;
        if (is_mapping_symbol(survey->edit, symbol, 'x') || is_mapping_symbol(survey->edit, symbol, 'd')) {
            place_mapping_symbol(survey, section, &symbols.items[i]);
            continue;
        }
        const struct function_place place = place_at(survey, section, symbol->value);
        const struct function_place next = place_or_prefix_at(survey, section, symbol->value);
        /* Whether it marks a patch site, and so is of the next function, is seen later. */
        if (is_private_label(symbol) && next.function != NO_INDEX && distance_of(next) < 0 &&
            (place.function == NO_INDEX || place.offset > survey->functions.items[place.function].size)) {
            VEC_PUSH(survey->arena, survey->symbols, (struct placed_symbol){symbols.items[i].index, next});
            continue;
        }
        if (place.function == NO_INDEX || symbol->type == STT_OBJECT) {
            skip_section(section, SKIP_LABELS);
            return;
        }
        VEC_PUSH(survey->arena, survey->symbols, (struct placed_symbol){symbols.items[i].index, place});
        struct code_function *function = &survey->functions.items[place.function];
        const bool is_at_edge = place.offset == 0 || place.offset >= function->size;
        struct code_instruction *instruction = instruction_at(function, place.offset);
        function->is_referenced |= symbol->binding != STB_LOCAL && place.offset == 0;
        if (is_private_label(symbol) && instruction)
            instruction->is_leader = instruction->is_named = true;
        /* A compiler's function may be empty, if all that it did was undefined. */
        const bool is_empty_function = symbol->type == STT_FUNC && survey->producer && place.offset <= function->size;
        if (spans_a_function(symbol) || (is_empty_function && is_at_edge) ||
            (is_private_label(symbol) && (instruction || place.offset == function->size)))
            continue;
        if (is_at_edge)
            skip_section(section, SKIP_LABELS);
        if (first_marked == NO_INDEX)
            first_marked = place.function;
        last_marked = place.function;
    }
    for (uint32_t i = first_marked; i <= last_marked; i++)
        forbid_moving(&survey->functions.items[i], SKIP_LABELS);
}

/* Other personality routines may have tables of another form. */
static bool is_known_personality(const char *name)
{
    static const char *const known[] = {"__gxx_personality_v0", "__gcc_personality_v0", "rust_eh_personality",
                                        "__gnat_personality_v0"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_ends_with(str_of(name), known[i]))
            return true;
    return false;
}

static bool is_boundary(const struct code_function *function, uint64_t offset)
{
    return offset == function->size || instruction_at(function, offset);
}

static bool read_exception_table(struct survey *survey, struct code_function *function, const struct fde *fde)
{
    const uint32_t personality = survey->frame->cies.items[fde->cie].personality;
    struct lsda *lsda = ARENA_NEW(survey->arena, struct lsda);
    if (!is_known_personality(survey->edit->symbols.items[personality].name) ||
        !is_plain_data(&survey->edit->sections.items[fde->lsda.section], ".gcc_except_table") ||
        !lsda_read(lsda, survey->edit, fde->lsda, relocation_order_of(survey, fde->lsda.section)))
        return false;
    for (size_t i = 0; i < lsda->sites.len; i++) {
        struct call_site *site = &lsda->sites.items[i];
        const uint64_t lead = fde->code.offset - function->start;
        *site = (struct call_site){site->start + lead, site->end + lead,
                                   site->landing_pad ? site->landing_pad + lead : 0, site->action};
        struct code_instruction *pad = instruction_at(function, site->landing_pad);
        if (!pad || !is_boundary(function, site->start) || !is_boundary(function, site->end))
            return false;
        if (site->landing_pad)
            pad->is_leader = pad->is_named = pad->is_entry = pad->is_landing_pad = true;
    }
    function->lsda = lsda;
    return true;
}

static void attach_fde(struct survey *survey, uint32_t index)
{
    const struct fde *fde = &survey->frame->fdes.items[index];
    if (survey->section_by_index[fde->code.section] == NO_INDEX)
        return;
    struct code_section *section = &survey->sections.items[survey->section_by_index[fde->code.section]];
    if (!section->is_decoded)
        return;
    const struct function_place place = place_at(survey, section, fde->code.offset);
    struct code_function *function = place.function == NO_INDEX ? NULL : &survey->functions.items[place.function];
    if (!function || fde->size > function->size || (place.offset && place.offset + fde->size > function->size)) {
        skip_section(section, SKIP_UNWIND);
        return;
    }
    VEC_PUSH(survey->arena, survey->references,
             (struct relocated_reference){survey->frame->section, fde->code_relocation, place});
    if (fde->size == 0 && (place.offset == 0 || place.offset == function->size))
        return;
    if (place.offset + fde->size != function->size || function->fde != NO_INDEX ||
        !fix_entry_nops(function, place.offset)) {
        forbid_moving(function, SKIP_UNWIND);
        return;
    }
    function->fde = index;
    if (fde->lsda.section && !read_exception_table(survey, function, fde))
        forbid_moving(function, SKIP_EXCEPTIONS);
}

/*
 * Assembly at the top level of a C file shows by having no unwind table where the rest has. The entries of clang's
 * tables for control-flow integrity are found by their distance from the first, and show by the traps that fill them,
 * or by being a lone jump with no unwind table.
 */
static bool is_compiled(const struct survey *survey, const struct code_function *function)
{
    const size_t count = function->instruction_count;
    if (count > 2 && function->size <= survey->machine->usual_alignment &&
        function->instructions[count - 1].decoded.is_filler && function->instructions[count - 2].decoded.is_filler)
        return false;
    if (count && function->fde == NO_INDEX && survey->machine->instruction_alignment > 1 &&
        count <= 1U + function->instructions[0].decoded.is_landing_mark &&
        function->instructions[count - 1].decoded.flow == FLOW_JUMP)
        return false;
    return function->fde != NO_INDEX ? survey->producer != PRODUCER_UNKNOWN
                                     : survey->producer == PRODUCER_COMPILER && !survey->frame->fdes.len;
}

void find_functions(struct survey *survey)
{
    const struct edit *edit = survey->edit;
    VEC(struct section_symbol) found = {0};
    for (uint32_t i = 1; i < edit->symbols.len; i++) {
        const struct edit_symbol *symbol = &edit->symbols.items[i];
        const uint32_t section = survey->section_by_index[symbol->section];
        if (section != NO_INDEX && (symbol->type != STT_SECTION || symbol->value))
            VEC_PUSH(survey->arena, found, (struct section_symbol){section, i, symbol});
    }
    const struct buckets buckets = BUCKETS_BY(survey->arena, survey->sections.len, found.items, found.len, section);
    const struct section_symbol *sorted =
        sorted_by_bucket(survey->arena, &buckets, survey->sections.len, found.items, sizeof *sorted, compare_symbols);

    struct decoder decoder = {.survey = survey};
    for (uint32_t i = 0; i < survey->sections.len; i++) {
        struct code_section *section = &survey->sections.items[i];
        const struct section_symbols symbols = {sorted + buckets.starts[i], bucket(&buckets, i).len};
        add_functions(survey, i, symbols);
        section->is_decoded = !section->skip && decode_section(&decoder, section);
        if (section->is_decoded)
            place_symbols(survey, section, symbols);
        else
            skip_section(section, SKIP_NOT_CODE);
    }
    for (uint32_t i = 0; i < survey->frame->fdes.len; i++)
        attach_fde(survey, i);
    for (struct code_function *function = survey->functions.items; function < VEC_END(survey->functions); function++)
        function->is_compiled = is_compiled(survey, function);
    for (uint32_t i = 0; i < survey->functions.len; i++)
        if (survey->functions.items[i].is_opaque &&
            survey->sections.items[survey->functions.items[i].section].is_decoded)
            hold_opaque_function(survey, i);
    survey->jump_boundary = find_jump_boundary(survey);
}
