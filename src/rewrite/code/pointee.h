/* What a relocation says of the code that it names, as far as can be told without decoding. */
#ifndef HOTCOLD_REWRITE_CODE_POINTEE_H
#define HOTCOLD_REWRITE_CODE_POINTEE_H

#include "arch/machine.h"

struct relocation_site {
    const char *section_name;
    struct bytes contents;
    bool is_code;
};

struct pointee {
    uint64_t distance; /* past the symbol */
    enum address_use use;
    bool names_slot; /* it goes through the GOT or PLT, so only the symbol itself can be meant */
};

static inline struct pointee pointee_of(const struct machine *machine, const struct relocation_site *site,
                                        uint64_t offset, uint32_t type, uint64_t addend)
{
    const struct relocation_type described = machine->relocation_type(type);
    switch (described.kind) {
    case RELOCATION_NONE:
        return (struct pointee){addend, USE_NONE, false};
    case RELOCATION_ABSOLUTE:
        return (struct pointee){addend, described.is_access ? USE_ACCESS : USE_ADDRESS, false};
    case RELOCATION_RELATIVE:
        if (!site->is_code)
            return (struct pointee){addend, USE_ADDRESS, false};
        const struct relocation_use use = machine->use_of_relocation(site->contents, offset, type);
        return (struct pointee){addend + use.bias, use.use, false};
    case RELOCATION_INDIRECT:
        return (struct pointee){0, USE_ADDRESS, true};
    default:
        return (struct pointee){addend, USE_ACCESS, true};
    }
}

/* clang's -fsanitize=function puts a signature and a type before each function. */
enum { TYPE_PREFIX_SIZE = 8 };

/* An immediate after the field makes the place seem lower by its size. */
static inline bool may_be_in_type_prefix(uint64_t distance)
{
    return 0 - distance - 1 < TYPE_PREFIX_SIZE + sizeof(uint32_t);
}

/* A program may keep flags in the low bits of a function's address, but not of one that only a vtable holds. */
static inline bool reveals_addresses(const struct relocation_site *site)
{
    return !strstr(site->section_name, "._ZTV") && !strstr(site->section_name, "._ZTC");
}

#endif
