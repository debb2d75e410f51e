/* One profile file's contents, as a reader gets them. */
#ifndef HOTCOLD_PROFILE_FORMATS_SOURCE_H
#define HOTCOLD_PROFILE_FORMATS_SOURCE_H

#include "base/file.h"

struct profile_source {
    const char *path;
    struct bytes bytes;      /* with any gzip or UTF-16 undone */
    const struct file *file; /* if given, its pages leave memory as they are read */
    size_t jobs;             /* the result does not depend on this */
};

static inline void source_evict(const struct profile_source *source, struct bytes part)
{
    /* Decoded bytes lie outside the file, and have nowhere to come back from. */
    if (source->file && (uintptr_t)part.data - (uintptr_t)source->file->bytes.data < source->file->bytes.len)
        file_evict(source->file, part);
}

#endif
