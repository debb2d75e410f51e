/* Runs a build, and leaves what it has linked laid out. */
#ifndef HOTCOLD_TOOL_OPTIMISE_OPTIMISE_H
#define HOTCOLD_TOOL_OPTIMISE_OPTIMISE_H

#include "base/runtime.h"
#include "base/status.h"

struct optimise_options {
    struct string_vec build;
    struct string_vec trainings; /* these commands are for a shell */
    const char *test;
    const char *measure;
    const char *output;         /* for the profile that the trainings give */
    struct string_vec profiles; /* in place of trainings */
    struct string_vec rules_files;
    bool spares_segment;
    bool changes_calls;
    bool shows_progress;
};

enum status optimise(const struct runtime *runtime, const struct optimise_options *options);

#endif
