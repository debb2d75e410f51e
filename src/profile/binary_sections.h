/* The table of sections that makes an extbinary file, as it is written. */
#ifndef HOTCOLD_PROFILE_BINARY_SECTIONS_H
#define HOTCOLD_PROFILE_BINARY_SECTIONS_H

#include "base/buffer.h"
#include "base/vec.h"
#include "profile/binary_format.h"

struct new_section {
    enum profile_section type;
    uint32_t flags;
    bool is_flat;
    struct buffer contents;
};

struct new_sections {
    VEC_FIELDS(struct new_section);
};

/* The whole file. Readers take the sections in this order. */
void put_binary_sections(struct buffer *out, const struct new_sections *sections, bool compress);

#endif
