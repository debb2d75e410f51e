/*
 * Compares the AArch64 decoder with a disassembler.
 *
 *   decoder --random COUNT   prints that many random words, as assembly
 *   decoder --compare        reads the output of `llvm-objdump -d -M no-aliases`, and prints where the two disagree
 */
#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/machine.h"
#include "base/cursor.h"
#include "base/map.h"

struct listed {
    uint64_t address;
    uint32_t word;
    const char *name;
    const char *operands;
};

static bool is_one_of(const char *name, const char *names)
{
    char padded[32];
    snprintf(padded, sizeof padded, " %.28s ", name);
    return strstr(names, padded) != NULL;
}

static bool starts(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* The general registers that the text names. */
static uint32_t named_registers(const char *text)
{
    uint32_t named = 0;
    for (const char *at = text; *at; at++) {
        char *end = NULL;
        if (at > text && (isalnum(at[-1]) || at[-1] == '_' || at[-1] == '.'))
            continue;
        if ((at[0] == 'x' || at[0] == 'w') && isdigit(at[1]))
            named |= 1U << strtoul(at + 1, &end, 10);
        else if ((starts(at, "sp") && !isalnum(at[2])) || starts(at, "wsp"))
            named |= 1U << 31;
    }
    return named;
}

static enum flow flow_of(const struct listed *listed)
{
    const char *name = listed->name;
    if (is_one_of(name, " bl blr blraa blraaz blrab blrabz "))
        return FLOW_CALL;
    if (is_one_of(name, " b br braa braaz brab brabz ") ||
        (strcmp(name, "ret") == 0 &&
         (named_registers(listed->operands) & ~(1U << 30) || strstr(listed->operands, "xzr"))))
        return FLOW_JUMP;
    if (is_one_of(name, " ret retaa retab eret eretaa eretab drps "))
        return FLOW_RETURN;
    if (starts(name, "b.") || starts(name, "bc.") || starts(name, "cb") || is_one_of(name, " tbz tbnz "))
        return FLOW_CONDITIONAL;
    return is_one_of(name, " udf brk hlt tcancel ") ? FLOW_TRAP : FLOW_NEXT;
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
    const uint32_t named = named_registers(listed->operands);
    const uint32_t read =
        operation->reads | address_registers(&operation->result) | address_registers(operation->inputs);
    if (named & ~(read | operation->writes))
        return "a register is missed";
    char first[16] = "";
    sscanf(listed->operands, "%15[^,]", first);
    const uint32_t others = named_registers(listed->operands + strlen(first));
    /* Only an instruction's first operands can be no more than written. */
    const bool has_two_results = starts(listed->name, "ld") || starts(listed->name, "swp") ||
                                 starts(listed->name, "rcw") || starts(listed->name, "mrrs");
    if (!has_two_results && (others & ~read))
        return "a register is read, and is said not to be";
    const bool only_reads_first =
        starts(listed->name, "st") || starts(listed->name, "cb") || starts(listed->name, "tb");
    if (only_reads_first && !strchr(listed->name, 'x') && !starts(listed->name, "st64bv") &&
        (named_registers(first) & ~read))
        return "a stored register is said not to be read";
    return operation->writes & ~read & ~named & ~(1U << 30 | 1U) && !starts(listed->name, "sys") &&
                   !strstr(listed->name, "64b") && !starts(listed->name, "mr")
               ? "a register is said to be set, and is not named"
               : NULL;
}

static const char *compare(const struct machine *machine, const struct listed *listed)
{
    uint8_t bytes[4];
    store_uint(bytes, sizeof bytes, LITTLE_ENDIAN_ORDER, listed->word);
    const struct bytes code = {bytes, sizeof bytes};
    struct instruction instruction;
    struct instruction afresh;
    struct operation operation;
    /* These sign with their own address, or end an exception. */
    if (!machine->decode(code, &instruction))
        return strstr(listed->name, "sppc") || strstr(listed->name, "171615") ||
                       is_one_of(listed->name, " pacm hint tenter texit tchangef tchangeb ")
                   ? NULL
                   : "it is refused";
    machine->decode_afresh(code, &afresh, &operation);
    if (afresh.flags_read != instruction.flags_read || afresh.flags_set != instruction.flags_set)
        return "the quick way misses a scratch register";
    if (instruction.flow != flow_of(listed))
        return "the flow differs";
    const char *number = strrchr(listed->operands, ',');
    number = number ? number + 2 : listed->operands;
    const bool is_relative = starts(number, "0x");
    const uint64_t target = instruction.takes_page
                                ? (listed->address & ~UINT64_C(0xfff)) + (uint64_t)instruction.distance * 4096
                                : listed->address + (uint64_t)instruction.distance;
    if (is_relative != (instruction.use || instruction.takes_page) ||
        (is_relative && strtoull(number, NULL, 16) != target))
        return "the target differs";
    return compare_registers(listed, &operation);
}

static int compare_all(void)
{
    const struct machine *machine = machine_for(EM_AARCH64, true);
    size_t agreed = 0;
    size_t differed = 0;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        char *rest = NULL;
        struct listed listed = {strtoull(line, &rest, 16)};
        char *name = strchr(line, '\t');
        if (*rest != ':' || !name || name[1] == '<' || name[1] == '.' || rest[10] != ' ' || rest[4] == ' ')
            continue;
        listed.word = (uint32_t)strtoul(rest + 1, NULL, 16);
        listed.name = ++name;
        name[strcspn(name, "<\n")] = '\0';
        char *comment = strstr(name, "//");
        *(comment ? comment : strchr(name, '\0')) = '\0';
        char *tab = name + strcspn(name, "\t");
        listed.operands = *tab ? tab + 1 : tab;
        *tab = '\0';
        const char *problem = compare(machine, &listed);
        if (problem)
            printf("%08" PRIx32 " %s %s: %s\n", listed.word, listed.name, listed.operands, problem);
        *(problem ? &differed : &agreed) += 1;
    }
    free(line);
    printf("%zu agree\n", agreed);
    return differed != 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return compare_all();
    for (uint64_t i = strtoull(argv[2], NULL, 10); i > 0; i--) {
        const uint64_t random = hash_combine(1, i);
        /* Many instructions have a field of ones, or of zeros. */
        const uint32_t fields =
            (random >> 32 & 1 ? 0x1f0000U : 0) | (random >> 33 & 1 ? 0x7c00U : 0) | (random >> 34 & 3 ? 0 : 0x1fU);
        const uint32_t ones = random >> 36 & 1 ? fields & (random >> 37 & 1 ? 0x1f0000U : UINT32_MAX) : 0;
        printf(".inst 0x%08" PRIx32 "\n", ((uint32_t)random & ~fields) | ones);
    }
    return 0;
}
