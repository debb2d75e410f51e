/* The folder in which `hotcold optimise` keeps a build's links and its plain outputs. One run at a time has it. */
#ifndef HOTCOLD_TOOL_OPTIMISE_STORE_H
#define HOTCOLD_TOOL_OPTIMISE_STORE_H

#include "base/cleanup.h"

/* In the working folder, so that the next run finds it, and the build's files can be kept by hard links. */
#define STORE_NAME ".hotcold-optimise"

struct store {
    const char *folder;
    const char *hotcold;           /* this program, under a name that outlasts the build */
    struct string_vec environment; /* in which a build is watched */
    struct temporary *undo;
};

/* Mends what a killed run has left. From then on, any ending before store_close puts the plain outputs back. */
bool store_open(struct store *store, struct arena *arena, struct diag *diag);
void store_close(const struct store *store, bool keeps_outputs);

/* For a process that writes in the build's tree. It ends with its parent, and the next run waits until it has. */
void work_in_store(struct arena *arena, const char *folder);

/* Made by the build, from preload.c. */
extern const struct bytes preload_library;

#endif
