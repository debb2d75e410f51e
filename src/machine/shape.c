#include "machine/shape.h"

bool shape_of_linked(const struct machine *machine, struct bytes code, uint64_t *shape)
{
    *shape = shape_start(code.len);
    struct instruction instruction;
    for (size_t offset = 0; offset < code.len; offset += instruction.length) {
        if (!machine->decode(bytes_part(code, offset, code.len - offset), &instruction))
            return false;
        *shape = shape_add(*shape, code.len, offset, &instruction, false);
    }
    return true;
}
