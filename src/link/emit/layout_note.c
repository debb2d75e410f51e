#include "link/emit/layout_note.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/file.h"
#include "elf/write/encode.h"

#define LAYOUT_SECTION ".hotcold.layout"
#define BLOCKS_SECTION ".hotcold.blocks"
#define CALLS_SECTION ".hotcold.calls"

enum { NOTE_VERSION = 1, WORD_SIZE = 8 };
enum { IS_GUARDED = 1, IS_INLINED = 2, OFFSET_SHIFT = 8 };

/* The same for every form of one profile. */
static uint64_t fingerprint(const struct findings *findings)
{
    return add_saturating(findings->credits->total_samples, findings->credits->samples_by_kind[SAMPLES_FOREIGN]);
}

static struct buffer start_note(const struct findings *findings)
{
    struct buffer note = buffer_in(arena_new());
    buffer_put_uint(&note, WORD_SIZE, LITTLE_ENDIAN_ORDER, NOTE_VERSION);
    buffer_put_uint(&note, WORD_SIZE, LITTLE_ENDIAN_ORDER, fingerprint(findings));
    return note;
}

static struct buffer layout_note(const struct findings *findings, const struct plan *plan)
{
    const struct program *program = findings->program;
    struct buffer note = start_note(findings);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        if (findings->decisions[i].heat == HEAT_HOT && plan->placements[function->section].region == REGION_HOT &&
            program->sections[function->section].leader == function->section)
            buffer_put_uint(&note, WORD_SIZE, LITTLE_ENDIAN_ORDER, symbol_guid(function->name));
    }
    return note;
}

/* The note, the section names with one more, and the section table with one more. Returns where that starts. */
static uint64_t put_tail(struct buffer *tail, const struct elf_view *view, const char *name, struct bytes note)
{
    const uint64_t base = view->bytes.len;
    const struct bytes names = elf_section_bytes(view, view->names_index);
    buffer_add(tail, note.data, note.len);
    buffer_add(tail, names.data, names.len);
    buffer_add(tail, name, strlen(name) + 1);
    buffer_repeat(tail, 0, (size_t)(align_up(base + tail->len, WORD_SIZE) - base - tail->len));
    const size_t table = tail->len;

    GElf_Shdr *headers = copy_section_headers(tail->arena, view);
    headers[view->names_index].sh_offset = base + note.len;
    headers[view->names_index].sh_size = names.len + strlen(name) + 1;
    headers[view->section_count] =
        (GElf_Shdr){(uint32_t)names.len, SHT_PROGBITS, .sh_offset = base, .sh_size = note.len, .sh_addralign = 1};
    buffer_put_str(tail, str_of_bytes(encode_section_headers(view, headers, view->section_count + 1)));
    return base + table;
}

/* The header is written last, so the file is a whole program at every moment. */
static bool append_note(struct arena *arena, const struct elf_view *view, const char *name, struct bytes note)
{
    struct buffer tail = buffer_in(arena);
    GElf_Ehdr changed = view->header;
    changed.e_shoff = put_tail(&tail, view, name, note);
    changed.e_shnum = (uint16_t)(view->section_count + 1);
    const struct bytes header = encode_file_header(view, &changed);
    const int fd = open(view->label, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    errno = ENOSPC;
    const bool ok = pwrite(fd, tail.data, tail.len, (off_t)view->bytes.len) == (ssize_t)tail.len &&
                    pwrite(fd, header.data, header.len, 0) == (ssize_t)header.len;
    return close(fd) == 0 && ok;
}

/* Frees the note. */
static bool add_note(struct diag *diag, const char *path, const char *label, const char *name, struct buffer note)
{
    struct arena *arena = note.arena;
    struct diag quiet = diag_holding(diag, arena);
    const struct file *file = is_regular_file(path) ? file_open(arena, &quiet, path) : NULL;
    struct elf_view view;
    const bool has_room = file && is_elf(file->bytes) && elf_view_open(&view, arena, &quiet, path, file->bytes) &&
                          view.symbol_count && view.section_count + 1 < SHN_LORESERVE;
    const bool ok = !has_room || append_note(arena, &view, name, buffer_bytes(&note)) ||
                    diag_error(diag, "%s: cannot write: %s", label, strerror(errno));
    arena_free(arena);
    return ok;
}

bool add_layout_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                     const struct plan *plan)
{
    return add_note(diag, path, label, LAYOUT_SECTION, layout_note(findings, plan));
}

bool add_blocks_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                     uint64_t misfits)
{
    struct buffer note = start_note(findings);
    buffer_put_uint(&note, WORD_SIZE, LITTLE_ENDIAN_ORDER, misfits);
    return add_note(diag, path, label, BLOCKS_SECTION, note);
}

bool add_calls_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                    const struct noted_calls *calls)
{
    struct buffer note = start_note(findings);
    for (const struct noted_call *call = calls->items; call < VEC_END(*calls); call++) {
        const uint64_t words[] = {call->caller, call->callee,
                                  (uint64_t)call->offset << OFFSET_SHIFT | (call->is_guarded ? IS_GUARDED : 0U) |
                                      (call->is_inlined ? IS_INLINED : 0U)};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            buffer_put_uint(&note, WORD_SIZE, LITTLE_ENDIAN_ORDER, words[i]);
    }
    return add_note(diag, path, label, CALLS_SECTION, note);
}

static uint64_t take_word(struct cursor *note)
{
    return cursor_uint(note, WORD_SIZE, LITTLE_ENDIAN_ORDER);
}

/* What follows its version. The cursor has failed if there is none. */
static struct cursor open_note(struct arena *arena, const struct findings *linked, const char *name)
{
    const struct object *binary = linked->program->first_linked;
    struct diag quiet = diag_silent(arena);
    struct elf_view view;
    const size_t index =
        elf_view_open(&view, arena, &quiet, binary->label, binary->bytes) ? elf_find_section(&view, name) : 0;
    struct cursor note = cursor_over(index ? elf_section_bytes(&view, index) : (struct bytes){0});
    const bool is_known = take_word(&note) == NOTE_VERSION;
    note.failed |= !is_known;
    return note;
}

/* What follows its profile's total too. The cursor has failed if that is another's. */
static struct cursor find_note(struct arena *arena, const struct findings *linked, const char *name)
{
    struct cursor note = open_note(arena, linked, name);
    const bool is_ours = take_word(&note) == fingerprint(linked);
    note.failed |= !is_ours;
    return note;
}

struct noted_calls calls_from_note(struct arena *arena, const struct findings *linked)
{
    struct cursor note = open_note(arena, linked, CALLS_SECTION);
    struct noted_calls calls = {0};
    for (take_word(&note); cursor_left(&note) >= 3 * (size_t)WORD_SIZE;) {
        const uint64_t caller = take_word(&note);
        const uint64_t callee = take_word(&note);
        const uint64_t rest = take_word(&note);
        VEC_PUSH(arena, calls,
                 (struct noted_call){caller, callee, (uint32_t)(rest >> OFFSET_SHIFT), rest & IS_GUARDED,
                                     rest & IS_INLINED});
    }
    return calls;
}

struct optional misfits_from_note(struct arena *arena, const struct findings *linked)
{
    struct cursor note = find_note(arena, linked, BLOCKS_SECTION);
    const uint64_t misfits = take_word(&note);
    return (struct optional){misfits, !note.failed};
}

const struct decision *decisions_from_note(struct arena *arena, const struct findings *linked)
{
    enum { NOTED, FOUND };
    const struct program *program = linked->program;
    struct cursor note = find_note(arena, linked, LAYOUT_SECTION);
    if (note.failed)
        return NULL;
    struct map hot = map_in(arena);
    while (cursor_left(&note))
        map_set(&hot, take_word(&note), NOTED);
    /* A static that is hot here explains its name, and its namesakes need not be. */
    for (size_t i = 0; i < program->function_count; i++)
        if (program->functions[i].is_local && linked->decisions[i].heat == HEAT_HOT &&
            map_has(&hot, symbol_guid(program->functions[i].name)))
            map_set(&hot, symbol_guid(program->functions[i].name), FOUND);
    struct decision *decisions = ARENA_ARRAY(arena, struct decision, program->function_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const uint32_t state = map_get(&hot, symbol_guid(program->functions[i].name));
        decisions[i] = linked->decisions[i];
        const bool is_hot = state == NOTED || (state == FOUND && decisions[i].heat == HEAT_HOT);
        if (is_hot != (decisions[i].heat == HEAT_HOT))
            decisions[i] = (struct decision){is_hot ? HEAT_HOT : HEAT_NEUTRAL, REASON_BUDGET, NO_INDEX};
    }
    return decisions;
}
