/* ELF's tables, in the class and byte order of `model`. Each is converted where it lies, and is then only bytes. */
#ifndef HOTCOLD_ELF_WRITE_ENCODE_H
#define HOTCOLD_ELF_WRITE_ENCODE_H

#include "elf/read/elf_view.h"

struct bytes encode_file_header(const struct elf_view *model, GElf_Ehdr *header);
struct bytes encode_section_headers(const struct elf_view *model, GElf_Shdr *headers, size_t count);
struct bytes encode_symbols(const struct elf_view *model, GElf_Sym *symbols, size_t count);

/* A copy of the section table to change, with a blank entry after it. */
GElf_Shdr *copy_section_headers(struct arena *arena, const struct elf_view *view);

/* Adds to a string table, and returns the offset. */
uint32_t append_string(struct buffer *table, const char *text);

#endif
