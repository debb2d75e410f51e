/*
 * What an unwinder would find at each place in an object's code: the row of .eh_frame and the entry of the exception
 * table. Rows and action chains are given numbers that both sides share, so that equal numbers mean equal contents.
 */
#ifndef HOTCOLD_REWRITE_VERIFY_FRAMES_H
#define HOTCOLD_REWRITE_VERIFY_FRAMES_H

#include "base/str_map.h"
#include "elf/dwarf/constants.h"
#include "rewrite/verify/target.h"

struct checked_cie {
    struct bytes program;
    const struct side_relocation *personality;
    uint64_t code_factor;
    uint64_t data_factor;
    uint32_t contents; /* a shared number */
    uint8_t address_encoding;
    uint8_t table_encoding;
    bool has_augmentation;
};

struct row_start {
    uint64_t offset; /* from the FDE's start */
    uint32_t row;    /* a shared number */
    uint32_t rules;  /* likewise, of all but the CFA's offset */
    uint64_t cfa_offset;
    bool cfa_follows_stack;
    bool saves_link;  /* somewhere */
    bool spills_link; /* in the stack's second word, by an expression. `rules` has no part of this */
};

struct checked_call_site {
    uint64_t offset; /* from the FDE's start */
    uint64_t size;
    struct section_place pad;
    uint32_t actions; /* a shared number; 0 without a pad */
};

struct checked_fde {
    struct section_place start;
    uint64_t size;
    struct bytes program;
    struct section_place table; /* the LSDA */
    const struct checked_cie *cie;
    bool binds_to_place;

    /* Filled when a place in it is first looked up. */
    bool is_evaluated;
    bool is_readable;
    VEC(struct row_start) rows;
    VEC(struct checked_call_site) sites;
};

/* The same holds for `size` bytes from `start`. */
struct frame_state {
    struct section_place start;
    uint64_t size;
    struct checked_fde *fde;              /* NULL if there is none */
    const struct checked_call_site *site; /* likewise */
    uint32_t row;                         /* 0 without a readable FDE */
    const struct row_start *parts;        /* of that row, or NULL */
};

struct frames {
    struct arena *arena;
    const struct side *side;
    struct str_map *numbers;
    VEC(struct checked_fde) fdes; /* by place, and not overlapping */
    struct frame_state last;
    uint64_t steps_left; /* tables may share their parts, so a small file could otherwise ask for endless work */
    uint32_t terminators;
};

/* Returns NULL, or what is wrong. */
const char *frames_read(struct frames *frames, struct arena *arena, const struct side *side, struct str_map *numbers);
/* The index of the first FDE that ends after `place`. */
size_t frames_first_after(const struct frames *frames, struct section_place place);
struct frame_state frames_look_up(struct frames *frames, struct section_place place);

static inline struct frame_state frame_at(struct frames *frames, struct section_place place)
{
    if (!place_within(place, frames->last.start, frames->last.size))
        frames->last = frames_look_up(frames, place);
    return frames->last;
}

static inline bool is_frame_section(const struct side *side, uint32_t section)
{
    return str_is(name_of_section(side, section), ".eh_frame");
}

/* The rest is for the readers of rows and of exception tables. */

struct encoded_pointer {
    uint64_t value; /* in the field itself */
    const struct side_relocation *relocation;
};

/* 0 if the size varies or the encoding is unknown. */
size_t frames_pointer_size(uint8_t encoding);
uint64_t frames_take_number(struct cursor *cursor, uint8_t encoding);
/* The cursor's offset must be that in `section`. It fails if the field's relocation does not suit the encoding. */
struct encoded_pointer frames_take_pointer(const struct frames *frames, uint32_t section, struct cursor *cursor,
                                           uint8_t encoding);
bool frames_read_rows(struct frames *frames, struct checked_fde *fde);
bool frames_read_call_sites(struct frames *frames, struct checked_fde *fde);

/* Never 0. */
static inline uint32_t shared_number(struct frames *frames, const void *data, size_t len)
{
    return str_map_intern(frames->numbers, (struct str){data, len}, (uint32_t)str_map_len(frames->numbers) + 1);
}

static inline bool take_steps(struct frames *frames, uint64_t steps)
{
    frames->steps_left -= steps < frames->steps_left ? steps : frames->steps_left;
    return frames->steps_left > 0;
}

static inline uint8_t take_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
}

#endif
