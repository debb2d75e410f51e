#include "tool/convert/naming.h"

#include "base/bounds.h"
#include "base/guid.h"
#include "base/parallel.h"
#include "elf/dwarf/debug_info.h"
#include "elf/read/debug_file.h"
#include "elf/read/elf_view.h"
#include "elf/read/pseudo_probes.h"
#include "layout/match/suffix.h"
#include "profile/formats/write_order.h"

/* Cheapest first. Each runs only while some name is missing. */
enum source { FROM_TABLES, FROM_DWARF, FROM_GUESSED_SUFFIXES, SOURCE_COUNT };

struct found_name {
    uint32_t name;
    const char *text;
};

struct found_names {
    VEC_FIELDS(struct found_name);
};

struct name_search {
    const struct profile *profile;
    const struct input_list *inputs;
    enum source source;
    size_t jobs_per_object;
    struct found_names *found; /* by object */
};

struct object_name_search {
    const struct name_search *search;
    const struct task *task;
    struct arena *scratch;
};

static void offer_hashed(const struct object_name_search *object, uint64_t guid, struct str stem, const char *suffix)
{
    const struct profile *profile = object->search->profile;
    const uint32_t name = map_get(&profile->name_by_guid, guid);
    if (name == NO_INDEX || profile->names[name].text)
        return;
    const char *text = arena_printf(object->task->arena, "%.*s%s", (int)stem.len, stem.text, suffix);
    uint64_t spelled_guid = 0;
    if (!parse_guid(str_of(text), &spelled_guid))
        VEC_PUSH(object->task->arena, object->search->found[object->task->index], (struct found_name){name, text});
}

/* The profiled build may have had this function under a shorter name, or with another suffix. */
static void offer(const struct object_name_search *object, struct str text)
{
    if (text.len == 0 || text.len > MAX_NAME_LENGTH || str_find(text, '\0') < text.len)
        return;
    if (object->search->source == FROM_GUESSED_SUFFIXES) {
        const struct str stem = name_stem(text);
        uint64_t guids[GUESSED_SUFFIX_COUNT];
        guess_guids(guids, stem);
        for (size_t i = 0; i < GUESSED_SUFFIX_COUNT; i++)
            offer_hashed(object, guids[i], stem, guessed_suffixes[i]);
        return;
    }
    enum { MAX_SUFFIX_PARTS = 32 }; /* each cut hashes the name again */
    size_t cuts = 0;
    do
        offer_hashed(object, guid_of(text), text, "");
    while (cuts++ < MAX_SUFFIX_PARTS && cut_last_suffix(&text));
}

/* Every kind of symbol counts: a call target may be undefined here, and a vtable is data. */
static void offer_symbols(const struct object_name_search *object, const struct elf_view *view, size_t index)
{
    const size_t strings = view->sections[index].sh_link;
    if (strings >= view->section_count)
        return;
    const struct bytes table = elf_section_bytes(view, index);
    const size_t entry_size = view->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    for (size_t offset = 0; offset + entry_size <= table.len; offset += entry_size) {
        struct cursor names = cursor_over(elf_section_bytes(view, strings));
        cursor_take(&names, load_uint(table.data + offset, sizeof(Elf32_Word), view->order)); /* st_name comes first */
        offer(object, cursor_string(&names));
    }
}

static bool offer_probe_names(const struct object_name_search *object, const struct elf_view *view, size_t index)
{
    struct cursor cursor = cursor_over(elf_section_bytes(view, index));
    for (struct probe_description description; next_probe_description(&cursor, view->order, &description);)
        offer(object, description.name);
    return !cursor.failed ||
           diag_error(object->task->diag, "%s: section %zu (%s): offset %zu: an entry is cut short; rebuild the file",
                      view->label, index, PROBE_DESC_SECTION, cursor.offset);
}

static bool offer_tables(const struct object_name_search *object, const struct elf_view *view)
{
    for (size_t i = 0; i < view->section_count; i++) {
        const GElf_Shdr *section = &view->sections[i];
        if (section->sh_flags & SHF_COMPRESSED)
            continue;
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
            offer_symbols(object, view, i);
        else if (strcmp(elf_section_name(view, i), PROBE_DESC_SECTION) == 0 && !offer_probe_names(object, view, i))
            return false;
    }
    return true;
}

static bool search_tables(const struct object_name_search *object, const struct object *input)
{
    struct diag *diag = object->task->diag;
    struct elf_view view;
    if (!elf_view_open(&view, object->scratch, diag, input->label, input->bytes) || !offer_tables(object, &view))
        return false;
    const bool is_stripped = view.symbol_count == 0 && view.header.e_type != ET_REL;
    const struct file *debug_file = is_stripped ? debug_file_find(object->scratch, diag, &view) : NULL;
    struct elf_view debug_view;
    return !debug_file || (elf_view_open(&debug_view, object->scratch, diag, debug_file->path, debug_file->bytes) &&
                           offer_tables(object, &debug_view));
}

static void search_dwarf(const struct object_name_search *object, const struct object *input)
{
    struct diag *diag = object->task->diag;
    struct debug_info *info = debug_info_open(object->scratch, diag, input->label, input->bytes);
    const struct string_vec names = debug_function_names(info, diag, object->search->jobs_per_object);
    for (size_t i = 0; i < names.len; i++)
        offer(object, str_of(names.items[i]));
}

static bool search_object(void *context, const struct task *task)
{
    const struct name_search *search = context;
    const struct object *input = &search->inputs->objects.items[task->index];
    if (!is_elf(input->bytes))
        return true;
    const struct object_name_search object = {search, task, arena_new()};
    bool ok = true;
    if (search->source == FROM_DWARF)
        search_dwarf(&object, input);
    else
        ok = search_tables(&object, input);
    arena_free(object.scratch);
    file_evict(input->file, input->bytes);
    return ok;
}

static void warn_of_bitcode(struct diag *diag, const struct input_list *inputs)
{
    for (size_t i = 0; i < inputs->objects.len; i++) {
        if (!is_elf(inputs->objects.items[i].bytes)) {
            diag_warning(diag, "%s: names are not read from LLVM bitcode; give the linked program to --names-from",
                         inputs->objects.items[i].label);
            return;
        }
    }
}

size_t count_nameless(const struct profile *profile)
{
    struct arena *scratch = arena_new();
    const bool *used = names_in_use(scratch, profile);
    size_t count = 0;
    for (size_t i = 0; i < profile->name_count; i++)
        count += used[i] && !profile->names[i].text;
    arena_free(scratch);
    return count;
}

const struct profile *profile_with_names(struct arena *arena, struct diag *diag, const struct profile *profile,
                                         const struct input_list *inputs, size_t jobs)
{
    struct profile_name *names = ARENA_ARRAY(arena, struct profile_name, profile->name_count);
    for (size_t i = 0; i < profile->name_count; i++)
        names[i] = profile->names[i];
    struct profile *named = ARENA_NEW(arena, struct profile);
    *named = *profile;
    named->names = names;
    named->flags.has_guids = false;

    const size_t objects = inputs->objects.len;
    struct name_search search = {
        .profile = named, .inputs = inputs, .jobs_per_object = objects && objects < jobs ? jobs / objects : 1};
    for (; search.source < SOURCE_COUNT && count_nameless(named); search.source++) {
        search.found = ARENA_ARRAY(arena, struct found_names, objects);
        if (!parallel_for(arena, diag, jobs, objects, search_object, &search))
            return NULL;
        for (size_t i = 0; i < objects; i++)
            for (size_t k = 0; k < search.found[i].len; k++)
                names[search.found[i].items[k].name].text = search.found[i].items[k].text;
    }
    if (count_nameless(named))
        warn_of_bitcode(diag, inputs);
    return named;
}
