/* The state of one comparison, and the steps that checker.c takes in turn. */
#ifndef HOTCOLD_REWRITE_VERIFY_COMPARISON_H
#define HOTCOLD_REWRITE_VERIFY_COMPARISON_H

#include <inttypes.h>

#include "rewrite/verify/checker.h"
#include "rewrite/verify/frames.h"

/* A function of the original with its aliases, or a gap between two functions. */
struct unit {
    struct section_place old_start;
    uint64_t old_size;
    struct section_place new_start;       /* by its symbol; a gap goes with the function after it */
    uint64_t new_size;                    /* of the hot part */
    struct walk *walk;                    /* made when it is first needed */
    const struct cold_part *claimed_part; /* one of its name that a table leads to */
    const struct unit *led_into;          /* if it is rigid: another, that it leads into at several places */
    uint32_t symbol;                      /* 0 for a gap */
    uint32_t last_table;                  /* the last run of data entries that pointed inside it */
    unsigned exposure;                    /* a set of enum exposure: what the link does with it, and its own object */
    uint8_t flags_given;                  /* that a caller reads after it returns */
    bool is_rigid;                        /* every byte is as far from its start as before */
    bool is_padding;                      /* a gap that holds nothing else */
    bool is_prefix;                       /* a gap that code counts back to from the function after it */
    bool has_failed;
};

/* The range of a function symbol that the original lacks. */
struct cold_part {
    struct section_place start;
    uint64_t size;
    struct str owner_name;
    const struct unit *owner;
};

/* An array in data that may hold labels. */
struct data_table {
    struct section_place start;
    uint64_t size; /* 0 unless a symbol gives it */
    bool is_relative;
    bool is_dispatched;
    bool is_leaked;
};

/* How a place is reached, which decides what it may become. */
enum access {
    ACCESS_CALL,
    ACCESS_ADDRESS, /* taken as a value */
    ACCESS_BYTES,   /* read or written */
    ACCESS_JUMP,
    ACCESS_PAD,
    ACCESS_POINTER, /* by an absolute entry in ordinary data */
    ACCESS_TABLE,   /* by an entry of a jump table */
    ACCESS_LABEL,
    ACCESS_TRACEPOINT, /* by the note of a USDT tracepoint, at a nop that a tracer replaces */
    ACCESS_PATCH,      /* by a list of the places at entries that a tracer replaces */
    ACCESS_NOTE,       /* from a section whose meaning is not known */
};

/* That running or reading from the two places comes to the same. It is still to be proved. */
struct claim {
    struct section_place old;
    struct section_place new;
    struct unit *source; /* NULL for data and symbols */
    enum access access;
};

/* A field that names something: through a relocation, or by its distance alone. */
struct field_target {
    const struct side_relocation *relocation;
    struct section_place place;
};

/* An instruction, and the relocations that start within it. */
struct located {
    struct section_place place;
    struct instruction instruction;
    struct relocation_span relocations;
};

struct comparison {
    struct arena *arena;
    struct arena *result_arena;
    struct differences differences;
    bool has_unblamed; /* a difference with no function to blame */
    bool debug_is_stripped;
    const struct check_options *options;
    const struct map *doubted; /* the symbols of functions that are not to be taken for rigid */
    pair_visitor *visit_pair;
    void *context;

    struct side old;
    struct side new;
    struct str_map numbers;
    struct frames old_frames;
    struct frames new_frames;

    VEC(struct unit) units; /* by place; they cover all the original's code */
    VEC(struct cold_part) cold_parts;
    struct str_map cold_part_by_owner; /* by name; an index beyond them if the name is not one function's alone */
    uint32_t *next_alias;              /* by symbol, from a unit's own; 0 at the end */
    bool *keeps_layout;                /* by section: the same bytes, and the same functions in the same places */
    VEC(struct data_table) tables;
    struct map table_by_start;
    struct seen_lookups *lookups; /* NULL until they are needed */
    struct map trail_places;
    uint64_t trail_steps_left;
    struct map used_entries;
    VEC(struct snippet_match) matches; /* of one function */
    struct map copy_lengths;           /* these two by new place; made when first needed */
    struct map copy_symbols;
    bool has_listed_fragments;
    struct string_vec dispatching_fragments;
    struct map anchors[2]; /* by the old place of each: its new section, and its new offset */
    VEC(struct claim) claims;
    struct map patch_sites;                  /* of the original */
    struct map tracepoints[2];               /* their places, old and new */
    const struct checked_fde *equal_fdes[2]; /* the last pair found equal throughout */
};

/* Whether there may be new code that destroys some. */
static inline bool follows_flags(const struct check_options *options)
{
    return options->directory_symbol || options->callees;
}

/* Both return false. `unit` may be NULL. */
bool check_fail(struct comparison *c, struct unit *unit, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* "`what` at offset 0x1c `how`", of a place in the original. */
bool check_fail_at(struct comparison *c, struct unit *unit, const char *what, struct section_place old,
                   const char *how);

/* structure.c: all that is neither code nor a reference to it. */
bool check_structure(struct comparison *c);
bool check_is_stripped(const struct comparison *c, uint32_t section);
bool check_is_debug_section(const struct side *side, uint32_t section);
bool check_is_ordinary_data(const struct side *side, uint32_t section);
bool check_is_patch_list(const struct side *side, uint32_t section);
/* Whether a part of `unit` may lie in this section of the new object. */
bool check_home(struct comparison *c, struct unit *unit, uint32_t section);

/* units.c */
bool check_find_units(struct comparison *c);
struct unit *check_unit_at(const struct comparison *c, struct section_place old);
/* The function that ends at `old`, if there is one. */
struct unit *check_function_before(const struct comparison *c, struct section_place old);
/* Whether a compiler split it off another function. */
bool check_is_fragment(const struct comparison *c, const struct unit *unit);
/* The cold part that holds `new`, if it is this unit's. */
const struct cold_part *check_cold_part_at(struct comparison *c, const struct unit *unit, struct section_place new);
/* The cold part that is named after this unit, if no other function that has changed has the same name. */
const struct cold_part *check_cold_part_named(struct comparison *c, const struct unit *unit);
void check_symbols_in_code(struct comparison *c);
void check_ties(struct comparison *c);

/* instructions.c. These add claims, and report nothing. */
/* Takes the instruction at `*place`, which must end by `end`, and its relocations from the front of `relocations`. */
bool check_take_instruction(const struct side *side, struct section_place *place, uint64_t end,
                            struct relocation_span *relocations, struct located *out);
struct field_target check_relative_field(const struct side *side, const struct located *at);
bool check_same_reference(struct comparison *c, struct unit *source, struct field_target old, struct field_target new,
                          enum access access);
/* For relocations in code that has not been decoded, or outside an instruction's PC-relative field. */
bool check_same_code_relocation(struct comparison *c, struct unit *source, uint32_t section,
                                const struct side_relocation *old, const struct side_relocation *new);
/* Whether a constant near this place of the original gives the distance from it to the GOT. */
bool check_is_anchor(const struct comparison *c, struct section_place place);
/* Each returns NULL, or what differs. */
const char *check_instruction(struct comparison *c, struct unit *unit, const struct located *old,
                              const struct located *new);
const char *check_frame_state(struct comparison *c, struct unit *unit, struct frame_state old, struct frame_state new);
bool check_same_personality(struct comparison *c, struct unit *unit, const struct checked_fde *old,
                            const struct checked_fde *new);

/* Whether control can run on from the last instruction of a unit. */
bool check_runs_on(struct comparison *c, const struct unit *unit, const struct located *last);

/* rigid.c */
/* Moves past nops and jumps over nothing else, and past fillers and zeros too if `any_padding`. */
struct section_place check_skip_padding(const struct side *side, struct section_place place, uint64_t end,
                                        bool any_padding);
void check_find_rigid_units(struct comparison *c);

/* tables.c */
void check_find_tables(struct comparison *c);

/* exposure.c */
void check_note_exposures(struct comparison *c, const struct check_options *options);
void check_exposed_units(struct comparison *c);

/* data.c */
void check_data(struct comparison *c);

/* claims.c */
void check_prove_claims(struct comparison *c);

/* walk.c */
void check_walk_from(struct comparison *c, struct unit *unit, const struct claim *claim);
/* Once every claim is proved: marks the functions whose flags this one reads. */
void check_walk_calls(struct comparison *c, const struct unit *unit);
/* After that: nothing is left over on either side. */
void check_walk_finish(struct comparison *c, struct unit *unit);

void check_visit_pairs(struct comparison *c, const struct unit *unit);

static inline void add_claim(struct comparison *c, struct unit *source, struct section_place old,
                             struct section_place new, enum access access)
{
    VEC_PUSH(c->arena, c->claims, (struct claim){old, new, source, access});
}

/* Where a place in `unit` would be if the unit had moved whole. */
static inline struct section_place translated(const struct unit *unit, struct section_place old)
{
    return place_plus(unit->new_start, old.offset - unit->old_start.offset);
}

static inline bool stays_put(const struct unit *unit)
{
    return unit->is_rigid && same_place(unit->old_start, unit->new_start);
}

#endif
