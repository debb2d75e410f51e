/* The files in which the processes of `hotcold optimise` leave lists of strings for each other. See events.h. */
#ifndef HOTCOLD_TOOL_OPTIMISE_RECORDS_H
#define HOTCOLD_TOOL_OPTIMISE_RECORDS_H

#include "base/diag.h"

/* Replaces `fields` with views into `rest`. False at the end, and at a record that was cut short. */
bool take_record(struct str *rest, struct arena *arena, struct string_vec *fields);

/* A file of one record for each list. */
bool write_record_file(struct diag *diag, const char *path, const struct string_vec *const *lists, size_t count);
bool read_record_file(struct arena *arena, const char *path, struct string_vec *const *lists, size_t count);

/* In one write. The file must exist. */
bool append_record(struct diag *diag, const char *path, const struct string_vec *fields);

#define FIELDS(...) (&(struct string_vec){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})

#endif
