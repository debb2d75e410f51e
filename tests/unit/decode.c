#include "arch/machine.h"
#include "base/map.h"
#include "unit.h"

#include <elf.h>

#define CODE(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

enum { RAX = 0, RDX = 1, RDI = 5, LONGEST = 15 };

static bool same_instruction(const struct instruction *a, const struct instruction *b)
{
    return a->distance == b->distance && a->length == b->length && a->relative_at == b->relative_at &&
           a->relative_bias == b->relative_bias && a->is_short == b->is_short && a->operands_at == b->operands_at &&
           a->condition == b->condition && a->flow == b->flow && a->use == b->use &&
           a->is_plain_branch == b->is_plain_branch && a->is_nop == b->is_nop && a->is_filler == b->is_filler &&
           a->is_landing_mark == b->is_landing_mark && a->flags_read == b->flags_read && a->flags_set == b->flags_set;
}

static bool same_operand(const struct operand *a, const struct operand *b)
{
    return a->number == b->number && a->kind == b->kind && a->size == b->size && a->base == b->base &&
           a->index == b->index && a->scale == b->scale && a->field_at == b->field_at && a->field_size == b->field_size;
}

static bool same_operation(const struct operation *a, const struct operation *b)
{
    return a->kind == b->kind && a->reads == b->reads && a->writes == b->writes &&
           same_operand(&a->result, &b->result) && same_operand(&a->inputs[0], &b->inputs[0]) &&
           same_operand(&a->inputs[1], &b->inputs[1]);
}

/* Returns where its operands start, or 0 if it is no instruction. */
static size_t compare_decodings(const struct machine *machine, struct bytes code, size_t *differences)
{
    struct instruction fresh;
    struct instruction cached;
    struct operation fresh_operation;
    struct operation cached_operation;
    const bool is_valid = machine->decode_afresh(code, &fresh, &fresh_operation);
    if (machine->decode(code, &cached) != is_valid) {
        ++*differences;
    } else if (is_valid) {
        machine->describe(code, &cached_operation);
        *differences += !same_instruction(&fresh, &cached) || !same_operation(&fresh_operation, &cached_operation);
    }
    return is_valid ? fresh.operands_at : 0;
}

/* Each instruction is tried again with other operands and cut short, and so many that the cache fills up. */
UNIT_TEST(the_cache_of_the_decoder_answers_as_a_fresh_decoding_does)
{
    static const uint8_t leads[][2] = {{0x90, 0x90}, {0x48, 0x8b}, {0x48, 0x83}, {0x66, 0x0f}, {0xf3, 0x0f},
                                       {0x0f, 0x0f}, {0x0f, 0x3a}, {0xc4, 0xe3}, {0x62, 0xf1}, {0x8f, 0xe8}};
    const struct machine *machine = machine_for(EM_X86_64, true);
    size_t differences = 0;
    size_t valid = 0;
    uint64_t random = 1;
    for (size_t i = 0; i < 100000; i++) {
        uint8_t code[LONGEST];
        for (size_t k = 0; k < LONGEST; k++)
            code[k] = (uint8_t)(random = hash_combine(random, k));
        memcpy(code, leads[random % COUNT_OF(leads)], (random >> 8) % 3);
        const size_t operands = compare_decodings(machine, (struct bytes){code, LONGEST}, &differences);
        valid += operands != 0;
        for (size_t round = 0; operands && round < 3; round++) {
            for (size_t k = operands; k < LONGEST; k++)
                code[k] = round ? (uint8_t)(random = hash_combine(random, k)) : UINT8_MAX;
            compare_decodings(machine, (struct bytes){code, round < 2 ? LONGEST : random % LONGEST}, &differences);
        }
    }
    CU_ASSERT(valid > 50000);
    CU_ASSERT_EQUAL(differences, 0);
}

static struct operation operation_of(struct bytes code)
{
    struct operation operation;
    machine_for(EM_X86_64, true)->describe(code, &operation);
    return operation;
}

UNIT_TEST(an_operation_says_where_values_go)
{
    struct operation is = operation_of(CODE("\x48\x63\x44\xba\xfc")); /* movslq -4(%rdx,%rdi,4), %rax */
    CU_ASSERT(is.kind == OPERATION_MOVE && is.result.base == RAX && is.writes == 1U << RAX && !is.reads);
    CU_ASSERT(is.inputs->kind == OPERAND_MEMORY && is.inputs->base == RDX && is.inputs->index == RDI &&
              is.inputs->scale == 4 && is.inputs->size == 4 && is.inputs->number == -4);
    is = operation_of(CODE("\x48\x0f\x44\xc2")); /* cmove %rdx, %rax */
    CU_ASSERT(is.kind == OPERATION_SELECT && is.inputs[0].base == RAX && is.inputs[1].base == RDX);
    is = operation_of(CODE("\x48\x98")); /* cltq */
    CU_ASSERT(is.kind == OPERATION_MOVE && is.result.base == RAX && is.inputs->base == RAX);
    is = operation_of(CODE("\x66\x48\x0f\x6e\xc2")); /* movq %rdx, %xmm0 */
    CU_ASSERT(is.kind == OPERATION_OTHER && is.reads == 1U << RDX && !is.writes);
    CU_ASSERT_FALSE(operation_of(CODE("\x31\xd2")).reads);            /* xor %edx, %edx */
    CU_ASSERT_FALSE(operation_of(CODE("\x83\xca\xff")).reads);        /* or $-1, %edx */
    CU_ASSERT(operation_of(CODE("\x83\xca\x01")).reads != 0);         /* or $1, %edx */
    CU_ASSERT_FALSE(operation_of(CODE("\x0f\x1f\x00")).inputs->kind); /* nopl (%rax) */
}
