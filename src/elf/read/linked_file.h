/*
 * An executable or shared library: its identity, where its symbols are kept, which function holds an address, and
 * what code is there.
 */
#ifndef HOTCOLD_ELF_READ_LINKED_FILE_H
#define HOTCOLD_ELF_READ_LINKED_FILE_H

#include "elf/read/elf_view.h"
#include "elf/read/program.h"

struct load_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

struct linked_file {
    const struct file *file;
    struct elf_view view;
    const char *build_id; /* in hex, or NULL */
    bool is_library;
    VEC(struct load_segment) code;
    const struct file *debug_file; /* NULL unless one was named, or was found because the file is stripped */
    /*
     * Only linked_file_try lists these. They are sorted by address, which is their `offset`, and of several aliases
     * the best name is first. A stripped file with no debug file has none.
     */
    const struct function *functions;
    size_t function_count;
};

/* By its header alone. */
bool is_linked_file(const char *path);

/* Opens a file that the user named, and reports what is wrong with it or with `debug_path`, which may be NULL. */
const struct linked_file *linked_file_open(struct arena *arena, struct diag *diag, const char *path,
                                           const char *debug_path);

/* Opens any file and lists its functions. NULL, with no message, unless it is a sound linked file. */
const struct linked_file *linked_file_try(struct arena *arena, const char *path);

static inline bool is_position_independent(const struct linked_file *binary)
{
    return binary->view.header.e_type == ET_DYN;
}

/* The file itself, or its debug file if it is stripped. NULL if it has neither. */
static inline const struct file *linked_symbols_file(const struct linked_file *binary)
{
    return binary->view.symbol_count ? binary->file : binary->debug_file;
}

/* The first alias of the function that holds `address`, or NULL. */
const struct function *linked_function_at(const struct linked_file *binary, uint64_t address);
/* The alias of `function` that is called `name`, or NULL. */
const struct function *linked_alias(const struct linked_file *binary, const struct function *function,
                                    const char *name);

/* Where the code at a file offset is linked, or UINT64_MAX. */
uint64_t linked_address_of(const struct linked_file *binary, uint64_t offset);
/* Empty unless all `size` bytes are there. */
struct bytes linked_code(const struct linked_file *binary, uint64_t address, uint64_t size);

#endif
