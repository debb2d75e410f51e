/* Visits objects on several threads, while keeping little of their files in resident memory. */
#ifndef HOTCOLD_INPUT_EACH_OBJECT_H
#define HOTCOLD_INPUT_EACH_OBJECT_H

#include "base/parallel.h"
#include "input/program.h"

/* Like parallel_for, with a task for each object. */
bool for_each_object(struct arena *arena, struct diag *diag, size_t jobs, const struct object *objects, size_t count,
                     task_function *visit, void *context);

#endif
