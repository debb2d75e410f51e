/* It cannot if it may set that register itself, or make a process without running the fork handlers that would. */
#include "rewrite/instrument/segment.h"

#include "arch/machine.h"
#include "elf/read/elf_view.h"

struct segment_search {
    const struct program *program;
    atomic_bool is_disturbed;
};

static bool may_disturb(struct bytes bytes, bool is_library)
{
    struct arena *scratch = arena_new();
    struct diag unheard = diag_silent(scratch);
    struct elf_view view = {0};
    const bool is_open = is_elf(bytes) && elf_view_open(&view, scratch, &unheard, "", bytes);
    const struct machine *machine = is_open ? machine_for(view.header.e_machine, view.is_64) : NULL;
    bool is_disturbed = machine && !machine->may_disturb_segment;
    bool calls_syscall = false;
    for (size_t i = 1; machine && i < view.section_count; i++) {
        const struct bytes names =
            view.sections[i].sh_type == SHT_STRTAB ? elf_section_bytes(&view, i) : (struct bytes){0};
        calls_syscall |= names.len && memmem(names.data, names.len, "syscall", sizeof "syscall");
        /* The C library defines both. */
        is_disturbed |= is_library && names.len && memmem(names.data, names.len, "arch_prctl", sizeof "arch_prctl") &&
                        !memmem(names.data, names.len, "modify_ldt", sizeof "modify_ldt");
    }
    for (size_t i = 1; machine && !is_disturbed && i < view.section_count; i++)
        is_disturbed = elf_is_code(&view, i) &&
                       machine->may_disturb_segment(elf_section_bytes(&view, i), is_library, calls_syscall);
    arena_free(scratch);
    return is_disturbed;
}

static bool search_object(void *context, const struct task *task)
{
    struct segment_search *search = context;
    if (!search->is_disturbed && may_disturb(search->program->objects[task->index].bytes, false))
        search->is_disturbed = true;
    return true;
}

bool can_use_segment(const struct runtime *runtime, const struct program *program, const struct string_vec *libraries)
{
    static const char *const names[] = {"arch_prctl", "__arch_prctl", "modify_ldt", "_Fork", "clone", "__clone"};
    struct segment_search search = {program};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct symbol_name *name = name_find(program->names, str_of(names[i]));
        search.is_disturbed |= name && name->is_referenced;
    }
    struct arena *scratch = arena_new();
    struct diag unheard = diag_holding(runtime->diag, scratch);
    for (size_t i = 0; i < libraries->len && !search.is_disturbed; i++) {
        const struct file *file = file_open(scratch, &unheard, libraries->items[i]);
        search.is_disturbed = file && may_disturb(file->bytes, true);
    }
    for_each_object(scratch, &unheard, runtime->jobs, program->objects, program->object_count, search_object, &search);
    arena_free(scratch);
    /* A static program runs code before it has a thread pointer. */
    return libraries->len && !search.is_disturbed;
}
