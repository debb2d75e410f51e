/* Readers for the tables and records that LLVM's binary formats are made of. */
#ifndef HOTCOLD_PROFILE_FORMATS_BINARY_PARTS_H
#define HOTCOLD_PROFILE_FORMATS_BINARY_PARTS_H

#include "base/cursor.h"
#include "profile/model/builder.h"

struct binary_name {
    struct str spelling; /* empty for a GUID */
    uint32_t name;       /* NO_INDEX until it is used as a name, since LLVM 13 keeps whole contexts here too */
    uint32_t context;    /* the node, once it has been used as one of those */
};

/* On failure the cursor fails, and `problem` says why unless the data simply ran out. */
struct binary_reader {
    struct profile_builder *builder;
    struct arena *scratch;
    struct cursor cursor;
    const char *problem;
    uint32_t summary_flags;
    bool is_flat;
    bool has_context_table;
    VEC(struct binary_name) names;
    struct index_vec contexts; /* nodes */
};

void binary_fail(struct binary_reader *reader, const char *problem);

void read_summary(struct binary_reader *reader);
void read_name_table(struct binary_reader *reader, uint32_t flags);
void read_context_table(struct binary_reader *reader);
/* These three read to the end of the cursor. */
void read_records(struct binary_reader *reader);
void read_symbol_list(struct binary_reader *reader, uint32_t flags);
void read_function_metadata(struct binary_reader *reader, uint32_t flags);

#endif
