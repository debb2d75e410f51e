#include "tool/optimise/outputs.h"

#include "base/file.h"

const char *shown_path(const struct outputs *outputs, const char *path)
{
    const char *store = outputs->store->folder;
    const size_t len = (size_t)(path_basename(store) - store);
    return strncmp(path, store, len) == 0 ? path + len : path;
}

/* A file that was moved, or that cargo gave its public name, is known by that. */
static void name_outputs(const struct outputs *outputs)
{
    for (const struct action *action = outputs->history.actions.items; action < VEC_END(outputs->history.actions);
         action++) {
        struct output *output = &outputs->items[outputs->output_by_link[action->link]];
        const bool is_public = action->kind == ACTION_NAME && output->link->package;
        if (action->kind != ACTION_LINK && action->results.len && (is_public || !is_regular_file(output->name)) &&
            is_regular_file(action->results.items[action->results.len - 1]))
            output->name = action->results.items[action->results.len - 1];
    }
    for (struct output *output = outputs->items; output < VEC_END(*outputs); output++)
        output->name = shown_path(outputs, output->name);
}

static const char *find_changed_input(const struct outputs *outputs, const struct seen_link *link)
{
    struct arena *arena = outputs->runtime->arena;
    for (size_t i = 0; i < link->inputs.len && i < link->stamps.len; i++) {
        const char *path = link->inputs.items[i];
        const char *kept = kept_input_path(arena, link, i);
        if (strcmp(file_stamp(arena, is_regular_file(path) ? path : kept), link->stamps.items[i]) != 0 &&
            !have_same_contents(path, kept))
            return arena_printf(arena, "%s was changed after the link", shown_path(outputs, path));
        /* If both names are one file, that has changed in place. */
        if (is_regular_file(kept) && strcmp(file_stamp(arena, kept), link->stamps.items[i]) != 0)
            return arena_printf(arena, "%s was changed after the link", shown_path(outputs, path));
    }
    return NULL;
}

static void add_output(struct outputs *outputs, uint32_t index, uint32_t family)
{
    const struct seen_link *link = &outputs->history.links.items[index];
    outputs->output_by_link[index] = (uint32_t)outputs->len;
    VEC_PUSH(
        outputs->runtime->arena, *outputs,
        (struct output){
            link, link->output, family, link->obstacle ? link->obstacle : find_changed_input(outputs, link), {true}});
}

bool find_outputs(struct outputs *outputs, const struct runtime *runtime, const struct store *store)
{
    *outputs = (struct outputs){runtime, store};
    struct history *history = &outputs->history;
    if (!read_history(history, runtime->arena, runtime->diag, store->folder) ||
        !tree_open(&outputs->tree, runtime->arena, runtime->diag, store->folder))
        return false;
    outputs->output_by_link = new_index_array(runtime->arena, history->links.len);
    outputs->digests = ARENA_ARRAY(runtime->arena, uint64_t, history->actions.len);
    for (const struct action *action = history->actions.items; action < VEC_END(history->actions); action++)
        if (outputs->output_by_link[action->link] == NO_INDEX)
            add_output(outputs, action->link, action->family);
    name_outputs(outputs);
    for (const struct action *action = history->actions.items; action < VEC_END(history->actions); action++)
        for (size_t i = 0; i < action->results.len; i++)
            if (!is_pipe(action->results.items[i]) && !tree_guard(&outputs->tree, action->results.items[i]))
                return false;
    return true;
}
