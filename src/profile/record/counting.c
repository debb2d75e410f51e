#include "profile/record/counting.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "profile/counters/folder.h"

enum { WAIT_SECONDS = 5, POLLS_PER_SECOND = 50 };

/* Empty if it cannot be read. */
static struct str process_file(struct arena *arena, const char *process, const char *name)
{
    struct buffer text = buffer_in(arena);
    const int fd = open(arena_printf(arena, "/proc/%s/%s", process, name), O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_to_end(fd, &text);
        close(fd);
    }
    return buffer_str(&text);
}

/* The word that follows `label`, and `skipped` more. */
static uint64_t number_after(struct str text, size_t label_end, unsigned skipped)
{
    struct str rest = str_from(text, label_end < text.len ? label_end : text.len);
    rest = str_head(rest, str_find(rest, '\n'));
    while (skipped--)
        str_take_word(&rest);
    uint64_t number = 0;
    parse_decimal(str_take_word(&rest), &number);
    return number;
}

/* A server may change its user, so others may write there. Its name is secret, and its parent cannot be listed. */
bool begin_counting(struct counting *counting, struct arena *arena, struct diag *diag)
{
    *counting = (struct counting){0};
    const char *parent = lasting_temporary_folder(arena, diag, &counting->temporary);
    const char *absolute = parent ? real_path(arena, parent) : NULL;
    char *folder = absolute ? arena_printf(arena, "%s/counts-XXXXXX", absolute) : NULL;
    /* Their files then belong to our group, which lets us read them. */
    if (!folder || !mkdtemp(folder) ||
        chmod(folder, S_ISVTX | S_ISGID | S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH) != 0 ||
        chmod(parent, S_IRWXU | S_IXGRP | S_IXOTH) != 0)
        return parent && diag_error(diag, "%s: cannot write: %s", parent, strerror(errno));
    counting->folder = folder;
    static const char label[] = "\nSeccomp_filters:";
    const struct str status = process_file(arena, "self", "status");
    VEC_PUSH(arena, counting->environment, arena_printf(arena, COUNTS_VARIABLE "=%s", folder));
    VEC_PUSH(arena, counting->environment,
             arena_printf(arena, FILTERS_VARIABLE "=%" PRIu64,
                          number_after(status, find_text(status, label) + strlen(label), 0)));
    return true;
}

static uint64_t start_time(struct arena *arena, const char *process)
{
    enum { FIELDS_BEFORE = 19 };
    const struct str text = process_file(arena, process, "stat");
    return number_after(text, str_find_last(text, ')') + 1, FIELDS_BEFORE);
}

/* One that has the folder in its environment may yet count. A server may have overwritten that, but has the file
 * mapped. */
static bool is_anything_running(const char *folder)
{
    struct arena *scratch = arena_new();
    const uint64_t own_start = start_time(scratch, "self");
    bool is_running = count_borrowers(folder) > 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; !is_running && processes && (entry = readdir(processes));)
        is_running = str_all_digits(str_of(entry->d_name)) && start_time(scratch, entry->d_name) >= own_start &&
                     (has_text(process_file(scratch, entry->d_name, "environ"), folder) ||
                      has_text(process_file(scratch, entry->d_name, "maps"), folder));
    if (processes)
        closedir(processes);
    arena_free(scratch);
    return is_running;
}

bool await_counting(const struct counting *counting, struct diag *diag)
{
    for (unsigned poll = 0; poll < WAIT_SECONDS * POLLS_PER_SECOND; poll++) {
        if (!is_anything_running(counting->folder))
            return false;
        if (poll == POLLS_PER_SECOND / 2)
            diag_note(diag, "waiting up to %d seconds for the processes that the command has left running",
                      WAIT_SECONDS);
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / POLLS_PER_SECOND}, NULL);
    }
    return true;
}

void end_counting(const struct counting *counting, struct diag *diag, bool is_running, const char *output)
{
    cleanup_lock();
    (is_running ? cleanup_forget : cleanup_remove_now)(counting->temporary);
    cleanup_unlock();
    if (!is_running)
        return;
    struct buffer command = buffer_in(arena_new());
    buffer_put(&command, "hotcold record --from=");
    put_shell_word(&command, counting->folder);
    buffer_put(&command, " -o ");
    put_shell_word(&command, output);
    diag_warning(diag,
                 "a process that the command started is still running, so its counts so far are all that was read. Its "
                 "folder is kept: when it has done its work, run this, and then remove the folder: %s",
                 buffer_text(&command));
    arena_free(command.arena);
}
