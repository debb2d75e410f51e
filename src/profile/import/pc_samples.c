#include "profile/import/pc_samples.h"

#include <inttypes.h>

#include "base/arith.h"

/* In brackets, like the other modules that are no files, so that its samples are left out with a note. */
static const char outside[] = "[outside the image]";

struct images images_among(struct arena *arena, const struct string_vec *paths)
{
    struct images images = {0};
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        const struct linked_file *image = is_linked_file(path) ? linked_file_try(arena, path) : NULL;
        /* A library's addresses start at zero, like many a board's. A relocatable kernel differs only in its name. */
        if (image && image->function_count && !(image->is_library && strstr(path_basename(path), ".so")))
            VEC_PUSH(arena, images, image);
    }
    return images;
}

bool images_hold(const struct images *images, uint64_t address)
{
    for (size_t i = 0; i < images->len; i++)
        if (linked_function_at(images->items[i], address))
            return true;
    return false;
}

uint32_t pc_frame(struct trace *trace, uint64_t address, struct str name)
{
    return trace_raw_frame(trace, (struct raw_frame){.module = trace_module(trace, str_of("")),
                                                     .name = name.len ? trace_name(trace, name) : NO_INDEX,
                                                     .address = address,
                                                     .file_offset = NO_ADDRESS,
                                                     .symbol_offset = NO_ADDRESS});
}

static bool assign_image(struct trace *trace, struct diag *diag, const struct images *images, struct raw_frame *raw)
{
    const struct linked_file *holder = NULL;
    for (size_t i = 0; i < images->len; i++) {
        const struct function *function = linked_function_at(images->items[i], raw->address);
        if (function && holder && !linked_alias(holder, linked_function_at(holder, raw->address), function->name->text))
            return diag_error(diag,
                              "%s: 0x%" PRIx64 " is in different functions in %s and %s; make a profile from the one "
                              "that ran, with 'hotcold convert --names-from=IMAGE'",
                              trace->label, raw->address, holder->file->path, images->items[i]->file->path);
        if (function && !holder)
            holder = images->items[i];
    }
    raw->module = trace_module(trace, str_of(holder ? holder->file->path : outside));
    return true;
}

static bool check_fit(struct trace *trace, struct diag *diag, const struct images *images)
{
    const uint32_t elsewhere = trace_module(trace, str_of(outside));
    size_t strays = 0;
    for (size_t i = 0; i < trace->raw_frames.len; i++)
        strays += trace->raw_frames.items[i].module == elsewhere;
    /* By address and not by count, since a board may spend most of its time asleep in ROM. */
    if (2 * strays <= trace->raw_frames.len)
        return true;
    return diag_error(diag, "%s: %zu of its %zu addresses lie in no function of %s; name the very image that ran%s",
                      trace->label, strays, trace->raw_frames.len, images->items[0]->file->path,
                      is_position_independent(images->items[0])
                          ? ". This one is position-independent, so subtract the address at which it was loaded"
                          : "");
}

bool assign_images(struct trace *trace, struct diag *diag, const struct images *images)
{
    if (!trace->names.len && !images->len)
        return diag_error(diag,
                          "%s: it has sampled addresses but no function names; make a profile with 'hotcold convert "
                          "--names-from=IMAGE', naming the unstripped image that ran",
                          trace->label);
    for (size_t i = 0; i < trace->raw_frames.len; i++) {
        struct raw_frame *raw = &trace->raw_frames.items[i];
        if (trace->names.len && raw->name == NO_INDEX)
            raw->module = trace_module(trace, str_of(outside));
        else if (!trace->names.len && !assign_image(trace, diag, images, raw))
            return false;
    }
    return trace->names.len || check_fit(trace, diag, images);
}
