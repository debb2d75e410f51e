#include <elf.h>

#include "rewrite/verify/target.h"

static bool are_opposite(uint16_t condition, uint16_t other)
{
    return (condition ^ other) == 1;
}

static size_t field_size(const struct instruction *instruction)
{
    return !instruction->use ? 0 : instruction->is_short ? instruction->relative_bias : 4;
}

static bool differ_only_in_field(const struct instruction *instruction, const uint8_t *a, const uint8_t *b)
{
    const size_t after = instruction->relative_at + field_size(instruction);
    return memcmp(a, b, instruction->relative_at) == 0 &&
           memcmp(a + after, b + after, instruction->length - after) == 0;
}

static bool fills_field(const struct instruction *instruction, const struct side_relocation *relocation)
{
    return relocation->size == field_size(instruction);
}

/* It goes by the opcode before the field. */
static struct relocation_use use_of_relocation(struct bytes code, const struct side_relocation *relocation)
{
    const uint64_t at = relocation->offset <= code.len ? relocation->offset : 0;
    const unsigned last = at >= 1 ? code.data[at - 1] : 0;
    const unsigned before = at >= 2 ? code.data[at - 2] : 0;
    const enum address_use use = last == 0xe8                                         ? USE_CALL
                                 : last == 0xe9 || (before == 0x0f && last >> 4 == 8) ? USE_JUMP
                                 : before == 0x8d                                     ? USE_ADDRESS
                                                                                      : USE_ACCESS;
    return (struct relocation_use){use, relocation->size};
}

static bool starts_tls_sequence(uint32_t type)
{
    return type == R_X86_64_TLSGD || type == R_X86_64_TLSLD;
}

/*
 * In a pattern, S is a field that names a slot, R one that names the runtime, and P a push of the operand of the
 * branch that follows. Two digits are a byte. Before a mark, the stack pointer moves: down or up by a word with 'v'
 * and '^', and by the red zone with '<' and '>'.
 */
struct snippet_form {
    const char *pattern;
    unsigned destroys; /* flags */
    enum snippet_place place;
};

static const struct snippet_form forms[] = {
    {"48ff05S", FLAG_OTHERS, ANYWHERE},
    {"833dS007505e8R", ALL_FLAGS, ON_ENTRY},
    {"Pve8R^0f1f05S", 0, BEFORE_CALL},
    {"488d642480<Pve8R^0f1f05S488da42480000000", 0, BEFORE_JUMP},
    {"488d642480<50v488b05S488d4001488905S58^488da42480000000", 0, ANYWHERE},
};

enum { FIELD_SIZE = 4, LONGEST_LEAD = 24 };

static bool names(const struct side *side, const struct side_relocation *relocation, const char *prefix)
{
    const struct side_symbol *symbol = &side->symbols[relocation->symbol];
    return symbol->identity >= side->original_symbol_count && symbol->elf.is_undefined &&
           relocation->kind == RELOCATION_RELATIVE && relocation->size == FIELD_SIZE &&
           strncmp(symbol->elf.name, prefix, strlen(prefix)) == 0;
}

static bool match_field(struct snippet_match *match, const struct side *side, uint64_t offset,
                        struct relocation_span relocations, char kind)
{
    const struct side_relocation *relocation = VEC_AT(relocations, match->relocation_count);
    if (match->relocation_count++ == relocations.len || relocation->offset != offset + match->length)
        return false;
    match->length += FIELD_SIZE;
    if (kind == 'S') {
        /* The field counts from the end of its instruction, which in this one form has a byte more. */
        const uint64_t slot = relocation->addend + FIELD_SIZE + (match->place == ON_ENTRY);
        const bool is_same = !match->slots || (match->slots->symbol == relocation->symbol && match->slot == slot);
        match->slots = relocation;
        match->slot = slot;
        return is_same && names(side, relocation, "__hotcold_slots_");
    }
    return relocation->addend + FIELD_SIZE == 0 &&
           names(side, relocation, match->place == ON_ENTRY ? "__hotcold_first_run" : "__hotcold_branch");
}

static bool match_push(struct snippet_match *match, const struct side *side, struct bytes code, uint64_t offset,
                       struct relocation_span relocations)
{
    struct instruction push;
    const struct bytes rest = bytes_part(code, match->length, code.len - match->length);
    if (!side->machine->decode(rest, &push) || push.flow != FLOW_NEXT)
        return false;
    match->operand = bytes_part(rest, 0, push.length);
    match->length += push.length;
    while (match->relocation_count < relocations.len &&
           relocations.items[match->relocation_count].offset < offset + match->length)
        match->relocation_count++;
    return true;
}

static unsigned hex_digit(char c)
{
    return (unsigned)(is_digit(c) ? c - '0' : c - 'a' + 10);
}

static bool match_form(struct snippet_match *match, const char *pattern, const struct side *side, struct bytes code,
                       uint64_t offset, struct relocation_span relocations)
{
    uint64_t depth = 0;
    for (const char *at = pattern; *at; at++) {
        if (match->length >= code.len)
            return false;
        if (*at == 'S' || *at == 'R') {
            if (!match_field(match, side, offset, relocations, *at))
                return false;
        } else if (*at == 'P') {
            if (!match_push(match, side, code, offset, relocations))
                return false;
        } else if (*at == '<' || *at == 'v' || *at == '^') {
            depth = *at == '<' ? depth + 128 : *at == 'v' ? depth + 8 : depth - 8;
            match->depths[match->depth_count].at = match->length;
            match->depths[match->depth_count++].depth = depth;
        } else if (code.data[match->length++] != hex_digit(at[0]) * 16 + hex_digit(at[1])) {
            return false;
        } else {
            at++;
        }
    }
    return match->length <= code.len && (match->relocation_count == relocations.len ||
                                         relocations.items[match->relocation_count].offset >= offset + match->length);
}

/* Most instructions are told from a snippet by their first bytes, or by the relocations ahead. */
static bool may_be_snippet(const struct side *side, struct section_place place, uint64_t end,
                           struct relocation_span relocations)
{
    const uint8_t *code = side->sections[place.section].bytes.data + place.offset;
    if (end - place.offset < 3 ||
        (code[0] != 0xff && code[1] != 0xff && code[2] != 0xff && code[1] != 0x3d && code[2] != 0x64))
        return false;
    for (size_t i = 0; i < 2 && i < relocations.len && relocations.items[i].offset < place.offset + LONGEST_LEAD; i++)
        if (side->symbols[relocations.items[i].symbol].identity >= side->original_symbol_count)
            return true;
    return false;
}

static bool match_snippet(struct snippet_match *match, const struct side *side, struct section_place place,
                          uint64_t end, struct relocation_span relocations)
{
    if (!may_be_snippet(side, place, end, relocations))
        return false;
    for (const struct snippet_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        *match = (struct snippet_match){form->place, form->destroys};
        if (match_form(match, form->pattern, side, bytes_at(side, place, end - place.offset), place.offset,
                       relocations))
            return true;
    }
    return false;
}

/* The two differ in the operation of their ModR/M byte. */
static bool pushes_operand_of(const struct snippet_match *match, struct bytes branch)
{
    const struct bytes push = match->operand;
    const size_t modrm = str_find(str_of_bytes(push), '\xff') + 1;
    return branch.len == push.len && modrm < push.len && memcmp(branch.data, push.data, modrm) == 0 &&
           push.data[modrm] == ((branch.data[modrm] & 0xc7) | 0x30) &&
           memcmp(branch.data + modrm + 1, push.data + modrm + 1, push.len - modrm - 1) == 0;
}

const struct check_target x86_64_check_target = {
    .are_opposite = are_opposite,
    .differ_only_in_field = differ_only_in_field,
    .fills_field = fills_field,
    .use_of_relocation = use_of_relocation,
    .starts_tls_sequence = starts_tls_sequence,
    .match_snippet = match_snippet,
    .reads_operand_of = pushes_operand_of,
    .result_registers = 1 << 0,                              /* %rax */
    .argument_registers = 1 << 5 | 1 << 4 | 1 << 1 | 1 << 2, /* %rdi, %rsi, %rdx and %rcx */
    .saved_registers = 1 << 3 | 1 << 6 | 0xf000,             /* %rbx, %rbp, and %r12 to %r15 */
    .frame_column = 6,
    .stack_column = 7,
    .longest_tls_sequence = 4, /* in the large code model */
    .least_alignment = 2,
    .usual_alignment = 16,
};
