/* Collects what the readers find. Anything given twice is summed, so several files merge by sharing a builder. */
#ifndef HOTCOLD_PROFILE_MODEL_BUILDER_H
#define HOTCOLD_PROFILE_MODEL_BUILDER_H

#include "profile/model/node_table.h"

struct profile_builder;

struct profile_builder *builder_new(struct arena *arena);
/* Starts a file. Every count added until the next one is multiplied by `weight`. */
void builder_begin_file(struct profile_builder *builder, const char *path, uint64_t weight);
/* `format` must outlive the profile. */
void builder_set_format(struct profile_builder *builder, const char *format);
struct profile_flags *builder_flags(struct profile_builder *builder);
void builder_store_summary(struct profile_builder *builder, const struct summary *summary);

/* A name, or a GUID spelled as parse_guid accepts it. The text is copied. */
uint32_t builder_name(struct profile_builder *builder, struct str word);
uint32_t builder_guid(struct profile_builder *builder, uint64_t guid);

/* Makes room for about `count` nodes in all. */
void builder_expect_nodes(struct profile_builder *builder, size_t count);
/*
 * These find or add a node. A child deeper than MAX_NESTING_DEPTH is refused with NO_INDEX. No file can hold a context
 * below an inlinee, so one asked for there goes below the context that has the same frames.
 */
uint32_t builder_root(struct profile_builder *builder, uint32_t name);
uint32_t builder_child(struct profile_builder *builder, uint32_t parent, enum node_kind kind, struct location site,
                       uint32_t name);

/* Successive frames of one context. Adding them together lets their cache misses overlap. */
struct frame_batch {
    struct str words[MAX_FETCHED_FRAMES];
    struct location sites[MAX_FETCHED_FRAMES]; /* each in the frame before */
    size_t len;
};

/* Returns the last one's node. `caller` is NO_INDEX if the first is a root. */
uint32_t builder_frames(struct profile_builder *builder, uint32_t caller, const struct frame_batch *frames);
/* The inlinee if it has been added, else NO_INDEX. */
uint32_t builder_find_inlinee(const struct profile_builder *builder, uint32_t parent, struct location site,
                              uint32_t name);
/* Valid until the next node is added. */
const struct profile_node *builder_node(const struct profile_builder *builder, uint32_t node);

void builder_add_totals(struct profile_builder *builder, uint32_t node, uint64_t total, uint64_t head);
void builder_add_body(struct profile_builder *builder, uint32_t node, struct location at, uint64_t count);
void builder_add_bodies(struct profile_builder *builder, uint32_t node, const struct body_count *counts, size_t len);
void builder_add_count(struct profile_builder *builder, enum count_kind kind, struct profile_count count);
/* They are copied, and need only be as orderly as block_counts_add asks. */
void builder_add_blocks(struct profile_builder *builder, const struct block_counts *counts);
void builder_set_checksum(struct profile_builder *builder, uint32_t node, uint64_t checksum);
void builder_add_attributes(struct profile_builder *builder, uint32_t node, uint32_t attributes);
/* A record with one count, for formats that know nothing more. */
void builder_add_function(struct profile_builder *builder, uint32_t name, uint64_t count);
/* If no record has any count but its total, makes that a count too. Otherwise every threshold would be 0. */
void builder_count_totals(struct profile_builder *builder);
void builder_mark_flat(struct profile_builder *builder, uint32_t node);
/* The function had a symbol of its own in the file at `path`, which may be NULL or empty if it is not known. */
void builder_note_origin(struct profile_builder *builder, const char *path, uint32_t name);
void builder_add_origins(struct profile_builder *builder, const struct origins *origins);
/* False unless the line is one that put_origins writes. */
bool builder_read_origin(struct profile_builder *builder, struct str line);
void builder_list_symbol(struct profile_builder *builder, uint32_t name);

/* A builder for a later part of the text that `whole` is reading, to be filled on another thread. */
struct profile_builder *builder_new_part(struct arena *arena, const struct profile_builder *whole);
/* As if `builder` had read the part itself. Afterwards the part can only be freed. */
void builder_absorb(struct profile_builder *builder, struct profile_builder *part);

/* The builder cannot be used afterwards. */
const struct profile *builder_finish(struct profile_builder *builder);

#endif
