/* Tells a profile's format from its contents, and recognises the files that people give as a profile by mistake. */
#ifndef HOTCOLD_PROFILE_LOAD_DETECT_H
#define HOTCOLD_PROFILE_LOAD_DETECT_H

#include "base/diag.h"

enum profile_format {
    PROFILE_REFUSED, /* and an error has said why */
    PROFILE_BLOCKS,
    PROFILE_LLVM_BINARY,
    PROFILE_LLVM_TEXT,
    PROFILE_PERF_DATA,
    PROFILE_PERF_SCRIPT,
    PROFILE_CALLGRIND,
    PROFILE_AFDO,
    PROFILE_FDATA,
    PROFILE_PC_LOG,
    PROFILE_PC_TABLE,
    PROFILE_PERF_REPORT,
    PROFILE_GPROF_REPORT,
    PROFILE_FOLDED,
    PROFILE_LIST,
};

/* `contents` have been through text_decode. */
enum profile_format detect_format(struct diag *diag, const char *path, struct bytes contents);

#endif
