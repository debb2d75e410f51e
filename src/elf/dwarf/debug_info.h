/*
 * What DWARF says about the code in one ELF file. A function's name here is its linkage name, or its plain name if
 * the compiler recorded no other, as in C. Damaged DWARF draws one warning, and then says less or nothing.
 */
#ifndef HOTCOLD_ELF_DWARF_DEBUG_INFO_H
#define HOTCOLD_ELF_DWARF_DEBUG_INFO_H

#include "base/diag.h"
#include "base/vec.h"

struct debug_info;

/*
 * `bytes` are an object or a linked file. A linked file's `label` is its path, from which a separate debug file is
 * found if need be. NULL if there is no DWARF; the queries below accept that, and then return NULL or nothing, as
 * they do for no addresses. The result serves one thread at a time, and the queries' results live in `arena`.
 */
struct debug_info *debug_info_open(struct arena *arena, struct diag *diag, const char *label, struct bytes bytes);

struct inline_frame {
    const char *name;       /* NULL if it has none */
    uint32_t function_line; /* where the function is declared */
    uint32_t line;          /* of the address, or of the call to the next frame; 0 if unknown */
    uint32_t discriminator; /* as stored */
};

struct inline_stack {
    const struct inline_frame *frames; /* outermost first */
    size_t depth;                      /* 0 if no function is known to hold the address */
    bool is_from_gcc;                  /* LLVM packs other fields into a discriminator, and gcc does not */
};

/* One stack for each of a linked file's addresses, in any order. Neighbours with the same frames share one array. */
const struct inline_stack *debug_inline_stacks(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                               size_t count);

/* The name of every function that is defined, inlined or declared. Names may repeat. */
struct string_vec debug_function_names(struct debug_info *info, struct diag *diag, size_t jobs);

/* The address at which the queries below find this offset in an object's section. */
uint64_t debug_address(const struct debug_info *info, uint32_t elf_section, uint64_t offset);

struct source_place {
    const char *file; /* NULL if unknown */
    uint32_t line;
};

struct definition {
    const char *name; /* NULL if only the line table knows the code */
    struct source_place place;
};

/* The function that starts at each address. */
const struct definition *debug_definitions_at(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                              size_t count, size_t jobs);

/*
 * Where the function with each name is defined, even if the linker dropped its code. Unknown if several differ. This
 * reads every unit.
 */
const struct source_place *debug_places_of(struct debug_info *info, struct diag *diag, const struct string_vec *names,
                                           size_t jobs);

struct inlined_names {
    struct string_vec names; /* at any depth; they may repeat */
    bool is_complete;
};

/* What was inlined into the function at each address. */
const struct inlined_names *debug_inlined_names(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                                size_t count, size_t jobs);

/* A namespace or a class. */
struct named_scope {
    const struct named_scope *parent; /* or NULL */
    const char *name;                 /* likewise */
    uint32_t tag;
};

/* A function, or a copy that is inlined into one. */
struct described_frame {
    const struct described_frame *caller; /* or NULL */
    struct source_place call;
    const char *name; /* without its scope. These three may be NULL */
    const char *linkage_name;
    const struct named_scope *scope;
    struct source_place declared;
};

struct code_source {
    const struct described_frame *frame; /* the innermost; NULL if only the line table knows the code */
    struct source_place place;
    uint64_t unit;  /* where its first entry lies in .debug_info; 0 if none knows the code */
    uint64_t entry; /* likewise, of the innermost scope of any kind */
};

/* All that it takes to describe the code at each address again, somewhere else. */
const struct code_source *debug_sources_at(struct debug_info *info, struct diag *diag, const uint64_t *addresses,
                                           size_t count);

#endif
