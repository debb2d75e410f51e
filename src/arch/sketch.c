#include "arch/sketch.h"

#include "arch/shape.h"
#include "base/arith.h"

/* Every hash here is stored in profiles. A change to one would make them all fit worse. */
enum feature_kind {
    FEATURE_FAMILY = 1,
    FEATURE_CONSTANT,
    FEATURE_LOAD,
    FEATURE_STORE,
    FEATURE_FIELD,
    FEATURE_NAME,
    FEATURE_NAME_AGAIN,
    FEATURE_RELATION,
    FEATURE_INDIRECT,
};

static inline uint32_t feature(enum feature_kind kind, uint64_t value)
{
    return UINT32_C(1) << ((value * 16 + kind) * UINT64_C(0x9e3779b97f4a7c15) >> 59);
}

static uint32_t hash_text(struct str text)
{
    uint64_t hash = text.len;
    for (; text.len >= sizeof hash; text = str_from(text, sizeof hash))
        hash = hash_combine(hash, load_uint((const uint8_t *)text.text, sizeof hash, LITTLE_ENDIAN_ORDER));
    return (uint32_t)hash_combine(hash, load_uint((const uint8_t *)text.text, text.len, LITTLE_ENDIAN_ORDER));
}

static uint16_t anchor_of(uint32_t hash)
{
    return (uint16_t)(hash % UINT16_MAX + 1);
}

/* A mangled name's leading identifiers. They outlast a change of parameters, of qualifiers and of Rust's hash. */
static struct str leading_identifiers(struct str name)
{
    if (!str_starts_with(name, "_Z"))
        return name;
    size_t start = 2;
    while (start < name.len && name.text[start] && strchr("NKVROL", name.text[start]))
        start++;
    size_t end = start + (str_starts_with(str_from(name, start), "St") ? 2 : 0);
    while (end < name.len && is_digit(name.text[end]) && !str_starts_with(str_from(name, end), "17h")) {
        size_t len = 0;
        for (; end < name.len && is_digit(name.text[end]) && len < name.len; end++)
            len = len * 10 + (size_t)(name.text[end] - '0');
        end += (size_t)min_u64(len, name.len - end);
        if (name.text[2] != 'N')
            break;
    }
    return end > start ? str_from(str_head(name, end), start) : name;
}

bool never_returns(struct str name)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "err",
                                        "errx",
                                        "_ZSt9terminatev",
                                        "__stack_chk_fail_local"};
    for (size_t i = 0; name.len > 1 && i < COUNT_OF(names); i++)
        if (name.text[0] == names[i][0] && name.text[1] == names[i][1] && str_is(name, names[i]))
            return true;
    return false;
}

/* A guess, which is enough here. */
static bool seems_not_to_return(struct str name, struct str identifiers)
{
    return never_returns(name) || has_text(identifiers, "__throw_") || str_starts_with(identifiers, "4core9panicking");
}

struct referent referent_of_symbol(struct str name)
{
    name = str_head(name, (size_t)min_u64(str_find(name, '.'), str_find(name, '@')));
    const struct str identifiers = leading_identifiers(name);
    return (struct referent){hash_text(name), NO_INDEX, anchor_of(hash_text(identifiers)), REFERENT_SYMBOL,
                             .never_returns = seems_not_to_return(name, identifiers)};
}

struct referent referent_of_data(struct bytes data)
{
    enum { SHORTEST = 2, LONGEST = 48 };
    size_t len = 0;
    while (len < data.len && len < LONGEST &&
           (data.data[len] == '\n' || data.data[len] == '\t' || (data.data[len] >= ' ' && data.data[len] <= '~')))
        len++;
    if (len < SHORTEST || (len < LONGEST && (len == data.len || data.data[len])))
        return (struct referent){.function = NO_INDEX, .kind = REFERENT_UNNAMED};
    const uint32_t hash = hash_text(str_head(str_of_bytes(data), len));
    return (struct referent){hash, NO_INDEX, anchor_of(hash), REFERENT_STRING};
}

bool shape_of_code(uint64_t *shape, const struct sketch_source *source)
{
    const struct code_part *part = &source->parts[0];
    *shape = shape_start(part->code.len);
    struct instruction instruction;
    for (size_t at = 0; at < part->code.len; at += instruction.length) {
        if (!source->machine->decode(bytes_part(part->code, at, part->code.len - at), &instruction))
            return false;
        if (instruction.use == USE_JUMP)
            *shape = shape_add(*shape, part->code.len, at, &instruction,
                               source->is_relocated(source->context, part->address + at + instruction.relative_at));
    }
    return part->code.len > 0;
}

/* One instruction, as the block that it would be alone. Its `taken` is an offset. */
struct sketch_step {
    struct sketch_block block;
    bool is_padding;
};

struct sketcher_state {
    const struct sketch_source *source;
    uint32_t frame_registers; /* a mask */
};

static bool is_in_frame(const struct sketcher_state *state, const struct operand *operand)
{
    return operand->base != NO_REGISTER && (state->frame_registers >> operand->base & 1);
}

static uint32_t features_of_operand(const struct sketcher_state *state, const struct operation *operation,
                                    const struct operand *operand, const struct referent *referent)
{
    const bool is_address = referent->kind && operand->field_at == referent->field_at;
    if (operand->kind == OPERAND_CONSTANT) {
        /* There are many ways to write 0, and to count by 1. */
        const bool is_step = operation->family == FAMILY_SUM && operand->number >= -1 && operand->number <= 1;
        const uint64_t value =
            operation->kind == OPERATION_SUBTRACT ? -(uint64_t)operand->number : (uint64_t)operand->number;
        return is_address || is_step || !value ? 0 : feature(FEATURE_CONSTANT, (uint32_t)value);
    }
    if (operand->kind != OPERAND_MEMORY || is_in_frame(state, operand) || is_address)
        return 0;
    if (operation->kind == OPERATION_ADDRESS)
        return operand->number < -1 || operand->number > 1 ? feature(FEATURE_CONSTANT, (uint32_t)operand->number) : 0;
    return feature(operand == &operation->result ? FEATURE_STORE : FEATURE_LOAD, operand->size) |
           feature(FEATURE_FIELD, (uint32_t)operand->number);
}

static uint32_t features_of(struct sketcher_state *state, const struct operation *operation,
                            const struct referent *referent)
{
    const struct machine *machine = state->source->machine;
    if (operation->result.kind == OPERAND_REGISTER && operation->result.base == machine->frame_register &&
        operation->inputs[0].kind == OPERAND_REGISTER && operation->inputs[0].base == machine->stack_register)
        state->frame_registers |= 1U << machine->frame_register;
    if (operation->result.kind == OPERAND_REGISTER && is_in_frame(state, &operation->result))
        return 0;
    return (operation->family > FAMILY_SUM ? feature(FEATURE_FAMILY, operation->family) : 0) |
           (referent->kind >= REFERENT_SYMBOL
                ? feature(FEATURE_NAME, referent->hash) | feature(FEATURE_NAME_AGAIN, referent->hash >> 8)
                : 0) |
           features_of_operand(state, operation, &operation->result, referent) |
           features_of_operand(state, operation, &operation->inputs[0], referent) |
           features_of_operand(state, operation, &operation->inputs[1], referent);
}

/* NO_INDEX if it is in none of the parts. */
static uint32_t offset_of_address(const struct sketch_source *source, uint64_t address)
{
    uint64_t base = 0;
    for (size_t i = 0; i < source->part_count; base += source->parts[i++].code.len)
        if (address - source->parts[i].address < source->parts[i].code.len)
            return (uint32_t)(base + address - source->parts[i].address);
    return NO_INDEX;
}

static enum block_ending ending_of(const struct instruction *instruction, const struct referent *referent, bool stays)
{
    switch (instruction->flow) {
    case FLOW_CALL:
        return referent->never_returns ? ENDS_STOP : ENDS_CALL;
    case FLOW_CONDITIONAL:
        return ENDS_BRANCH;
    case FLOW_JUMP:
        return stays ? ENDS_JUMP : !instruction->use ? ENDS_SWITCH : referent->never_returns ? ENDS_STOP : ENDS_LEAVE;
    case FLOW_RETURN:
        return ENDS_LEAVE;
    case FLOW_TRAP:
        return ENDS_STOP;
    default:
        return ENDS_OPEN;
    }
}

static struct sketch_step read_step(struct sketcher_state *state, uint64_t address, struct bytes code,
                                    const struct instruction *instruction)
{
    const struct sketch_source *source = state->source;
    struct sketch_step step = {{.taken = NO_INDEX, .callee = NO_INDEX}, instruction->is_nop || instruction->is_filler};
    struct sketch_block *block = &step.block;
    if (step.is_padding)
        return step;
    if (instruction->use == USE_JUMP && !source->is_relocated(source->context, address + instruction->relative_at))
        block->taken = offset_of_address(source, address + (uint64_t)(int64_t)instruction->distance);
    struct operation operation;
    struct referent referent = {.function = NO_INDEX};
    source->machine->describe(code, &operation);
    if (block->taken == NO_INDEX)
        referent = source->referent(source->context, address, instruction, &operation);
    block->ending = (uint8_t)ending_of(instruction, &referent, block->taken != NO_INDEX);
    /* A branch to a cold part would otherwise bear its function's name. */
    if (block->ending == ENDS_BRANCH) {
        block->relation = (uint8_t)source->machine->relation_of(instruction->condition);
        block->features = feature(FEATURE_RELATION, block->relation / 2U);
        return step;
    }
    block->features = features_of(state, &operation, &referent);
    block->anchor = referent.anchor;
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) {
        block->callee = referent.function;
        block->features |= instruction->use ? 0 : feature(FEATURE_INDIRECT, instruction->flow);
    }
    return step;
}

static void join_step(struct sketch_block *block, const struct sketch_block *step)
{
    block->features |= step->features;
    /* Of several, the choice must not depend on their order. */
    if (step->anchor > block->anchor || (step->anchor && step->ending != ENDS_OPEN))
        block->anchor = step->anchor;
    block->taken = step->taken;
    block->ending = step->ending;
    block->relation = step->relation;
    block->last = step->start;
    block->callee = step->callee;
}

struct sketch_steps {
    VEC_FIELDS(struct sketch_step);
};

static void join_steps(struct sketch *sketch, struct arena *arena, const struct sketch_steps *steps,
                       uint32_t *by_offset)
{
    for (const struct sketch_step *step = steps->items; step < VEC_END(*steps); step++) {
        struct sketch_block *block = sketch->blocks.len ? &sketch->blocks.items[sketch->blocks.len - 1] : NULL;
        const bool is_target = by_offset[step->block.start];
        if (!block || is_target || (block->ending != ENDS_OPEN && (!step->is_padding || runs_on(block)))) {
            by_offset[step->block.start] = (uint32_t)sketch->blocks.len + 2;
            VEC_PUSH(arena, sketch->blocks, step->block);
        } else if (!step->is_padding) {
            join_step(block, &step->block);
        }
    }
    for (struct sketch_block *block = sketch->blocks.items; block < VEC_END(sketch->blocks); block++)
        if (block->taken != NO_INDEX)
            block->taken = by_offset[block->taken] - 2;
}

bool sketch_code(struct sketch *sketch, struct arena *arena, const struct sketch_source *source)
{
    enum { USUAL_LENGTH = 3 };
    uint64_t size = 0;
    for (size_t i = 0; i < source->part_count; i++)
        size += source->parts[i].code.len;
    if (!source->parts[0].code.len || size >= NO_INDEX / 4)
        return false;
    sketch->blocks.len = 0;
    sketch->size = (uint32_t)source->parts[0].code.len;
    sketch->end = (uint32_t)size;
    struct arena *scratch = arena_new();
    struct sketcher_state state = {source, 1U << source->machine->stack_register};
    struct sketch_steps steps = {0};
    VEC_RESERVE(scratch, steps, (size_t)size / USUAL_LENGTH);
    /* 1 at a branch's target, and then 2 more than its block. Within an instruction that comes to NO_INDEX. */
    uint32_t *by_offset = ARENA_ARRAY(scratch, uint32_t, (size_t)size);
    uint32_t offset = 0;
    bool ok = true;
    for (const struct code_part *part = source->parts; part < source->parts + source->part_count; part++) {
        struct instruction instruction;
        for (size_t at = 0; ok && at < part->code.len; at += instruction.length, offset += instruction.length) {
            const struct bytes code = bytes_part(part->code, at, part->code.len - at);
            ok = source->machine->decode(code, &instruction);
            if (!ok)
                break;
            struct sketch_step step = read_step(&state, part->address + at, code, &instruction);
            step.block.start = step.block.last = offset;
            if (step.block.taken != NO_INDEX)
                by_offset[step.block.taken] = 1;
            VEC_PUSH(scratch, steps, step);
        }
    }
    if (ok)
        join_steps(sketch, arena, &steps, by_offset);
    arena_free(scratch);
    return ok;
}

/* A block's first byte holds its ending, and above that its relation and these. */
enum { RELATION_SHIFT = 3, PART_MASK = 7, HAS_ANCHOR = 64, HAS_FEATURES = 128 };

void pack_sketch(struct buffer *out, const struct sketch *sketch)
{
    enum { LONGEST_BLOCK = 17 };
    buffer_put_uleb(out, sketch->size);
    uint8_t *const start = (uint8_t *)buffer_reserve(out, sketch->blocks.len * LONGEST_BLOCK);
    uint8_t *at = start;
    for (uint32_t i = 0; i < sketch->blocks.len; i++) {
        const struct sketch_block *block = &sketch->blocks.items[i];
        *at++ = (uint8_t)(block->ending | block->relation << RELATION_SHIFT | (block->anchor ? HAS_ANCHOR : 0) |
                          (block->features ? HAS_FEATURES : 0));
        at = store_uleb(at, sketch_block_size(sketch, i));
        if (has_taken(block))
            at = store_uleb(at, encode_successor(i, block->taken));
        store_uint(at, sizeof block->anchor, LITTLE_ENDIAN_ORDER, block->anchor);
        at += block->anchor ? sizeof block->anchor : 0;
        store_uint(at, sizeof block->features, LITTLE_ENDIAN_ORDER, block->features);
        at += block->features ? sizeof block->features : 0;
    }
    out->len += (size_t)(at - start);
}

bool unpack_sketch(struct sketch *sketch, struct arena *arena, struct bytes packed)
{
    struct cursor cursor = cursor_over(packed);
    const uint64_t size = cursor_uleb(&cursor);
    uint64_t end = 0;
    uint64_t farthest = 0;
    sketch->blocks.len = 0;
    while (cursor_left(&cursor)) {
        const unsigned head = (unsigned)cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER);
        struct sketch_block block = {.start = (uint32_t)end,
                                     .taken = NO_INDEX,
                                     .ending = head & PART_MASK,
                                     .relation = head >> RELATION_SHIFT & PART_MASK,
                                     .last = (uint32_t)end,
                                     .callee = NO_INDEX};
        const uint64_t len = cursor_uleb(&cursor);
        const uint64_t code = has_taken(&block) ? cursor_uleb(&cursor) : 0;
        if (code) {
            const uint64_t taken = decode_successor((uint32_t)sketch->blocks.len, code);
            farthest = max_u64(farthest, taken);
            block.taken = (uint32_t)taken;
        }
        if (head & HAS_ANCHOR)
            block.anchor = (uint16_t)cursor_uint(&cursor, sizeof block.anchor, LITTLE_ENDIAN_ORDER);
        if (head & HAS_FEATURES)
            block.features = (uint32_t)cursor_uint(&cursor, sizeof block.features, LITTLE_ENDIAN_ORDER);
        accumulate(&end, len);
        cursor.failed |= !len || end >= NO_INDEX || block.ending >= ENDING_COUNT || block.relation >= RELATION_COUNT ||
                         (block.relation && block.ending != ENDS_BRANCH) || !block.anchor != !(head & HAS_ANCHOR) ||
                         !block.features != !(head & HAS_FEATURES);
        VEC_PUSH(arena, sketch->blocks, block);
    }
    sketch->size = (uint32_t)size;
    sketch->end = (uint32_t)end;
    return !cursor.failed && farthest < sketch->blocks.len && size && size <= end;
}

uint32_t sketch_block_at(const struct sketch *sketch, uint64_t offset)
{
    size_t after = 1;
    BISECT(after, sketch->blocks.len, sketch->blocks.items[after].start <= offset);
    return (uint32_t)after - 1;
}
