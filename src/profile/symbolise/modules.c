#include "profile/symbolise/modules.h"

#include <sys/stat.h>

#include "base/demangle.h"
#include "profile/symbolise/call_sites.h"

struct module_resolver {
    struct arena *arena;
    const struct trace *trace;
    const struct module_request *request;
    struct profiled_module *profiled_modules;
    VEC(const struct linked_file *) given;
};

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (str_starts_with(str_of(text), prefixes[i]))
            return true;
    return false;
}

static bool is_system_file(const char *path)
{
    static const char *const folders[] = {"/lib/",     "/lib32/",    "/lib64/",      "/bin/",
                                          "/sbin/",    "/usr/lib/",  "/usr/lib32/",  "/usr/lib64/",
                                          "/usr/bin/", "/usr/sbin/", "/usr/libexec/"};
    return starts_with_any(path, folders, COUNT_OF(folders));
}

/* The kernel, the loader and the language runtimes: code that runs in every program, and is linked with none. */
static bool is_platform(const char *path)
{
    static const char *const names[] = {
        "[",           "vmlinux",      "ld-linux",  "ld-musl",      "ld-2.",         "ld64.so",       "ld.so",
        "libc.so",     "libc-2.",      "libm.so",   "libm-2.",      "libpthread.so", "libpthread-2.", "libdl.so",
        "libgcc_s.so", "libstdc++.so", "libc++.so", "libc++abi.so", "vgpreload_"};
    const char *name = path_basename(path);
    return starts_with_any(name, names, COUNT_OF(names)) || str_ends_with(str_of(name), ".ko") || strstr(name, ".ko.");
}

static bool is_path_of(const char *path, const struct linked_file *binary)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == binary->file->device && status.st_ino == binary->file->inode;
}

/* perf pads a short ID with zeros, and cuts a long one. */
static bool is_same_build(const char *a, const char *b)
{
    return str_starts_with(str_of(a), b) || str_starts_with(str_of(b), a);
}

/* "app" and "app.debug", or "libz.so" and "libz.so.1". */
static bool extends(const char *longer, const char *name)
{
    return str_starts_with(str_of(longer), name) && strspn(longer + strlen(name), ".") > 0;
}

static bool is_kernel_image(const struct linked_file *binary)
{
    return binary->function_count && binary->functions[binary->function_count - 1].offset >= KERNEL_START;
}

/* The evidence that a binary is a module's file, weakest first. */
enum match_strength { NO_MATCH, SAME_STEM, SAME_NAME, SAME_PATH, SAME_BUILD };

static enum match_strength match_strength_of(const struct module_resolver *resolver, const struct module *module,
                                             const struct linked_file *binary)
{
    if (module->build_id && binary->build_id)
        return is_same_build(module->build_id, binary->build_id) ? SAME_BUILD : NO_MATCH;
    if (is_path_of(module->path, binary))
        return resolver->request->origin == ORIGIN_RECORDING ? SAME_BUILD : SAME_PATH;
    const char *ours = path_basename(binary->file->path);
    if (str_starts_with(str_of(module->path), "[kernel") &&
        (str_starts_with(str_of(ours), "vmlinux") || is_kernel_image(binary)))
        return SAME_NAME;
    const char *theirs = path_basename(module->path);
    if (strcmp(ours, theirs) == 0)
        return SAME_NAME;
    if (!*theirs)
        return resolver->request->origin == ORIGIN_RECORDING ? NO_MATCH : SAME_STEM;
    return extends(ours, theirs) || extends(theirs, ours) ? SAME_STEM : NO_MATCH;
}

static const struct linked_file *open_as_recorded(const struct module_resolver *resolver, const struct module *module,
                                                  const char *path)
{
    const struct linked_file *binary = linked_file_try(resolver->arena, path);
    const bool is_stale = binary && module->build_id && match_strength_of(resolver, module, binary) != SAME_BUILD;
    return is_stale ? NULL : binary;
}

static const struct linked_file *open_own_file(const struct module_resolver *resolver, const struct module *module)
{
    if (resolver->request->origin == ORIGIN_TEXT || module->path[0] != '/')
        return NULL;
    const struct linked_file *binary = open_as_recorded(resolver, module, module->path);
    const char *home = getenv("HOME");
    if (binary || !home || !module->build_id || strlen(module->build_id) < 2)
        return binary;
    /* perf keeps a copy, which outlasts a rebuild. */
    return open_as_recorded(
        resolver, module,
        arena_printf(resolver->arena, "%s/.debug/.build-id/%.2s/%s/elf", home, module->build_id, module->build_id + 2));
}

/* Returns whether the user named the module's file. */
static bool find_binary(const struct module_resolver *resolver, size_t index)
{
    struct module module = resolver->trace->modules.items[index];
    struct profiled_module *profiled = &resolver->profiled_modules[index];
    const bool is_recording = resolver->request->origin == ORIGIN_RECORDING;
    profiled->binary = profiled->count ? open_own_file(resolver, &module) : NULL;
    profiled->is_certain = profiled->binary && (is_recording || module.build_id);
    if (profiled->binary && is_recording)
        module.build_id = profiled->binary->build_id;

    enum match_strength best = NO_MATCH;
    for (size_t i = 0; i < resolver->given.len; i++) {
        const enum match_strength strength = match_strength_of(resolver, &module, resolver->given.items[i]);
        if (strength > best) {
            best = strength;
            profiled->binary = resolver->given.items[i];
            profiled->is_certain = strength == SAME_BUILD;
        }
    }
    if (profiled->binary && profiled->binary->function_count == 0) {
        profiled->is_stripped = !is_system_file(module.path);
        profiled->binary = NULL;
    }
    return best != NO_MATCH;
}

/* Keeps the program and its own libraries; for a script or a stripped tool, the user's programs that it ran. */
static void keep_recorded_program(const struct module_resolver *resolver)
{
    const struct trace *trace = resolver->trace;
    bool has_program = false;
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct profiled_module *profiled = &resolver->profiled_modules[i];
        profiled->is_kept = profiled->binary && is_path_of(resolver->request->program, profiled->binary);
        has_program |= profiled->is_kept;
    }
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct profiled_module *profiled = &resolver->profiled_modules[i];
        const char *path = trace->modules.items[i].path;
        profiled->is_kept |= profiled->binary && !is_system_file(path) && !is_platform(path) &&
                             (profiled->binary->is_library || !has_program);
    }
}

static void keep_all_but_platform(const struct module_resolver *resolver)
{
    const struct trace *trace = resolver->trace;
    bool has_other = false;
    for (size_t i = 0; i < trace->modules.len; i++)
        has_other |= resolver->profiled_modules[i].count && !is_platform(trace->modules.items[i].path);
    for (size_t i = 0; i < trace->modules.len; i++)
        resolver->profiled_modules[i].is_kept = !has_other || !is_platform(trace->modules.items[i].path);
}

static void choose_modules(const struct module_resolver *resolver)
{
    bool any_is_named = false;
    for (size_t i = 0; i < resolver->trace->modules.len; i++) {
        resolver->profiled_modules[i].is_kept = find_binary(resolver, i);
        any_is_named |= resolver->profiled_modules[i].is_kept && resolver->profiled_modules[i].count;
    }
    if (resolver->request->origin != ORIGIN_RECORDING && !any_is_named)
        keep_all_but_platform(resolver);
    else if (resolver->given.len == 0)
        keep_recorded_program(resolver);
}

uint64_t linked_address(const struct profiled_module *profiled, const struct raw_frame *raw)
{
    if (raw->is_in_stack && profiled->stacks_use_offsets)
        return linked_address_of(profiled->binary, raw->address);
    return raw->file_offset == NO_ADDRESS ? raw->address : linked_address_of(profiled->binary, raw->file_offset);
}

/* How well a module's raw frames fit its binary, under one reading of their addresses. */
struct fit {
    size_t raw_frames;
    size_t named;
    size_t agreeing; /* of those */
    size_t score;
    size_t after_calls;
    size_t within_calls;
};

static bool agrees(const struct module_resolver *resolver, const struct raw_frame *raw,
                   const struct linked_file *binary, uint64_t address, struct buffer *scratch)
{
    const struct function *function = linked_function_at(binary, address);
    if (!function || raw->symbol_offset != NO_ADDRESS)
        return function && function->offset + raw->symbol_offset == address;
    const char *name = resolver->trace->names.items[raw->name];
    return linked_alias(binary, function, name) ||
           strcmp(name, demangle(scratch, function->name->text, DEMANGLE_NAME_ONLY)) == 0;
}

static struct fit *measure_fits(const struct module_resolver *resolver, bool stacks_use_offsets)
{
    const struct trace *trace = resolver->trace;
    struct fit *fits = ARENA_ARRAY(resolver->arena, struct fit, trace->modules.len);
    struct buffer scratch = buffer_in(resolver->arena);
    for (size_t i = 0; i < trace->raw_frames.len; i++) {
        const struct raw_frame *raw = &trace->raw_frames.items[i];
        struct profiled_module profiled = resolver->profiled_modules[raw->module];
        struct fit *fit = &fits[raw->module];
        if (!profiled.binary || !profiled.is_kept)
            continue;
        profiled.stacks_use_offsets = stacks_use_offsets;
        const uint64_t address = linked_address(&profiled, raw);
        const bool is_agreeing =
            raw->name != NO_INDEX && !trace->is_exact && agrees(resolver, raw, profiled.binary, address, &scratch);
        fit->raw_frames++;
        fit->named += raw->name != NO_INDEX;
        fit->agreeing += is_agreeing;
        if (!raw->is_in_stack || !linked_function_at(profiled.binary, address))
            continue;
        const bool is_after_call = call_before(profiled.binary, address).exists;
        const bool is_within_call = call_before(profiled.binary, address + 1).exists;
        fit->score += 1U + is_agreeing + (is_after_call || is_within_call);
        fit->after_calls += is_after_call;
        fit->within_calls += is_within_call;
    }
    return fits;
}

/*
 * A relink changes addresses but not names, so text that has names is read by name, even if a binary is at hand.
 * Branch records have only addresses; the names beside them then show whether the binary is the one that ran.
 */
static bool should_use_binary(const struct module_resolver *resolver, size_t module, const struct fit *fit)
{
    const struct profiled_module *profiled = &resolver->profiled_modules[module];
    /* Callgrind gives the addresses of code in no known file as they were in the process. */
    if (resolver->trace->is_exact && !*resolver->trace->modules.items[module].path &&
        is_position_independent(profiled->binary))
        return false;
    const bool is_text = resolver->request->origin == ORIGIN_TEXT;
    if (resolver->request->origin == ORIGIN_RECORDING || (profiled->is_certain && !is_text))
        return true;
    /* Counting blocks checks each address against the code. */
    if (resolver->request->wants_blocks && resolver->trace->is_exact)
        return true;
    /* Without branches, addresses are used only if most have no name. */
    if (is_text && resolver->trace->branches.len == 0)
        return 2 * fit->named < fit->raw_frames;
    /* The sampler may spell a few names differently even in the right file, so four in five will do. */
    return 5 * fit->agreeing >= 4 * fit->named;
}

const struct profiled_module *resolve_modules(struct arena *arena, const struct trace *trace,
                                              const struct module_request *request)
{
    struct module_resolver resolver = {
        arena, trace, request, ARENA_ARRAY(arena, struct profiled_module, trace->modules.len), {0}};
    for (size_t i = 0; i < request->binaries.len; i++) {
        const struct linked_file *binary = linked_file_try(arena, request->binaries.items[i]);
        if (binary)
            VEC_PUSH(arena, resolver.given, binary);
    }
    const uint64_t *counts = trace_module_counts(arena, trace);
    for (size_t i = 0; i < trace->modules.len; i++)
        resolver.profiled_modules[i].count = counts[i];
    choose_modules(&resolver);

    const struct fit *as_addresses = measure_fits(&resolver, false);
    const struct fit *as_offsets = trace->is_exact ? as_addresses : measure_fits(&resolver, true);
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct profiled_module *profiled = &resolver.profiled_modules[i];
        profiled->stacks_use_offsets = as_offsets[i].score > as_addresses[i].score;
        const struct fit *fit = profiled->stacks_use_offsets ? &as_offsets[i] : &as_addresses[i];
        /* Either reading fits some addresses by chance, so a clear majority is needed. */
        profiled->is_unwound = fit->within_calls > 2 * fit->after_calls;
        if (profiled->binary && (!profiled->is_kept || !should_use_binary(&resolver, i, fit)))
            profiled->binary = NULL;
    }
    return resolver.profiled_modules;
}
