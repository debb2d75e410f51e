/*
 * The code in a set of ELF inputs: objects hold sections, and sections hold functions. All three are in input order.
 * A linked file has lost its input sections, so there each function's address gets a section of its own.
 */
#ifndef HOTCOLD_ELF_READ_PROGRAM_H
#define HOTCOLD_ELF_READ_PROGRAM_H

#include "base/buckets.h"
#include "base/file.h"
#include "base/parallel.h"
#include "elf/read/archive.h"
#include "elf/read/names.h"

enum attribute { ATTRIBUTE_NONE, ATTRIBUTE_HOT, ATTRIBUTE_COLD };

struct function {
    const struct symbol_name *name;
    uint64_t offset; /* in its section */
    uint64_t size;   /* up to the next function, if the symbol gives none */
    uint32_t section;
    uint32_t body;            /* the first of the functions that are the same code: its aliases and COMDAT copies */
    enum attribute attribute; /* from the section prefix of any of those */
    bool is_local : 1;
    bool is_weak : 1;
    bool has_suffix : 1;        /* as its name says; this spares fetching that */
    bool is_ifunc : 1;          /* names a resolver, so the samples under this name are not its own */
    bool is_fragment : 1;       /* cold blocks split off another function */
    bool is_overridden : 1;     /* weak, and another object has the definition that will be used */
    bool shares_section : 1;    /* in a linked file: its object says that other code moves with it */
    bool attribute_is_lost : 1; /* in a linked file, with no object to say */
};

/* What the section's name says about it. */
enum section_kind {
    SECTION_PLAIN, /* .text, .text.f, .text.unknown.f, .ltext.f, .text.avx2 */
    SECTION_HOT,
    SECTION_UNLIKELY,
    SECTION_STARTUP_OR_EXIT,
    SECTION_SPLIT,
    SECTION_LITERALS, /* Xtensa's .literal.f, the constants of .text.f */
    SECTION_OCAML,    /* .text.caml.f */
    SECTION_USER,     /* the user's own, such as .text.ramfunc or .init */
};

struct section {
    /* The name before any renaming by hotcold is `prefix` and then `stem`: ".text.hot." and "f", or ".text" and "". */
    const char *prefix;
    const char *stem;
    const char *renamed_to; /* NULL unless hotcold has renamed it */
    uint64_t address;       /* in a linked file */
    uint64_t size;
    uint32_t object;
    uint32_t elf_index; /* in a linked file, of the output section that holds it */
    uint32_t first_function;
    uint32_t function_count;
    uint32_t leader; /* the first copy of a COMDAT section, which the linker keeps; else the section itself */
    enum section_kind kind : 8; /* so that a section takes one cache line */
    uint8_t alignment_log2;
    bool is_comdat;
    bool names_its_group; /* its name is its group's signature, so it must not be renamed */
};

enum lto_kind {
    LTO_NONE,
    LTO_FAT,  /* real code beside the compiler's own form, which the link may use instead */
    LTO_ONLY, /* LLVM bitcode, or gcc's slim form */
};

/* A code section of a linked file. */
struct output_section {
    const char *name;
    uint64_t address;
    uint64_t size;
    uint32_t elf_index;
};

struct object {
    const char *label;       /* "a.o", or "libz.a(crc32.o)" */
    const char *archive;     /* the archive's path, or NULL */
    const char *name;        /* its path, or its name in the archive */
    const struct file *file; /* holds `bytes`; for a thin archive's member, its own file */
    struct bytes bytes;
    uint32_t first_section;
    uint32_t section_count;
    uint32_t first_function;
    uint32_t function_count;
    const struct output_section *outputs;
    size_t output_count;
    enum lto_kind lto;
    uint16_t machine;
    bool is_linked;
    bool has_undo_record;
    bool shows_pgo; /* was compiled with a profile, so its prefixes need not be attributes */
    bool has_debug_info;
    bool is_compiled; /* it bears a compiler's marks, so it is not hand-written */
};

/* An archive's member, wherever a thin archive keeps it. */
struct member_contents {
    const char *name;
    const struct file *file;
    struct bytes bytes;
    uint32_t object; /* NO_INDEX if it is no object */
};

/* A file on the command line. */
struct input {
    const struct file *file;
    const struct archive *archive;         /* NULL for a lone object or linked file */
    const struct member_contents *members; /* one for each of the archive's; else one, for the file itself */
};

struct program {
    const struct input *inputs;
    size_t input_count;
    const struct object *objects;
    size_t object_count;
    const struct section *sections;
    size_t section_count;
    const struct function *functions;
    size_t function_count;
    const struct name_pool *names;
    const struct symbol_name *const *referenced; /* undefined in some input; in no fixed order */
    size_t referenced_count;
    /* If there is a linked file, only linked files have sections and functions: objects just supply attributes. */
    const struct object *first_linked;
    bool has_supporting_objects;
};

struct inlined_copy {
    uint32_t function; /* holds the copy, at any depth */
    uint64_t guid;     /* of the inlined function's linkage name */
};

/* What debug information says was inlined where. A zeroed one knows nothing. */
struct inlining {
    const struct inlined_copy *copies; /* by function, then GUID, with no duplicates */
    size_t len;
    const bool *is_described; /* by function, or NULL: the list is known to be complete for it */
};

const struct program *program_read(struct arena *arena, struct diag *diag, const struct string_vec *paths, size_t jobs);
/* The same, where the first path is the debug file of `stripped`, which supplies the code. `stripped` may be NULL. */
const struct program *program_read_stripped(struct arena *arena, struct diag *diag, const struct string_vec *paths,
                                            const struct file *stripped, size_t jobs);
/* The same as program_read, with the objects that it would list put in `order`, if that has as many. */
const struct program *program_read_in_order(struct arena *arena, struct diag *diag, const struct string_vec *paths,
                                            struct index_span order, size_t jobs);

/* Like parallel_for, with a task for each object. It keeps little of the objects' files in resident memory. */
bool for_each_object(struct arena *arena, struct diag *diag, size_t jobs, const struct object *objects, size_t count,
                     task_function *visit, void *context);

/* The name that the section has in the file now, in `scratch` if need be. */
const char *section_name(const struct section *section, struct buffer *scratch);

/* OCaml's runtime takes the code between two markers for its own. -1 for the first, 1 for the second, else 0. */
int ocaml_marker(const struct section *section);

static inline size_t member_count(const struct input *input)
{
    return input->archive ? input->archive->member_count : 1;
}

static inline const struct object *object_of(const struct program *program, const struct function *function)
{
    return &program->objects[program->sections[function->section].object];
}

#endif
