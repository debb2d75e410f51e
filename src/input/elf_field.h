/* Where a member of an ELF structure lies in the file, for patching it or peeking at it without opening a view. */
#ifndef HOTCOLD_INPUT_ELF_FIELD_H
#define HOTCOLD_INPUT_ELF_FIELD_H

#include <elf.h>
#include <stddef.h>

struct elf_field {
    size_t offset[2]; /* in ELF32 and in ELF64 */
    size_t width[2];
};

#define ELF_FIELD(type, member)                                                           \
    ((struct elf_field){{offsetof(Elf32_##type, member), offsetof(Elf64_##type, member)}, \
                        {sizeof(((Elf32_##type *)NULL)->member), sizeof(((Elf64_##type *)NULL)->member)}})

#endif
