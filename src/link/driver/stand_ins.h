/* Temporary files that the link reads in place of its own: renamed copies of inputs, and edited scripts. */
#ifndef HOTCOLD_LINK_DRIVER_STAND_INS_H
#define HOTCOLD_LINK_DRIVER_STAND_INS_H

#include "elf/read/constants.h"
#include "elf/read/program.h"
#include "link/command/edits.h"
#include "link/driver/setup.h"

/* Text to be added to a script. */
struct insertion {
    uint32_t script; /* the line's file */
    size_t position;
    struct str text;
};

struct stand_ins {
    struct link_setup *setup;
    const char **paths;               /* by the line's file; NULL if it has none */
    struct str_map file_by_path;      /* by its own path, and by those of its stand-ins */
    VEC(struct insertion) insertions; /* those for one script are in order */
    struct index_vec added;           /* files that the command does not name */
    const char *runtime;              /* the object that instrumentation adds, or NULL */
    uint32_t added_place;             /* the file in whose place they are linked, or NO_INDEX */
};

struct stand_ins stand_ins_for(struct link_setup *setup);

/* The line's file that `input` was read from, or NO_INDEX if the link does not name it: LTO's output, that is. */
uint32_t file_of_input(const struct stand_ins *stand_ins, const struct input *input);

/* Like line_code_paths, but with each stand-in in place of its file. A program read from these is what will link. */
struct string_vec current_code_paths(const struct stand_ins *stand_ins);

/* Where to write what the link is to read in place of one of the line's files. NULL, with a message, on failure. */
const char *new_stand_in(struct stand_ins *stand_ins, uint32_t file);

/* Has the link read `contents` in place of one of the line's files, which must be replaceable. */
bool replace_file(struct stand_ins *stand_ins, uint32_t file, struct bytes contents);

/* Makes objects that the command does not name files of the line. They are linked last, or at `place` if given. */
void add_objects(struct stand_ins *stand_ins, const struct string_vec *paths, uint32_t place);
/* Has the link pass over an input. */
bool leave_out(struct stand_ins *stand_ins, uint32_t file);

/* Copies the inputs in which `names` changes anything. Sections that cannot be copied get their present names back. */
bool copy_renamed(struct stand_ins *stand_ins, const struct program *program, const char **names,
                  const struct constant_sections *constants, size_t jobs);

/* Writes the scripts that have to change, and makes the command use every stand-in. */
bool use_stand_ins(const struct stand_ins *given, struct edits *edits);

#endif
