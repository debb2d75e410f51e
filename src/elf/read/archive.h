/* Static archives: GNU, BSD and thin. libelf reads only the first kind. */
#ifndef HOTCOLD_ELF_READ_ARCHIVE_H
#define HOTCOLD_ELF_READ_ARCHIVE_H

#include "base/file.h"

enum { AR_MAGIC_SIZE = 8, AR_HEADER_SIZE = 60, AR_NAME_SIZE = 16, AR_SIZE_OFFSET = 48, AR_SIZE_WIDTH = 10 };

enum member_kind {
    MEMBER_FILE,
    MEMBER_LONG_NAMES,
    MEMBER_GNU_INDEX,
    MEMBER_GNU_INDEX_64,
    MEMBER_BSD_INDEX,
    MEMBER_BSD_INDEX_64,
};

struct archive_member {
    enum member_kind kind;
    const char *name; /* may repeat; in a thin archive, a path from the archive's folder */
    uint64_t header_offset;
    uint64_t data_offset;   /* past the header and any BSD name */
    uint64_t size;          /* of the data, which a thin archive does not hold for MEMBER_FILE */
    uint64_t nested_offset; /* thin only: if not 0, `name` is an archive and the member's header lies here in it */
};

struct archive {
    bool is_thin;
    const struct archive_member *members; /* in file order */
    size_t member_count;
};

bool is_archive(struct bytes bytes);
const struct archive *archive_read(struct arena *arena, struct diag *diag, const struct file *file);

/* The member whose header starts at `offset`, or NULL. */
const struct archive_member *archive_member_at(const struct archive *archive, uint64_t offset);

#endif
