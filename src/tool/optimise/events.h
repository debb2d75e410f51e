/*
 * What the processes of a build tell `hotcold optimise`. A record is the number of its fields and then those, each
 * ended by a NUL. An event is a record that starts with its kind and the number of its process.
 */
#ifndef HOTCOLD_TOOL_OPTIMISE_EVENTS_H
#define HOTCOLD_TOOL_OPTIMISE_EVENTS_H

enum event_kind {
    EVENT_START = 'S',    /* the fields of enum start_field, the arguments, and the environment */
    EVENT_COMPILER = 'C', /* its parent. It compiles, assembles or links, or starts what does */
    EVENT_READ = 'R',     /* the path of a file that the build has made or changed */
    EVENT_WRITE = 'W',    /* a path */
    EVENT_MOVE = 'M',     /* the old path and the new */
    EVENT_NAME = 'N',     /* the path of a file, and of a new hard link to it */
    EVENT_LINK = 'L',     /* the name of its folder in the store */
    EVENT_OWN_LINK = 'O', /* the build runs hotcold itself */
};

enum start_field {
    START_PARENT = 2,
    START_PROGRAM,
    START_FOLDER,
    START_INPUT, /* what /proc calls its standard input and output */
    START_OUTPUT,
    START_OFFSET, /* the size of that output, if it is a file */
    START_ARGUMENT_COUNT,
    START_ARGUMENTS,
};

/* A process finds its parent's number here, and leaves its own. Forks share a number; exec makes a new one. */
#define PROCESS_VARIABLE "HOTCOLD_PROCESS"
#define NO_PROCESS "00000000000000000000000000000000"

#define PRELOAD_SETTING "LD_PRELOAD="
#define PRELOAD_NAME "hotcold-preload.so"

/* Beside the preloaded library, as symbolic links. */
#define PRELOAD_STORE "store"
#define PRELOAD_HOTCOLD "hotcold"

/* In the store. */
#define EVENTS_NAME "events"
#define STARTED_NAME "started"

/* `hotcold --seen-link STORE PROCESS COMMAND...` runs a link in a build's place. */
#define SEEN_LINK_WORD "--seen-link"

#endif
