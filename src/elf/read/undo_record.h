/* The section in which a renamed object remembers its original names. docs/formats.md gives the layout. */
#ifndef HOTCOLD_ELF_READ_UNDO_RECORD_H
#define HOTCOLD_ELF_READ_UNDO_RECORD_H

#include "base/vec.h"
#include "elf/read/elf_view.h"

#define UNDO_SECTION_NAME ".hotcold.undo"

/* Where things were in the original file. */
struct original_layout {
    uint64_t file_size;
    uint64_t kept_size; /* leading bytes that renaming left alone, but for the ELF header */
    uint64_t table_offset;
    uint64_t section_count;
    uint64_t header_section_count; /* e_shnum, which is 0 when section 0 holds the count */
    uint64_t names_offset;
    uint64_t names_size;
};

struct undo_record {
    bool is_present;
    /* False once another tool has rewritten the object: the names can still come back, but not the bytes. */
    bool is_exact;
    struct original_layout layout;
    const char **names;     /* by section index: the original name, or NULL if it was not changed */
    uint32_t *name_offsets; /* by section index, if is_exact: the original sh_name */
};

bool is_undo_section(const struct elf_view *view, size_t index);
bool undo_record_read(struct undo_record *record, struct arena *arena, struct diag *diag, const struct elf_view *view);

/* Appends the record for giving section i of `view` the name new_names[i], wherever that is not NULL. */
void undo_record_put(struct buffer *out, const struct elf_view *view, const struct original_layout *layout,
                     const char *const *new_names);

#endif
