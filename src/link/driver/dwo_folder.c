#include "link/driver/dwo_folder.h"

#include <dirent.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"

void dwo_folder_open(struct dwo_folder *folder, struct arena *arena, const char *output)
{
    const char *real = output && is_replaceable(output) ? real_path(arena, path_beside(arena, output, ".")) : NULL;
    *folder = (struct dwo_folder){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!real)
        return;
    folder->path =
        arena_printf(arena, "%s/%s" DWO_FOLDER_SUFFIX, strcmp(real, "/") == 0 ? "" : real, path_basename(output));
    folder->names = str_map_copying_in(arena_new());
}

bool dwo_folder_add(struct dwo_folder *folder, struct diag *diag, const struct dwo_file *file)
{
    if (!folder->path)
        return true;
    pthread_mutex_lock(&folder->lock);
    const char *path = arena_printf(folder->names.arena, "%s/%s", folder->path, file->name);
    str_map_intern(&folder->names, str_of(file->name), !is_regular_file(path));
    pthread_mutex_unlock(&folder->lock);
    return make_folder(diag, folder->path) && write_build_product(diag, path, file->contents);
}

void dwo_folder_close(struct dwo_folder *folder, enum dwo_user user)
{
    DIR *files = folder->path ? opendir(folder->path) : NULL;
    for (const struct dirent *file; files && (file = readdir(files));) {
        const uint32_t is_new = str_map_get(&folder->names, str_of(file->d_name));
        const bool is_needed =
            user == DWO_OF_NEW_OUTPUT ? is_new != NO_INDEX : user == DWO_OF_OLD_OUTPUT && is_new != 1;
        if (!is_needed && str_ends_with(str_of(file->d_name), ".dwo"))
            unlinkat(dirfd(files), file->d_name, 0);
    }
    if (files) {
        closedir(files);
        rmdir(folder->path);
    }
    if (folder->path)
        arena_free(folder->names.arena);
    folder->path = NULL;
}
