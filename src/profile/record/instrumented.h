/* Recognises a program that `link --instrument` has linked. */
#ifndef HOTCOLD_PROFILE_RECORD_INSTRUMENTED_H
#define HOTCOLD_PROFILE_RECORD_INSTRUMENTED_H

#include <stdbool.h>

bool is_instrumented(const char *path);

#endif
