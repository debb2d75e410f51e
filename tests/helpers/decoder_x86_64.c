/*
 * Compares the x86-64 decoder with a disassembler.
 *
 *   decoder_x86_64 --random COUNT   prints that many random starts of APX, VEX and EVEX instructions, as assembly
 *   decoder_x86_64 --compare        reads the output of `llvm-objdump -d -M intel`, and prints where the two disagree
 */
#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/machine.h"
#include "base/map.h"

struct listed {
    uint64_t address;
    uint8_t bytes[32];
    size_t len;
    const char *name;
    const char *operands;
};

static bool starts(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool is_one_of(const char *name, size_t len, const char *names)
{
    char padded[32];
    snprintf(padded, sizeof padded, " %.*s ", len < 28 ? (int)len : 28, name);
    return strstr(names, padded) != NULL;
}

/* The general registers that the first `len` bytes of the text name, by DWARF's numbers. */
static uint32_t named_registers(const char *text, size_t len)
{
    static const char *const old[] = {" rax eax ax al ah ", " rdx edx dx dl dh ", " rcx ecx cx cl ch ",
                                      " rbx ebx bx bl bh ", " rsi esi si sil ",   " rdi edi di dil ",
                                      " rbp ebp bp bpl ",   " rsp esp sp spl "};
    uint32_t named = 0;
    for (const char *at = text; at < text + len; at++) {
        const size_t word = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789");
        if (at[0] == 'r' && isdigit(at[1]))
            named |= 1U << strtoul(at + 1, NULL, 10);
        for (size_t i = 0; i < COUNT_OF(old) && word; i++)
            named |= is_one_of(at, word, old[i]) ? 1U << i : 0;
        at += word;
    }
    return named;
}

static uint32_t address_registers(const struct operand *operand)
{
    if (operand->kind != OPERAND_MEMORY)
        return 0;
    return (operand->base == NO_REGISTER ? 0 : 1U << operand->base) |
           (operand->index == NO_REGISTER ? 0 : 1U << operand->index);
}

static const char *compare_registers(const struct listed *listed, const struct operation *operation)
{
    const char *name = listed->name;
    const size_t first_len = strcspn(listed->operands, ",");
    const uint32_t first = named_registers(listed->operands, first_len);
    const uint32_t others = named_registers(listed->operands + first_len, strlen(listed->operands + first_len));
    const uint32_t read = operation->reads | address_registers(&operation->result) |
                          address_registers(&operation->inputs[0]) | address_registers(&operation->inputs[1]);
    const bool cancels = (starts(name, "xor") || starts(name, "sub") || starts(name, "sbb")) && first == others;
    /* To Zydis, some that are newer are nops. */
    if (starts(name, "nop") || starts(name, "prefetch") || starts(name, "movs") || starts(name, "stos"))
        return NULL;
    if ((first | others) & ~(read | operation->writes))
        return "a register is missed";
    if ((others & ~read) && !cancels && !starts(name, "pop2") && !starts(name, "mulx"))
        return "a register is read, and is said not to be";
    const bool writes_first =
        is_one_of(name, strlen(name),
                  " mov movzx movsx movsxd lea add adc sub sbb and or xor neg not inc dec shl shr "
                  "sar rol ror shld shrd popcnt tzcnt lzcnt pop popp pop2 pop2p shlx sarx bzhi ") ||
        starts(name, "cmov") || starts(name, "cfcmov") || starts(name, "set");
    return writes_first && !memchr(listed->operands, '[', first_len) && (first & ~operation->writes)
               ? "the destination is said not to be written"
               : NULL;
}

static const char *compare_flags(const struct listed *listed, const struct instruction *instruction, bool keeps_flags)
{
    const char *name = listed->name;
    const bool reads = starts(name, "cmov") || starts(name, "cfcmov") || starts(name, "ccmp") ||
                       starts(name, "ctest") || is_one_of(name, strlen(name), " adc sbb adcx adox rcl rcr ") ||
                       (starts(name, "set") && !starts(name, "setss"));
    if (reads && !(instruction->flags_read & CONDITION_FLAGS))
        return "the flags are said not to be read";
    return keeps_flags && (instruction->flags_set & CONDITION_FLAGS) ? "the flags are said to be set" : NULL;
}

static bool is_for_kernels(const struct listed *listed)
{
    return strstr(listed->operands, "dr") || strstr(listed->operands, "cr") || starts(listed->operands, "cs,") ||
           starts(listed->name, "xcrypt") || starts(listed->name, "xsha") ||
           is_one_of(listed->name, strlen(listed->name), " pbndkb wrmsrns montmul xstorerng ");
}

static const char *compare(const struct machine *machine, const struct listed *listed, bool keeps_flags)
{
    const struct bytes code = {listed->bytes, sizeof listed->bytes};
    struct instruction instruction;
    struct instruction afresh;
    struct operation operation;
    if (!machine->decode(code, &instruction) || !machine->decode_afresh(code, &afresh, &operation))
        return is_for_kernels(listed) ? NULL : "it is refused";
    if (instruction.length != listed->len || afresh.length != listed->len)
        return "the length differs";
    const bool is_direct = (listed->name[0] == 'j' || starts(listed->name, "call") || starts(listed->name, "loop") ||
                            starts(listed->name, "xbegin")) &&
                           starts(listed->operands, "0x") && !starts(listed->name, "jmpabs");
    const char *rip = strstr(listed->operands, "[rip");
    const uint64_t field = rip && rip[4] == ' ' ? strtoull(rip + strlen("[rip + "), NULL, 16) : 0;
    const uint64_t target = is_direct ? strtoull(listed->operands, NULL, 16)
                                      : listed->address + listed->len + (rip && rip[5] == '-' ? 0 - field : field);
    if ((is_direct || rip) != (instruction.use != USE_NONE) ||
        (instruction.use && (uint32_t)target != (uint32_t)(listed->address + (uint64_t)instruction.distance)))
        return "the target differs";
    if (starts(listed->name, "call") != (instruction.flow == FLOW_CALL) ||
        starts(listed->name, "jmp") != (instruction.flow == FLOW_JUMP))
        return "the flow differs";
    const char *problem = compare_flags(listed, &instruction, keeps_flags);
    return problem ? problem : compare_registers(listed, &operation);
}

/* False unless the line is an instruction. */
static bool read_line(struct listed *listed, char *line)
{
    char *rest = NULL;
    *listed = (struct listed){strtoull(line, &rest, 16)};
    char *name = strchr(line, '\t');
    if (*rest++ != ':' || !name || strstr(name, "<unknown>") || name[1] == '.')
        return false;
    for (; rest[0] == ' ' && isxdigit(rest[1]) && listed->len < 15; rest += 3)
        listed->bytes[listed->len++] = (uint8_t)strtoul(rest, NULL, 16);
    name[strcspn(name, "#<\n")] = '\0';
    name += strspn(name, "\t ");
    while (*name == '{' || starts(name, "rep") || starts(name, "lock") || starts(name, "notrack")) {
        name += strcspn(name, "\t ");
        name += strspn(name, "\t ");
    }
    char *end = name + strcspn(name, "\t ");
    listed->name = name;
    listed->operands = end + strspn(end, "\t ");
    *end = '\0';
    return *name != '\0';
}

static int compare_all(void)
{
    const struct machine *machine = machine_for(EM_X86_64, true);
    size_t counts[2] = {0};
    size_t differed = 0;
    char *line = NULL;
    bool is_random = false;
    bool is_first = false;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        struct listed listed;
        if (strstr(line, ">:\n")) {
            is_random = strstr(line, "<random") != NULL;
            is_first = true;
            continue;
        }
        const bool keeps_flags = strstr(line, "{nf}") != NULL;
        const bool counts_here = is_first || !is_random;
        is_first = false;
        if (!counts_here || !read_line(&listed, line) ||
            is_one_of(listed.name, strlen(listed.name), " cs ds es ss fs gs data16 rex64 lcall ljmp "))
            continue;
        const char *problem = compare(machine, &listed, keeps_flags);
        for (size_t i = 0; problem && i < listed.len; i++)
            printf("%02x", listed.bytes[i]);
        if (problem)
            printf(" %s %s: %s\n", listed.name, listed.operands, problem);
        differed += problem != NULL;
        counts[listed.bytes[0] == 0xd5 || listed.bytes[0] == 0x62 || listed.bytes[0] == 0xc4] += !problem;
    }
    free(line);
    printf("%zu agree, %zu of them APX, VEX or EVEX\n", counts[0] + counts[1], counts[1]);
    return differed != 0;
}

static void print_random(uint64_t number)
{
    uint8_t bytes[16];
    const uint64_t words[] = {hash_combine(1, number), hash_combine(2, number), hash_combine(3, number)};
    memcpy(bytes, words, sizeof bytes);
    const unsigned kind = words[2] & 7;
    const bool has_no_third = words[2] >> 3 & 1;
    bytes[0] = kind < 2 ? 0xd5 : kind < 3 ? 0xc4 : 0x62;
    if (kind >= 2) {
        bytes[1] = (uint8_t)((bytes[1] & (kind == 2 ? 0xe0 : 0xf8)) | (kind >= 6 ? 4 : 1 + (words[2] >> 8) % 7));
        bytes[2] |= has_no_third ? 0x78 : 0;
    }
    if (kind >= 3)
        bytes[3] = (uint8_t)((bytes[3] & (kind >= 6           ? 0x1c
                                          : words[2] >> 4 & 1 ? 0x68
                                                              : 0xff)) |
                             (has_no_third ? 8 : 0));
    /* LLVM takes REX2 before any opcode, and processors do not. */
    if (kind < 2 && (bytes[1] >> 7 ? 0x0108 : 0x44d0) >> (bytes[2] >> 4) & 1)
        bytes[2] = bytes[1] >> 7 ? bytes[2] ^ 0x70 : 0x80 | (bytes[2] & 0xf);
    bytes[2] ^= kind < 2 && bytes[2] == 0x0f;
    uint8_t *modrm = &bytes[kind < 2 ? 3 : kind < 3 ? 4 : 5];
    *modrm = (uint8_t)(words[2] >> 5 & 3 ? *modrm : (*modrm & 0x38) | 5);
    /* LLVM sees a base of %r21 or %r29 where, as with %r13, there is none. */
    modrm[1] ^= (modrm[0] & 0xc7) == 4 && (modrm[1] & 7) == 5;
    printf("random%" PRIu64 ": .byte %u", number, bytes[0]);
    for (size_t i = 1; i < sizeof bytes; i++)
        printf(",%u", i < 10 ? bytes[i] : 0x90U);
    puts("");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return compare_all();
    for (uint64_t i = strtoull(argv[2], NULL, 10); i > 0; i--)
        print_random(i);
    return 0;
}
