#include "symbolise/modules.h"

#include <sys/stat.h>

#include "base/demangle.h"
#include "symbolise/call_sites.h"

struct binder {
    struct arena *arena;
    const struct trace *trace;
    const struct binding_request *request;
    struct binding *bindings;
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

/* 0 if `binary` is not the module's file; higher for better evidence that it is. */
enum likeness { UNLIKE, LIKE_BY_STEM, LIKE_BY_NAME, IDENTICAL };

static enum likeness likeness_of(const struct binder *binder, const struct module *module,
                                 const struct linked_file *binary)
{
    if (module->build_id && binary->build_id)
        return is_same_build(module->build_id, binary->build_id) ? IDENTICAL : UNLIKE;
    if (is_path_of(module->path, binary))
        return binder->request->origin == ORIGIN_RECORDING ? IDENTICAL : LIKE_BY_NAME;
    const char *ours = path_basename(binary->file->path);
    const char *theirs = path_basename(module->path);
    if (strcmp(ours, theirs) == 0)
        return LIKE_BY_NAME;
    if (!*theirs)
        return binder->request->origin == ORIGIN_RECORDING ? UNLIKE : LIKE_BY_STEM;
    return extends(ours, theirs) || extends(theirs, ours) ? LIKE_BY_STEM : UNLIKE;
}

static const struct linked_file *open_as_recorded(const struct binder *binder, const struct module *module,
                                                  const char *path)
{
    const struct linked_file *binary = linked_file_probe(binder->arena, path);
    const bool is_stale = binary && module->build_id && likeness_of(binder, module, binary) != IDENTICAL;
    return is_stale ? NULL : binary;
}

static const struct linked_file *open_own_file(const struct binder *binder, const struct module *module)
{
    if (binder->request->origin == ORIGIN_TEXT || module->path[0] != '/')
        return NULL;
    const struct linked_file *binary = open_as_recorded(binder, module, module->path);
    const char *home = getenv("HOME");
    if (binary || !home || !module->build_id || strlen(module->build_id) < 2)
        return binary;
    /* perf keeps a copy, which outlasts a rebuild. */
    return open_as_recorded(
        binder, module,
        arena_printf(binder->arena, "%s/.debug/.build-id/%.2s/%s/elf", home, module->build_id, module->build_id + 2));
}

/* Returns whether the user named the module's file. */
static bool find_binary(const struct binder *binder, size_t index)
{
    struct module module = binder->trace->modules.items[index];
    struct binding *binding = &binder->bindings[index];
    const bool is_recording = binder->request->origin == ORIGIN_RECORDING;
    binding->binary = binding->count ? open_own_file(binder, &module) : NULL;
    binding->is_certain = binding->binary && (is_recording || module.build_id);
    if (binding->binary && is_recording)
        module.build_id = binding->binary->build_id;

    enum likeness best = UNLIKE;
    for (size_t i = 0; i < binder->given.len; i++) {
        const enum likeness likeness = likeness_of(binder, &module, binder->given.items[i]);
        if (likeness > best) {
            best = likeness;
            binding->binary = binder->given.items[i];
            binding->is_certain = likeness == IDENTICAL;
        }
    }
    if (binding->binary && binding->binary->function_count == 0) {
        binding->is_stripped = !is_system_file(module.path);
        binding->binary = NULL;
    }
    return best != UNLIKE;
}

/* The program and its own libraries; or, if it is only a script or a tool, whatever it ran of the user's. */
static void keep_recorded_program(const struct binder *binder)
{
    const struct trace *trace = binder->trace;
    bool has_program = false;
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct binding *binding = &binder->bindings[i];
        binding->is_kept = binding->binary && is_path_of(binder->request->program, binding->binary);
        has_program |= binding->is_kept;
    }
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct binding *binding = &binder->bindings[i];
        const char *path = trace->modules.items[i].path;
        binding->is_kept |= binding->binary && !is_system_file(path) && !is_platform(path) &&
                            (binding->binary->is_library || !has_program);
    }
}

static void keep_all_but_platform(const struct binder *binder)
{
    const struct trace *trace = binder->trace;
    bool has_other = false;
    for (size_t i = 0; i < trace->modules.len; i++)
        has_other |= binder->bindings[i].count && !is_platform(trace->modules.items[i].path);
    for (size_t i = 0; i < trace->modules.len; i++)
        binder->bindings[i].is_kept = !has_other || !is_platform(trace->modules.items[i].path);
}

static void choose_modules(const struct binder *binder)
{
    bool any_is_named = false;
    for (size_t i = 0; i < binder->trace->modules.len; i++) {
        binder->bindings[i].is_kept = find_binary(binder, i);
        any_is_named |= binder->bindings[i].is_kept && binder->bindings[i].count;
    }
    if (binder->request->origin != ORIGIN_RECORDING && !any_is_named)
        keep_all_but_platform(binder);
    else if (binder->given.len == 0)
        keep_recorded_program(binder);
}

uint64_t linked_address(const struct binding *binding, const struct spot *spot)
{
    if (spot->is_in_stack && binding->stacks_use_offsets)
        return linked_address_of(binding->binary, spot->address);
    return spot->file_offset == NO_ADDRESS ? spot->address : linked_address_of(binding->binary, spot->file_offset);
}

/* How well a module's spots fit its binary, under one reading of their addresses. */
struct fit {
    size_t spots;
    size_t named;
    size_t agreeing; /* of those */
    size_t score;
    size_t after_calls;
    size_t within_calls;
};

static bool agrees(const struct binder *binder, const struct spot *spot, const struct linked_file *binary,
                   uint64_t address, struct buffer *scratch)
{
    const struct function *function = linked_function_at(binary, address);
    if (!function || spot->symbol_offset != NO_ADDRESS)
        return function && function->offset + spot->symbol_offset == address;
    const char *name = binder->trace->names.items[spot->name];
    return linked_alias(binary, function, name) ||
           strcmp(name, demangle(scratch, function->name->text, DEMANGLE_NAME_ONLY)) == 0;
}

static struct fit *measure_fits(const struct binder *binder, bool stacks_use_offsets)
{
    const struct trace *trace = binder->trace;
    struct fit *fits = ARENA_ARRAY(binder->arena, struct fit, trace->modules.len);
    struct buffer scratch = buffer_in(binder->arena);
    for (size_t i = 0; i < trace->spots.len; i++) {
        const struct spot *spot = &trace->spots.items[i];
        struct binding binding = binder->bindings[spot->module];
        struct fit *fit = &fits[spot->module];
        if (!binding.binary || !binding.is_kept)
            continue;
        binding.stacks_use_offsets = stacks_use_offsets;
        const uint64_t address = linked_address(&binding, spot);
        const bool is_agreeing =
            spot->name != NO_INDEX && !trace->is_exact && agrees(binder, spot, binding.binary, address, &scratch);
        fit->spots++;
        fit->named += spot->name != NO_INDEX;
        fit->agreeing += is_agreeing;
        if (!spot->is_in_stack || !linked_function_at(binding.binary, address))
            continue;
        const bool is_after_call = call_before(binding.binary, address).exists;
        const bool is_within_call = call_before(binding.binary, address + 1).exists;
        fit->score += 1U + is_agreeing + (is_after_call || is_within_call);
        fit->after_calls += is_after_call;
        fit->within_calls += is_within_call;
    }
    return fits;
}

/*
 * Names outlast a relink and addresses do not, so text that has names is read by them, whatever files are at hand.
 * Branch records have only addresses; the names beside them then show whether the binary is the one that ran.
 */
static bool should_use_binary(const struct binder *binder, size_t module, const struct fit *fit)
{
    const struct binding *binding = &binder->bindings[module];
    /* Callgrind gives the addresses of code in no known file as they were in the process. */
    if (binder->trace->is_exact && !*binder->trace->modules.items[module].path &&
        is_position_independent(binding->binary))
        return false;
    const bool is_text = binder->request->origin == ORIGIN_TEXT;
    if (binder->request->origin == ORIGIN_RECORDING || (binding->is_certain && !is_text))
        return true;
    if (is_text && binder->trace->branches.len == 0)
        return 2 * fit->named < fit->spots;
    return 5 * fit->agreeing >= 4 * fit->named;
}

const struct binding *bind_modules(struct arena *arena, const struct trace *trace,
                                   const struct binding_request *request)
{
    struct binder binder = {arena, trace, request, ARENA_ARRAY(arena, struct binding, trace->modules.len), {0}};
    for (size_t i = 0; i < request->binaries.len; i++) {
        const struct linked_file *binary = linked_file_probe(arena, request->binaries.items[i]);
        if (binary)
            VEC_PUSH(arena, binder.given, binary);
    }
    const uint64_t *counts = trace_module_counts(arena, trace);
    for (size_t i = 0; i < trace->modules.len; i++)
        binder.bindings[i].count = counts[i];
    choose_modules(&binder);

    const struct fit *as_addresses = measure_fits(&binder, false);
    const struct fit *as_offsets = trace->is_exact ? as_addresses : measure_fits(&binder, true);
    for (size_t i = 0; i < trace->modules.len; i++) {
        struct binding *binding = &binder.bindings[i];
        binding->stacks_use_offsets = as_offsets[i].score > as_addresses[i].score;
        const struct fit *fit = binding->stacks_use_offsets ? &as_offsets[i] : &as_addresses[i];
        binding->is_unwound = fit->within_calls > 2 * fit->after_calls;
        if (binding->binary && (!binding->is_kept || !should_use_binary(&binder, i, fit)))
            binding->binary = NULL;
    }
    return binder.bindings;
}
