/* One ELF file in memory, opened through libelf and checked once so that later steps can trust its tables. */
#ifndef HOTCOLD_ELF_READ_ELF_VIEW_H
#define HOTCOLD_ELF_READ_ELF_VIEW_H

#include <gelf.h>
#include <stddef.h>

#include "base/diag.h"

enum {
    SHT_COMPACT_RELOCATIONS = 0x40000014, /* CREL */
    SHT_LLVM_ADDRESS_SIGNIFICANCE = 0x6fff4c03,
    SHT_LLVM_CALL_GRAPH_PROFILE = 0x6fff4c09,
    SHT_LLVM_BLOCK_MAP = 0x6fff4c0a,
};

struct elf_view {
    const char *label;
    struct bytes bytes;
    Elf *elf; /* of an object, it knows only the header */
    GElf_Ehdr header;
    enum byte_order order;
    bool is_64;
    const GElf_Shdr *sections; /* each one's contents lie within `bytes`, and its name within its table */
    size_t section_count;
    size_t names_index;  /* of the section that holds section names */
    size_t symbol_count; /* 0 if there is no symbol table */
    const void *symbols; /* Elf64_Sym or Elf32_Sym, in the host's byte order */
    struct bytes symbol_sections;
    struct bytes symbol_names;
};

struct elf_symbol {
    const char *name;
    uint64_t value; /* without the bit that marks Thumb or microMIPS code */
    uint64_t size;
    uint32_t section; /* 0 unless it is defined in a section */
    uint8_t type;
    uint8_t binding;
    bool is_undefined;
};

/* Where a member of an ELF structure lies in the file, for patching it or peeking at it without opening a view. */
struct elf_field {
    size_t offset[2]; /* in ELF32 and in ELF64 */
    size_t width[2];
};

#define ELF_FIELD(type, member)                                                           \
    ((struct elf_field){{offsetof(Elf32_##type, member), offsetof(Elf64_##type, member)}, \
                        {sizeof(((Elf32_##type *)NULL)->member), sizeof(((Elf64_##type *)NULL)->member)}})

bool is_elf(struct bytes bytes);
/* Its e_type, from the start of a file that has not been checked; ET_NONE if it is not ELF. */
unsigned elf_file_type(struct bytes start);

/* The length of the symbol table, from a glance at a file that has not been checked; 0 if it is not plain to see. */
size_t elf_guess_symbol_count(struct bytes bytes);

/* The view is closed when `scratch` is freed. Threads may each have their own, but not share one. */
bool elf_view_open(struct elf_view *view, struct arena *scratch, struct diag *diag, const char *label,
                   struct bytes bytes);

const char *elf_section_name(const struct elf_view *view, size_t index);
/* The first of that name, or 0. */
size_t elf_find_section(const struct elf_view *view, const char *name);
/* As stored: not decompressed, and empty for SHT_NOBITS. */
struct bytes elf_section_bytes(const struct elf_view *view, size_t index);

/* By SHF_COMPRESSED, or in GNU's older form, by a name that starts with .zdebug. */
bool elf_is_compressed(const struct elf_view *view, size_t index);
/* Appends the contents of such a section to `out`. Returns NULL, or what is wrong. */
const char *elf_decompress(struct buffer *out, const struct elf_view *view, size_t index);

static inline size_t elf_header_size(const struct elf_view *view)
{
    return view->is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static inline bool elf_is_code(const struct elf_view *view, size_t index)
{
    const uint64_t code_flags = SHF_ALLOC | SHF_EXECINSTR;
    return index > 0 && index < view->section_count && (view->sections[index].sh_flags & code_flags) == code_flags;
}

/* Counts a name that is about to be copied into `*total`. Returns NULL, or which limit has been passed. */
const char *elf_measure_name(const struct elf_view *view, const char *name, size_t *len, uint64_t *total);

/* False if the symbol is out of range or points outside its tables. */
bool elf_get_symbol(const struct elf_view *view, size_t index, struct elf_symbol *symbol);

#endif
