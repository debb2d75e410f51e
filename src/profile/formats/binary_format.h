/* The numbers in LLVM's binary profile formats. */
#ifndef HOTCOLD_PROFILE_FORMATS_BINARY_FORMAT_H
#define HOTCOLD_PROFILE_FORMATS_BINARY_FORMAT_H

#include <stdint.h>

/* The magic number is this plus an enum binary_form. */
#define BINARY_MAGIC UINT64_C(0x5350524f46343200)

enum binary_form { FORM_COMPACT = 2, FORM_EXTENSIBLE = 4, FORM_RAW = 0xff };

/* The later version only allows for new sections and flags. */
enum { BINARY_VERSION = 103, LATEST_BINARY_VERSION = 104, SECTION_ENTRY_SIZE = 32 };

enum profile_section {
    SECTION_SUMMARY = 1,
    SECTION_NAMES = 2,
    SECTION_SYMBOL_LIST = 3,
    SECTION_OFFSETS = 4,
    SECTION_METADATA = 5,
    SECTION_CONTEXTS = 6,
    SECTION_ORIGINS = 29, /* hotcold's own; LLVM passes over a type that it does not know */
    SECTION_RECORDS = 32,
};

/* The low 32 bits of a section's flags. */
enum { SECTION_IS_COMPRESSED = 1, SECTION_IS_FLAT = 2 };

/* The high 32 bits, by section. */
enum {
    SUMMARY_PARTIAL = 1,
    SUMMARY_FULL_CONTEXT = 2,
    SUMMARY_FS_DISCRIMINATORS = 4,
    SUMMARY_PREINLINED = 0x10,
    SUMMARY_VTABLES = 0x20,
};
enum { NAMES_MD5 = 1, NAMES_FIXED_LENGTH = 2, NAMES_UNIQUE_SUFFIX = 4, NAMES_INDEXED = 8 };
enum { SYMBOL_LIST_MD5 = 1 };
enum { OFFSETS_ORDERED = 1 };
enum { METADATA_CHECKSUMS = 1, METADATA_ATTRIBUTES = 2 };

#endif
