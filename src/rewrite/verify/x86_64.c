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
    if (relocation->kind != RELOCATION_RELATIVE)
        return (struct relocation_use){USE_ADDRESS};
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

enum { FIELD_SIZE = 4, WORD = 8, RED_ZONE = 128, FIRST_SLOT = -128, SLOTS_OF_BRANCH = 3 };

struct snippet_reader {
    struct snippet_match *match;
    const struct side *side;
    struct bytes code;
    uint64_t offset; /* of that, in its section */
    struct relocation_span relocations;
};

static struct bytes rest_of(const struct snippet_reader *reader)
{
    return bytes_part(reader->code, reader->match->length, reader->code.len - reader->match->length);
}

#define TAKE(reader, text) take(reader, text, sizeof(text) - 1)

static inline bool take(struct snippet_reader *reader, const char *bytes, size_t len)
{
    const struct bytes rest = rest_of(reader);
    if (rest.len < len || memcmp(rest.data, bytes, len) != 0)
        return false;
    reader->match->length += len;
    return true;
}

static bool lower_stack(struct snippet_reader *reader, int64_t bytes)
{
    struct snippet_match *match = reader->match;
    const uint64_t depth = match->depth_count ? match->depths[match->depth_count - 1].depth : 0;
    match->depths[match->depth_count].at = match->length;
    match->depths[match->depth_count].spills_link = false;
    match->depths[match->depth_count++].depth = depth + (uint64_t)bytes;
    return true;
}

/* The name of the new, undefined symbol that a relative field here names; else "". */
static const char *take_field(struct snippet_reader *reader, const struct side_relocation **field)
{
    struct snippet_match *match = reader->match;
    *field = VEC_AT(reader->relocations, match->relocation_count);
    if (match->relocation_count == reader->relocations.len || (*field)->offset != reader->offset + match->length ||
        ((*field)->type != R_X86_64_PC32 && (*field)->type != R_X86_64_PLT32) || rest_of(reader).len < FIELD_SIZE)
        return "";
    match->relocation_count++;
    match->length += FIELD_SIZE;
    const struct side_symbol *symbol = &reader->side->symbols[(*field)->symbol];
    return symbol->identity >= reader->side->original_symbol_count && symbol->elf.is_undefined ? symbol->elf.name : "";
}

static bool take_call(struct snippet_reader *reader, const char *callee, const char *other)
{
    const struct side_relocation *field = NULL;
    struct str name = str_of(TAKE(reader, "\xe8") ? take_field(reader, &field) : "");
    if (!(take_text(&name, callee) || (other && take_text(&name, other))) || !field || field->addend + FIELD_SIZE != 0)
        return false;
    reader->match->destroys |= name.len ? 0 : CONDITION_FLAGS;
    return !name.len || str_is(name, "_sparing_flags");
}

/* ModR/M for `other` and a displacement from %r11. */
static bool take_displacement(struct snippet_reader *reader, unsigned other, int64_t *displacement)
{
    struct cursor cursor = cursor_over(rest_of(reader));
    const uint64_t modrm = cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER) ^ other << 3;
    const uint64_t field = cursor_uint(&cursor, modrm == 0x43 ? 1 : FIELD_SIZE, LITTLE_ENDIAN_ORDER);
    *displacement = modrm == 0x43 ? (int64_t)(field ^ 0x80) - 0x80 : (int32_t)field;
    reader->match->length += cursor.offset;
    return !cursor.failed && (modrm == 0x43 || modrm == 0x83);
}

static void take_push(struct snippet_reader *reader)
{
    struct snippet_match *match = reader->match;
    const struct bytes rest = rest_of(reader);
    size_t at = 0;
    while (at + 2 < rest.len && (rest.data[at] >> 4 == 4 || rest.data[at] == 0x3e || rest.data[at] == 0x64))
        at++;
    at += at < rest.len && rest.data[at] == 0xd5 ? 2 : 0;
    struct instruction push;
    if (at + 2 > rest.len || rest.data[at] != 0xff || (rest.data[at + 1] & 0x38) != 0x30 ||
        !reader->side->machine->decode(rest, &push))
        return;
    match->operand = bytes_part(rest, 0, push.length);
    match->length += push.length;
    while (match->relocation_count < reader->relocations.len &&
           reader->relocations.items[match->relocation_count].offset < reader->offset + match->length)
        match->relocation_count++;
    lower_stack(reader, WORD);
}

/* The runtime pops the target. */
static bool take_branch_count(struct snippet_reader *reader)
{
    struct snippet_match *match = reader->match;
    if (!TAKE(reader, "\x4f\x8d") || !take_displacement(reader, 3, &match->slot) ||
        !take_call(reader, "__hotcold_branch", NULL))
        return false;
    lower_stack(reader, -WORD);
    match->slot_count = SLOTS_OF_BRANCH;
    match->destroys |= FLAG_SCRATCH;
    int64_t back = 0;
    match->leaves_slots = TAKE(reader, "\x4f\x8d");
    return !match->leaves_slots || (take_displacement(reader, 3, &back) && back == -match->slot);
}

static bool take_count(struct snippet_reader *reader)
{
    struct snippet_match *match = reader->match;
    match->slot_count = 1;
    if (TAKE(reader, "\x4b\xff")) {
        match->destroys |= FLAG_OTHERS;
        return take_displacement(reader, 0, &match->slot);
    }
    int64_t again = 0;
    return TAKE(reader, "\x50") && lower_stack(reader, WORD) && TAKE(reader, "\x4b\x8b") &&
           take_displacement(reader, 0, &match->slot) && TAKE(reader, "\x48\x8d\x40\x01\x4b\x89") &&
           take_displacement(reader, 0, &again) && again == match->slot && TAKE(reader, "\x58") &&
           lower_stack(reader, -WORD);
}

static bool take_slot(struct snippet_reader *reader)
{
    struct snippet_match *match = reader->match;
    const struct side_relocation *earlier = match->slots;
    if (!*take_field(reader, &match->slots))
        return false;
    match->slot = (int64_t)(match->slots->addend + FIELD_SIZE);
    return !earlier || (earlier->symbol == match->slots->symbol && earlier->addend == match->slots->addend);
}

static bool take_thread_flag(struct snippet_reader *reader)
{
    const size_t index = reader->match->relocation_count++;
    const struct side_relocation *field = VEC_AT(reader->relocations, index);
    return index < reader->relocations.len && field->offset == reader->offset + reader->match->length &&
           field->type == R_X86_64_TPOFF32 && !field->addend &&
           strcmp(reader->side->symbols[field->symbol].elf.name, "__hotcold_is_known") == 0 && TAKE(reader, "\0\0\0\0");
}

static bool take_segment_body(struct snippet_reader *reader)
{
    struct snippet_match *match = reader->match;
    match->slot_count = match->operand.len ? SLOTS_OF_BRANCH : 1;
    if (match->operand.len)
        return take_call(reader, "__hotcold_segment_branch", NULL) && lower_stack(reader, -WORD) &&
               TAKE(reader, "\x0f\x1f\x05") && take_slot(reader);
    if (TAKE(reader, "\x65\x48\xff\x05")) {
        match->destroys = FLAG_OTHERS;
        return take_slot(reader);
    }
    if (TAKE(reader, "\x50"))
        return lower_stack(reader, WORD) && TAKE(reader, "\x65\x48\x8b\x05") && take_slot(reader) &&
               TAKE(reader, "\x48\x8d\x40\x01\x65\x48\x89\x05") && take_slot(reader) && TAKE(reader, "\x58") &&
               lower_stack(reader, -WORD);
    match->slot_count = 0;
    if (!TAKE(reader, "\x65\x80\x3d") || !*take_field(reader, &match->directory))
        return false;
    match->entry = match->directory->addend + FIELD_SIZE + 1;
    return TAKE(reader, "\0\x74\x0b\x64\x80\x3c\x25") && take_thread_flag(reader) && TAKE(reader, "\0\x75\x05") &&
           take_call(reader, "__hotcold_segment_enter", NULL) && match->destroys;
}

static bool take_scratch_body(struct snippet_reader *reader, bool is_wrapped)
{
    struct snippet_match *match = reader->match;
    match->needs_slots = !TAKE(reader, "\x4c\x8d\x1d");
    if (!match->needs_slots) {
        if (!*take_field(reader, &match->directory) || !take_call(reader, "__hotcold_find", "__hotcold_enter"))
            return false;
        match->entry = match->directory->addend + FIELD_SIZE;
        match->destroys |= FLAG_SCRATCH;
        match->leaves_slots = true;
    }
    const struct bytes rest = rest_of(reader);
    /* With nothing around them, finding and counting are two snippets. */
    const bool counts =
        match->needs_slots || (is_wrapped && rest.len && (rest.data[0] == 0x4b || rest.data[0] == 0x50));
    const bool is_whole = match->operand.len ? take_branch_count(reader) : !counts || take_count(reader);
    match->slot -= FIRST_SLOT;
    return is_whole;
}

/* Most instructions are ruled out at once. */
static bool may_start_snippet(const uint8_t *code)
{
    const uint8_t first = code[0];
    if (first >> 4 == 4)
        return code[1] == 0xff || code[1] == 0x53 || (code[1] == 0x8d && (code[2] == 0x64 || code[2] == 0x1d));
    return first == 0x65 || first == 0xff || first == 0x50 || first == 0x3e || first == 0x64 || first == 0xd5;
}

/* A snippet may step over the red zone, save %r11, push a branch's target, find the slots, and count, in that order. */
static bool match_snippet(struct snippet_match *match, const struct side *side, struct section_place place,
                          uint64_t end, struct relocation_span relocations)
{
    struct snippet_reader reader = {match, side, bytes_at(side, place, end - place.offset), place.offset, relocations};
    if (reader.code.len < FIELD_SIZE || !may_start_snippet(reader.code.data))
        return false;
    memset(match, 0, offsetof(struct snippet_match, depths));
    const bool skips = TAKE(&reader, "\x48\x8d\x64\x24\x80") && lower_stack(&reader, RED_ZONE);
    const bool saves = TAKE(&reader, "\x43\x53") && lower_stack(&reader, WORD);
    take_push(&reader);
    if (!(side->uses_segment ? take_segment_body(&reader) : take_scratch_body(&reader, skips || saves)))
        return false;
    if ((saves && !(TAKE(&reader, "\x43\x5b") && lower_stack(&reader, -WORD))) ||
        (skips && !TAKE(&reader, "\x48\x8d\xa4\x24\x80\0\0\0")))
        return false;
    match->uses_red_zone = !skips && (match->directory || match->depth_count);
    match->destroys &= saves ? CONDITION_FLAGS : ALL_FLAGS;
    return match->relocation_count == relocations.len ||
           relocations.items[match->relocation_count].offset >= place.offset + match->length;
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

static bool has_field(struct relocation_span relocations, uint64_t offset, uint32_t type, uint64_t addend)
{
    return relocations.len && relocations.items->offset == offset && relocations.items->type == type &&
           relocations.items->addend == addend;
}

/* The comparison has the branch's segment, its REX.X and REX.B, and all its operand but the middle of the ModR/M byte.
 */
static bool match_guard(struct guard_match *match, struct bytes code, uint64_t place,
                        struct relocation_span relocations, struct bytes branch)
{
    enum { JNE = 5, LEA_LENGTH = 7 };
    struct str old = str_of_bytes(branch);
    struct str new = str_of_bytes(code);
    const bool is_absolute = !str_starts_with(new, "\x4c\x8d\x1d");
    if (!is_absolute &&
        (new.len < LEA_LENGTH || !has_field(relocations, place + 3, R_X86_64_PC32, 0 - (uint64_t)FIELD_SIZE)))
        return false;
    new = str_from(new, is_absolute ? 0 : LEA_LENGTH);
    take_text(&old, "\x3e");
    if (take_text(&old, "\x64") != take_text(&new, "\x64") || !old.len)
        return false;
    const unsigned rex = (old.text[0] & 0xf0) == 0x40 ? (unsigned)old.text[0] : 0;
    old = str_from(old, rex != 0);
    const unsigned modrm = take_text(&old, "\xff") && old.len ? (uint8_t)old.text[0] : 0;
    const uint8_t head[] = {(uint8_t)((is_absolute ? 0x48 : 0x4c) | (rex & 3)), is_absolute ? 0x81 : 0x39,
                            (uint8_t)((modrm & 0xc7) | (is_absolute ? 0x38 : 0x18))};
    if (((modrm >> 3 & 7) != 2 && (modrm >> 3 & 7) != 4) || new.len < sizeof head + old.len - 1 ||
        memcmp(new.text, head, sizeof head) != 0 || memcmp(new.text + sizeof head, old.text + 1, old.len - 1) != 0)
        return false;
    const size_t length = code.len - new.len + sizeof head + old.len - 1;
    *match = (struct guard_match){length + (is_absolute ? FIELD_SIZE : 0), 1, is_absolute ? CONDITION_FLAGS : ALL_FLAGS,
                                  JNE, is_absolute};
    return !is_absolute || has_field(relocations, place + length, R_X86_64_32S, 0);
}

static enum calling_step calling_step(struct bytes code, const struct operation *operation)
{
    (void)operation;
    struct str text = str_of_bytes(code);
    const bool repeats = take_text(&text, "\xf3");
    if (str_is(text, "\xc3") || str_is(text, "\x0f\x1e\xfa")) /* endbr64 */
        return text.len == 1 ? CALLING_RETURN : CALLING_NONE;
    text = str_from(text, repeats && (text.text[0] & 0xf0) == 0x40);
    if (repeats) /* rdssp and incssp */
        return str_starts_with(text, "\x0f\x1e") || str_starts_with(text, "\x0f\xae") ? CALLING_OTHER : CALLING_NONE;
    return str_is(text, "\x55")                                        ? CALLING_PUSH_FRAME
           : str_is(text, "\x48\x89\xe5")                              ? CALLING_SET_FRAME
           : str_is(text, "\x5d")                                      ? CALLING_POP_FRAME
           : str_is(text, "\x0f\x05") || str_starts_with(text, "\xcd") ? CALLING_OTHER
                                                                       : CALLING_NONE;
}

const struct check_target x86_64_check_target = {
    .are_opposite = are_opposite,
    .differ_only_in_field = differ_only_in_field,
    .fills_field = fills_field,
    .use_of_relocation = use_of_relocation,
    .starts_tls_sequence = starts_tls_sequence,
    .match_snippet = match_snippet,
    .reads_operand_of = pushes_operand_of,
    .match_guard = match_guard,
    .calling_step = calling_step,
    .result_registers = 1 << 0,                              /* %rax */
    .argument_registers = 1 << 5 | 1 << 4 | 1 << 1 | 1 << 2, /* %rdi, %rsi, %rdx and %rcx */
    .saved_registers = 1 << 3 | 1 << 6 | 0xf000,             /* %rbx, %rbp, and %r12 to %r15 */
    .frame_column = 6,
    .stack_column = 7,
    .longest_tls_sequence = 4, /* in the large code model */
    .least_alignment = 2,
    .usual_alignment = 16,
};
