/*
 * The shape of a function: a hash of its size and of where its branches lie and lead. It is the same in an object and
 * in a linked file, since relocation and relaxation change neither. Counts by offset hold for any code of one shape.
 */
#ifndef HOTCOLD_ARCH_SHAPE_H
#define HOTCOLD_ARCH_SHAPE_H

#include "arch/machine.h"
#include "base/map.h"

static inline uint64_t shape_start(uint64_t size)
{
    return hash_combine(1, size);
}

/*
 * Adds the instruction at `offset`. A branch that has a relocation leads outside. So does one to the entry, which may
 * have had a relocation. Calls and jumps that lead outside are left out, since linkers turn some into other code.
 */
static inline uint64_t shape_add(uint64_t shape, uint64_t size, uint64_t offset, const struct instruction *instruction,
                                 bool is_relocated)
{
    if (instruction->use != USE_JUMP)
        return shape;
    uint64_t target = offset + (uint64_t)(int64_t)instruction->distance;
    if (is_relocated || target >= size)
        target = 0;
    if (instruction->flow == FLOW_JUMP && target == 0)
        return shape;
    return hash_combine(hash_combine(shape, offset << 8 | (uint8_t)instruction->condition), target);
}

#endif
