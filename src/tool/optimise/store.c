#include "tool/optimise/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"
#include "tool/optimise/events.h"
#include "tool/optimise/seen_link.h"
#include "tool/optimise/tree.h"

static int open_in(struct arena *arena, const char *folder, const char *name)
{
    return open(arena_printf(arena, "%s/%s", folder, name), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

void work_in_store(struct arena *arena, const char *folder)
{
    prctl(PR_SET_PDEATHSIG, (long)SIGTERM);
    flock(open_in(arena, folder, "workers"), LOCK_SH);
}

static void abandon(const char *folder)
{
    if (restore_tree(folder, false))
        remove_tree(folder);
}

/* The links of a build that had ended are kept, since that build would not link again. */
static bool take_over(const struct store *store, struct arena *arena, struct diag *diag)
{
    const int workers = open_in(arena, store->folder, "workers");
    flock(workers, LOCK_EX);
    close(workers);
    diag_warning(diag, "%s: the last run here was killed; its outputs are the plain ones again", store->folder);
    return restore_tree(store->folder, true);
}

static bool create_files(const struct store *store, struct arena *arena, struct diag *diag)
{
    static const char *const files[][2] = {{".gitignore", "*\n"}, {EVENTS_NAME, ""}, {STARTED_NAME, ""}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!write_output(diag, arena_printf(arena, "%s/%s", store->folder, files[i][0]),
                          bytes_of_str(str_of(files[i][1]))))
            return false;
    return true;
}

static const char *setting_with(struct arena *arena, const char *name, const char *value)
{
    const char *old = getenv(name);
    return arena_printf(arena, "%s=%s%s%s", name, old ? old : "", old && *old ? ":" : "", value);
}

/* Not in the store, since the path of a preloaded library may have no blank or colon, and a project's may. */
static bool install_preload(struct store *store, struct arena *arena, struct diag *diag)
{
    const char *made = temporary_folder(arena, diag);
    if (!made)
        return false;
    const char *folder = resolved_path(arena, made);
    struct statvfs disk;
    if (strpbrk(folder, " :") || (statvfs(folder, &disk) == 0 && (disk.f_flag & ST_NOEXEC)))
        return diag_error(diag,
                          "%s: no library can be preloaded from there; set TMPDIR to a folder that allows programs, "
                          "and has no blank or colon in its path",
                          folder);
    const char *library = arena_printf(arena, "%s/" PRELOAD_NAME, folder);
    store->hotcold = arena_printf(arena, "%s/" PRELOAD_HOTCOLD, folder);
    if (symlink(store->folder, arena_printf(arena, "%s/" PRELOAD_STORE, folder)) != 0 ||
        symlink(resolved_path(arena, "/proc/self/exe"), store->hotcold) != 0)
        return diag_error(diag, "%s: cannot write: %s", folder, strerror(errno));
    VEC_PUSH(arena, store->environment, setting_with(arena, "LD_PRELOAD", library));
    VEC_PUSH(arena, store->environment, PROCESS_VARIABLE "=" NO_PROCESS);
    /* A tool that the build has made with AddressSanitizer would refuse to start after another library. */
    VEC_PUSH(arena, store->environment, setting_with(arena, "ASAN_OPTIONS", "verify_asan_link_order=0"));
    return write_output(diag, library, preload_library);
}

bool store_open(struct store *store, struct arena *arena, struct diag *diag)
{
    *store = (struct store){.folder = arena_printf(arena, "%s/" STORE_NAME, resolved_path(arena, "."))};
    /* It holds the build's environment, which may be secret. */
    const bool is_there = mkdir(store->folder, S_IRWXU) == 0 || errno == EEXIST;
    struct stat status;
    if (is_there && (lstat(store->folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()))
        return diag_error(diag, "%s: this is not a folder of yours; remove it, or run as its owner", store->folder);
    const int lock = is_there ? open_in(arena, store->folder, "lock") : -1;
    if (lock < 0)
        return diag_error(diag, "%s: cannot make this folder: %s; run in a folder that you can write to", store->folder,
                          strerror(errno));
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return diag_error(diag, "%s: another 'hotcold optimise' is at work in this folder", store->folder);
    }
    const bool is_left_over = access(arena_printf(arena, "%s/" STARTED_NAME, store->folder), F_OK) == 0;
    if (is_left_over && !take_over(store, arena, diag))
        return false;
    cleanup_lock();
    store->undo = cleanup_add_call(store->folder, abandon);
    cleanup_unlock();
    return (is_left_over || create_files(store, arena, diag)) && install_preload(store, arena, diag);
}

void store_close(const struct store *store, bool keeps_outputs)
{
    cleanup_lock();
    if (keeps_outputs)
        forget_tree(store->folder);
    if (store->undo)
        cleanup_remove_now(store->undo);
    cleanup_unlock();
}
