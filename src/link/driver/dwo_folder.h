/* The folder beside an output that holds the .dwo files of its rewritten objects, and no others. */
#ifndef HOTCOLD_LINK_DRIVER_DWO_FOLDER_H
#define HOTCOLD_LINK_DRIVER_DWO_FOLDER_H

#include <pthread.h>

#include "base/diag.h"
#include "base/str_map.h"
#include "rewrite/debuginfo/debug.h"

#define DWO_FOLDER_SUFFIX ".hotcold-dwo"

struct dwo_folder {
    const char *path; /* absolute; NULL if the output is no file that could have one */
    pthread_mutex_t lock;
    struct str_map names; /* those of this link; the value says whether the file is new */
};

/* `output` may be NULL. */
void dwo_folder_open(struct dwo_folder *folder, struct arena *arena, const char *output);
/* Any thread may call it. */
bool dwo_folder_add(struct dwo_folder *folder, struct diag *diag, const struct dwo_file *file);

enum dwo_user { DWO_OF_OLD_OUTPUT, DWO_OF_NEW_OUTPUT, DWO_OF_NONE };

/* Removes the files that the output, as it now is, does not name. */
void dwo_folder_close(struct dwo_folder *folder, enum dwo_user user);

#endif
