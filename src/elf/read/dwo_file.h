/* Where a .dwo file may lie. The ids of its units say whether it is the right one. */
#ifndef HOTCOLD_ELF_READ_DWO_FILE_H
#define HOTCOLD_ELF_READ_DWO_FILE_H

#include "base/file.h"

enum dwo_place { DWO_AS_NAMED, DWO_BESIDE_SKELETON, DWO_FROM_HERE, DWO_PLACES };

/* `holder` is the file with the skeleton, and `folder` that of the compilation. Empty if there is no such file. */
static inline struct bytes read_dwo_file(struct arena *arena, const char *holder, const char *folder, const char *name,
                                         enum dwo_place place)
{
    const char *path = place == DWO_BESIDE_SKELETON ? path_beside(arena, holder, path_basename(name))
                       : place == DWO_AS_NAMED && *folder && name[0] != '/' ? arena_printf(arena, "%s/%s", folder, name)
                                                                            : name;
    struct diag unheard = diag_silent(arena);
    const struct file *file = strcmp(path, "-") != 0 && is_regular_file(path) ? file_open(arena, &unheard, path) : NULL;
    return file ? file->bytes : (struct bytes){0};
}

#endif
