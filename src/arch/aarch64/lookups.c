/*
 * The three instructions with which compilers read a packed table. Each compiler writes them as one, so they lie
 * together, and nothing reads the register that does not get the result.
 *
 *     gcc:  ldrb w2, [x1, w0, uxtw]       clang:  adr  x10, label            ours:  adrp  x0, table
 *           adr  x0, label                        ldrb w11, [x9, x8]                add   x0, x0, :lo12:table
 *           add  x2, x0, w2, sxtb #2              add  x10, x10, x11, lsl #2        ldrsw x2, [x0, w1, uxtw #2]
 *                                                                                   add   x2, x0, x2
 */
#include <elf.h>

#include "arch/aarch64/aarch64.h"

enum { EXTEND_SIGNED = 4 };

/* A load of an entry: one that extends it with zeros, or ldrsw. */
static bool read_load(uint32_t word, struct packed_lookup *lookup)
{
    const uint32_t shift = word >> 30;
    lookup->table = (uint8_t)bits_of(word, 5, 5);
    lookup->index = (uint8_t)bits_of(word, 16, 5);
    lookup->extension = (uint8_t)bits_of(word, 13, 3);
    lookup->entry_size = (uint8_t)(1U << shift);
    lookup->is_signed = (word & 0xffe00c00) == 0xb8a00800;
    return ((word & 0x3fe00c00) == 0x38600800 || lookup->is_signed) && shift < 3 && (lookup->extension & 2) &&
           (!shift || bits_of(word, 12, 1)) && lookup->table != SP && lookup->index != ZR;
}

static bool read_sum(uint32_t word, struct packed_lookup *lookup)
{
    if ((word & 0xffe00000) == 0x8b000000) {
        lookup->shift = (uint8_t)bits_of(word, 10, 6);
        return true;
    }
    lookup->shift = (uint8_t)bits_of(word, 10, 3);
    lookup->is_signed = (bits_of(word, 13, 3) & EXTEND_SIGNED) != 0;
    return (word & 0xffe00000) == 0x8b200000 && 1U << bits_of(word, 13, 2) == lookup->entry_size;
}

bool aarch64_read_lookup(struct bytes code, struct packed_lookup *lookup)
{
    const size_t label_at = is_adr(word_at(code, 0)) ? 0 : SIZE;
    const uint32_t take = word_at(code, label_at);
    const uint32_t load = word_at(code, SIZE - label_at);
    const uint32_t sum = word_at(code, 2 * (size_t)SIZE);
    const uint32_t label = bits_of(take, 0, 5);
    const uint32_t entry = bits_of(load, 0, 5);
    *lookup = (struct packed_lookup){(int32_t)label_at + distance_of_adr(take), 3 * SIZE, 4 * SIZE,
                                     .result = (uint8_t)bits_of(sum, 0, 5)};
    lookup->leftover = (uint8_t)(lookup->result == label ? entry : label);
    return is_adr(take) && read_load(load, lookup) && read_sum(sum, lookup) && lookup->shift <= 2 &&
           bits_of(sum, 5, 5) == label && bits_of(sum, 16, 5) == entry && label != entry && label != ZR &&
           entry != ZR && (lookup->result == label || lookup->result == entry) &&
           (label_at || (label != lookup->table && label != lookup->index));
}

void aarch64_put_lookup(struct buffer *out, const struct packed_lookup *lookup, struct fixup fixups[LOOKUP_FIXUPS])
{
    const uint32_t table = lookup->leftover != lookup->index ? lookup->leftover : lookup->result;
    const uint32_t entry = table == lookup->result ? lookup->leftover : lookup->result;
    const uint32_t words[] = {0x90000000 | table, 0x91000000 | table << 5 | table,
                              0xb8a01800 | (uint32_t)lookup->index << 16 | (uint32_t)lookup->extension << 13 |
                                  table << 5 | entry,
                              0x8b000000 | entry << 16 | table << 5 | lookup->result};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        buffer_put_uint(out, SIZE, LITTLE_ENDIAN_ORDER, words[i]);
    fixups[0] = (struct fixup){0, R_AARCH64_ADR_PREL_PG_HI21};
    fixups[1] = (struct fixup){SIZE, R_AARCH64_ADD_ABS_LO12_NC};
}
