/* Runs a program that counts, or runs one under a sampler, and writes its profile. */
#ifndef HOTCOLD_PROFILE_RECORD_RECORD_H
#define HOTCOLD_PROFILE_RECORD_RECORD_H

#include "base/arith.h"
#include "base/runtime.h"
#include "profile/symbolise/symbolise.h"

enum sampler_choice { WITH_PERF, WITH_CALLGRIND, WITH_COUNTERS, WITH_BEST };
enum recorded_form { FORM_TEXT, FORM_EXTBINARY, FORM_NOT_GIVEN };

struct record_options {
    const char *output;
    struct string_vec command;
    const char *folder; /* of counts, to read instead of running anything */
    bool resets;        /* those counts */
    struct optional process;
    struct optional seconds;
    unsigned with;
    unsigned form;
    struct optional frequency;
    struct optional max_depth;
    struct module_request modules;
};

/* Returns the command's status if that failed, else an enum status. */
int record_profile(const struct runtime *runtime, const struct record_options *options);

#endif
