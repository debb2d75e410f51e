#include "profile/symbolise/points.h"

#include "base/arith.h"
#include "elf/dwarf/location.h"

struct points points_of(struct arena *arena, const struct trace *trace, const struct profiled_module *profiled_modules)
{
    return (struct points){.arena = arena,
                           .trace = trace,
                           .profiled_modules = profiled_modules,
                           .index_by_address = map_in(arena),
                           .index_by_name = map_in(arena)};
}

uint32_t point_at(struct points *points, const struct linked_file *binary, uint64_t address)
{
    uint64_t key = hash_combine(hash_combine(0, (uintptr_t)binary), address);
    uint32_t known = map_get(&points->index_by_address, key);
    while (known != NO_INDEX && (points->items[known].binary != binary || points->items[known].address != address))
        known = map_get(&points->index_by_address, ++key); /* a collision */
    const struct function *function = known == NO_INDEX ? linked_function_at(binary, address) : NULL;
    if (!function)
        return known;
    VEC_PUSH(points->arena, *points,
             (struct point){.binary = binary,
                            .function = function,
                            .address = address,
                            .name = function->name->text,
                            .path = binary->file->path});
    return map_intern(&points->index_by_address, key, (uint32_t)points->len - 1);
}

static uint32_t point_near_frame(struct points *points, uint32_t index, bool is_return)
{
    const struct raw_frame *raw = &points->trace->raw_frames.items[index];
    const struct profiled_module *profiled = &points->profiled_modules[raw->module];
    const uint64_t bytes_before = is_return && !(raw->is_in_stack && profiled->is_unwound);
    if (profiled->binary && raw->address != NO_ADDRESS)
        return point_at(points, profiled->binary, linked_address(profiled, raw) - bytes_before);
    if (!profiled->is_kept || raw->name == NO_INDEX)
        return NO_INDEX;
    const uint32_t point = map_intern(&points->index_by_name, raw->name, (uint32_t)points->len);
    if (point == points->len)
        VEC_PUSH(points->arena, *points,
                 (struct point){.name = points->trace->names.items[raw->name],
                                .path = points->trace->modules.items[raw->module].path});
    return point;
}

uint32_t point_of_frame(struct points *points, uint32_t raw)
{
    return point_near_frame(points, raw, false);
}

uint32_t point_before_frame(struct points *points, uint32_t raw)
{
    return point_near_frame(points, raw, true);
}

static void describe_point(struct arena *arena, struct point *point, const struct inline_stack *stack)
{
    struct source_frame *frames = ARENA_ARRAY(arena, struct source_frame, stack->depth ? stack->depth : 1);
    /* The symbol names the outermost frame, since DWARF calls f.cold and f.part.0 plain f. */
    const char *outermost = stack->depth ? stack->frames[0].name : NULL;
    const bool is_alias = outermost && linked_alias(point->binary, point->function, outermost);
    frames[0].name = lasting_name(str_of(is_alias ? outermost : point->name));
    point->frames = frames;
    point->depth = point->copies = 1;
    point->has_line = stack->depth > 0;
    for (uint32_t i = 0; i < stack->depth && (i == 0 || (stack->frames[i].name && *stack->frames[i].name)); i++) {
        const struct frame_location place = location_of_frame(&stack->frames[i], stack->is_from_gcc);
        frames[i].name = i ? str_of(stack->frames[i].name) : frames[0].name;
        frames[i].at = (struct location){place.line, place.discriminator};
        point->copies = place.copies;
        point->depth = i + 1;
    }
}

static void describe_binary(struct points *points, struct diag *diag, const struct linked_file *binary)
{
    VEC(uint64_t) addresses = {0};
    for (size_t i = 0; i < points->len; i++)
        if (points->items[i].binary == binary)
            VEC_PUSH(points->arena, addresses, points->items[i].address);
    struct debug_info *info = debug_info_open(points->arena, diag, binary->file->path, binary->file->bytes);
    const struct inline_stack *stacks = debug_inline_stacks(info, diag, addresses.items, addresses.len);
    for (size_t i = 0; i < points->len; i++) {
        if (points->items[i].binary != binary)
            continue;
        describe_point(points->arena, &points->items[i], stacks ? stacks++ : &(struct inline_stack){0});
        points->items[i].has_dwarf = info != NULL;
    }
}

void describe_points(struct points *points, struct diag *diag)
{
    for (size_t i = 0; i < points->len; i++) {
        struct point *point = &points->items[i];
        if (!point->binary)
            describe_point(points->arena, point, &(struct inline_stack){0});
        else if (!point->frames)
            describe_binary(points, diag, point->binary);
    }
}

bool have_same_source(const struct point *a, const struct point *b)
{
    if (a->function != b->function || a->depth != b->depth || a->copies != b->copies)
        return false;
    for (size_t i = 0; i < a->depth; i++)
        if (location_key(a->frames[i].at) != location_key(b->frames[i].at) ||
            !str_equal(a->frames[i].name, b->frames[i].name))
            return false;
    return true;
}
