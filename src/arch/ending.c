#include "arch/ending.h"

#include <elf.h>

#include "arch/machine.h"
#include "base/cursor.h"

enum { IS_NOP = ENDING_OPEN + 1, NOTHING_YET };

struct opcode {
    uint32_t mask;
    uint32_t value;
    unsigned ending; /* or IS_NOP */
};

/* In each table the first match wins, and a mask of 0 ends it. */
static const struct opcode aarch64[] = {
    {0xffffffff, 0xd503201f, IS_NOP},        {0xfc000000, 0x14000000, ENDING_CLOSED}, /* b */
    {0xfc000000, 0x94000000, ENDING_CALL},   {0xfee00000, 0xd6200000, ENDING_CALL},   /* bl; blr */
    {0xfe000000, 0xd6000000, ENDING_CLOSED},                                          /* br, ret, eret */
    {0xff800000, 0xd4000000, ENDING_CALL},                                            /* svc, brk, hlt */
    {0xffff0000, 0x00000000, ENDING_CLOSED}, {0, 0, ENDING_OPEN},                     /* udf */
};

static const struct opcode arm[] = {
    {0xffffffff, 0xe320f000, IS_NOP},
    {0xffffffff, 0xe1a00000, IS_NOP},
    {0xff000000, 0xea000000, ENDING_CLOSED}, /* b */
    {0xff000000, 0xeb000000, ENDING_CALL},   /* bl */
    {0xff000000, 0xef000000, ENDING_CALL},   /* svc */
    {0xfe000000, 0xfa000000, ENDING_CALL},   /* blx */
    {0xfffffff0, 0xe12fff30, ENDING_CALL},
    {0xfe108000, 0xe8108000, ENDING_CLOSED}, /* ldm with pc */
    {0xf800f000, 0xe000f000, ENDING_CLOSED}, /* bx, and whatever else writes pc */
    {0xfff000f0, 0xe7f000f0, ENDING_CLOSED}, /* udf */
    {0, 0, ENDING_OPEN},
};

/* An instruction of two halves has the first in its low bits. */
static const struct opcode thumb[] = {
    {0xffffffff, 0xbf00, IS_NOP},
    {0xffffffff, 0x46c0, IS_NOP},
    {0xffffffff, 0x8000f3af, IS_NOP},
    {0xf800, 0xe000, ENDING_CLOSED},         /* b */
    {0xff87, 0x4700, ENDING_CLOSED},         /* bx */
    {0xff87, 0x4780, ENDING_CALL},           /* blx */
    {0xfd87, 0x4487, ENDING_CLOSED},         /* mov or add to pc */
    {0xff00, 0xbd00, ENDING_CLOSED},         /* pop with pc */
    {0xff00, 0xdf00, ENDING_CALL},           /* svc */
    {0xff00, 0xde00, ENDING_CLOSED},         /* udf */
    {0xd000f800, 0x9000f000, ENDING_CLOSED}, /* b.w */
    {0xc000f800, 0xc000f000, ENDING_CALL},   /* bl, blx */
    {0x8000fe50, 0x8000e810, ENDING_CLOSED}, /* ldm with pc */
    {0xf000ff70, 0xf000f850, ENDING_CLOSED}, /* ldr to pc */
    {0, 0, ENDING_OPEN},
};

static const struct opcode riscv[] = {
    {0xffffffff, 0x00000013, IS_NOP},
    {0xffffffff, 0x0001, IS_NOP},
    {0x0ff7, 0x0067, ENDING_CLOSED},         /* j, jr */
    {0x0077, 0x0067, ENDING_CALL},           /* jal, jalr */
    {0xe003, 0xa001, ENDING_CLOSED},         /* c.j */
    {0xf07f, 0x8002, ENDING_CLOSED},         /* c.jr */
    {0xf07f, 0x9002, ENDING_CALL},           /* c.jalr, c.ebreak */
    {0xe003, 0x2001, ENDING_CALL},           /* c.jal */
    {0xcfffffff, 0x00200073, ENDING_CLOSED}, /* mret, sret */
    {0xffefffff, 0x00000073, ENDING_CALL},   /* ecall, ebreak */
    {0, 0, ENDING_OPEN},
};

static size_t instruction_length(const struct opcode *table, const uint8_t *code)
{
    if (table == thumb)
        return code[1] >= 0xe8 ? 4 : 2;
    return table == riscv && (code[0] & 3) != 3 ? 2 : 4;
}

/* Nops change nothing, unless they are all that there is. Zeros are padding or data. */
static unsigned ending_after(unsigned before, unsigned instruction)
{
    return instruction != IS_NOP ? instruction : before == NOTHING_YET ? ENDING_OPEN : before;
}

static unsigned ending_by_table(const struct opcode *table, struct bytes code)
{
    unsigned ending = NOTHING_YET;
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 2;) {
        const uint64_t word =
            cursor_uint(&cursor, instruction_length(table, code.data + cursor.offset), LITTLE_ENDIAN_ORDER);
        const struct opcode *opcode = table;
        while ((word & opcode->mask) != opcode->value)
            opcode++;
        ending = word ? ending_after(ending, opcode->ending) : ending;
    }
    return ending;
}

static bool is_system_call(struct bytes instruction)
{
    return bytes_start_with(instruction, "\x0f\x05") || bytes_start_with(instruction, "\xcd\x80");
}

static unsigned ending_by_decoder(const struct machine *machine, struct bytes code)
{
    unsigned ending = NOTHING_YET;
    struct instruction instruction;
    for (size_t offset = 0; offset < code.len; offset += instruction.length) {
        if (!machine->decode(bytes_part(code, offset, code.len - offset), &instruction))
            return ENDING_CLOSED;
        /* Two zeros are data or filler, which no code means to run through. */
        const bool is_zeros = instruction.length == 2 && !code.data[offset] && !code.data[offset + 1];
        ending = ending_after(ending, is_zeros             ? ENDING_CLOSED
                                      : instruction.is_nop ? IS_NOP
                                      : instruction.flow == FLOW_CALL ||
                                              is_system_call(bytes_part(code, offset, instruction.length))
                                          ? ENDING_CALL
                                      : falls_through(&instruction) ? ENDING_OPEN
                                                                    : ENDING_CLOSED);
    }
    return ending;
}

static unsigned ending_on(uint16_t machine, struct bytes code, bool is_thumb)
{
    switch (machine) {
    case EM_X86_64:
    /* Nearly all 32-bit code ends at the same places when it is read as 64-bit code. */
    case EM_386:
        return ending_by_decoder(machine_for(EM_X86_64, true), code);
    case EM_AARCH64:
        return ending_by_table(aarch64, code);
    case EM_ARM:
        return ending_by_table(is_thumb ? thumb : arm, code);
    case EM_RISCV:
        return ending_by_table(riscv, code);
    default:
        return ENDING_CLOSED;
    }
}

enum code_ending code_ending(uint16_t machine, struct bytes code, bool is_thumb)
{
    const unsigned ending = ending_on(machine, code, is_thumb);
    return ending == NOTHING_YET ? ENDING_CLOSED : (enum code_ending)ending;
}
