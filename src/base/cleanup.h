/* Removes temporary files, and stops the child process, however the run ends short of SIGKILL. */
#ifndef HOTCOLD_BASE_CLEANUP_H
#define HOTCOLD_BASE_CLEANUP_H

#include <signal.h>
#include <sys/types.h>

#include "base/diag.h"

/* Call once, before any thread starts. */
void cleanup_install(void);

/* A fatal signal waits while this lock is held, which makes creating and registering a file one step. */
void cleanup_lock(void);
void cleanup_unlock(void);

/* These need the lock. A registered file or folder is removed at exit unless it is forgotten first. */
struct temporary *cleanup_add(const char *path);
/* This file is not removed, but renamed to `destination`. What was registered last is dealt with first. */
struct temporary *cleanup_add_move(const char *path, const char *destination);
/* For what is more than a rename. Any thread may call it, with the lock held. */
struct temporary *cleanup_add_call(const char *path, void (*undo)(const char *path));
void cleanup_forget(struct temporary *temporary);
void cleanup_remove_now(struct temporary *temporary);
/*
 * A fatal signal is passed on to each child and to the processes that it leaves, which are awaited before files go. If
 * it `takes_interrupts`, SIGINT and SIGTERM are its alone, and we carry on.
 */
struct child {
    pid_t id;
    bool takes_interrupts;
    struct child *next;
};
void cleanup_add_child(struct child *child);
void cleanup_drop_child(const struct child *child);

/* The signal mask that the process started with, and the signals that a child must get back unignored. */
void cleanup_child_signals(sigset_t *mask, sigset_t *defaults);

/* Like rm -rf. */
void remove_tree(const char *path);

/* A new private folder under $TMPDIR. It goes, with its contents, when the arena is freed. */
const char *temporary_folder(struct arena *arena, struct diag *diag);
/* The same, but it stays until the caller forgets or removes `*temporary`, or the process exits. */
const char *lasting_temporary_folder(struct arena *arena, struct diag *diag, struct temporary **temporary);

#endif
