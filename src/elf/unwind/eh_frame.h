/* An object's .eh_frame: the FDEs that describe its functions, and the CIEs that they share. */
#ifndef HOTCOLD_ELF_UNWIND_EH_FRAME_H
#define HOTCOLD_ELF_UNWIND_EH_FRAME_H

#include "elf/dwarf/constants.h"
#include "elf/write/edit.h"

struct cie {
    uint32_t record;
    uint64_t code_alignment;
    uint64_t data_alignment; /* two's complement */
    struct bytes program;
    uint32_t personality; /* the symbol that its relocation names, or 0 */
    uint8_t pointer_size;
    uint8_t lsda_size; /* 0 if its FDEs have no such field */
};

/* A place in the object. */
struct place {
    uint32_t section;
    uint64_t offset;
};

/* An FDE to be written. */
struct new_fde {
    struct place code;
    uint64_t size;
    struct place lsda; /* in section 0 for none */
    struct bytes program;
};

struct fde {
    uint32_t record;
    uint32_t cie;
    struct place code; /* in section 0 if it describes none */
    uint64_t size;
    struct place lsda; /* likewise */
    struct bytes program;
    uint32_t code_relocation;
    uint32_t lsda_relocation;
    VEC(struct new_fde) replacements; /* if there are any, they are written in its place */
};

struct frame_record {
    struct bytes bytes;
    uint32_t fde; /* NO_INDEX for a CIE or the terminator */
};

struct eh_frame {
    uint32_t section; /* 0 if the object has none */
    const uint32_t *relocation_order;
    VEC(struct frame_record) records;
    VEC(struct cie) cies;
    VEC(struct fde) fdes;
};

/* False unless every record and relocation is understood. */
bool eh_frame_read(struct eh_frame *frame, const struct edit *edit);

/* Makes the section anew, with the replacements. */
void eh_frame_write(const struct eh_frame *frame, struct edit *edit);

/* Of an absolute or PC-relative pointer in a DW_EH_PE_* encoding; 0 for any that a relocation cannot fill. */
static inline size_t encoded_size(uint8_t encoding)
{
    switch (encoding & ~(DW_EH_PE_pcrel | DW_EH_PE_indirect)) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

#endif
