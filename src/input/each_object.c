#include "input/each_object.h"

enum { BATCH_SIZE = 2 << 20 };

/* A thread takes a run of neighbours in an archive, and evicts them in one step. */
struct batches {
    const struct object *objects;
    struct index_vec starts; /* and then the end of the last */
    task_function *visit;
    void *context;
};

static bool extends_batch(const struct object *first, const struct object *next)
{
    return next->file == first->file && next->bytes.data > next[-1].bytes.data &&
           next->bytes.data - first->bytes.data < BATCH_SIZE;
}

static bool visit_batch(void *context, const struct task *batch)
{
    const struct batches *batches = context;
    const uint32_t start = batches->starts.items[batch->index];
    const uint32_t end = batches->starts.items[batch->index + 1];
    bool ok = true;
    for (size_t i = start; i < end; i++)
        ok &= batches->visit(batches->context, &(struct task){i, batch->arena, batch->diag});
    const struct object *first = &batches->objects[start];
    const struct bytes last = batches->objects[end - 1].bytes;
    file_evict(first->file, (struct bytes){first->bytes.data, (size_t)(last.data - first->bytes.data) + last.len});
    return ok;
}

bool for_each_object(struct arena *arena, struct diag *diag, size_t jobs, const struct object *objects, size_t count,
                     task_function *visit, void *context)
{
    struct batches batches = {.objects = objects, .visit = visit, .context = context};
    for (uint32_t i = 0, first = 0; i <= count; i++) {
        if (i == 0 || i == count || !extends_batch(&objects[first], &objects[i])) {
            VEC_PUSH(arena, batches.starts, i);
            first = i;
        }
    }
    return parallel_for(arena, diag, jobs, batches.starts.len - 1, visit_batch, &batches);
}
