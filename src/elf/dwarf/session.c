#include "elf/dwarf/session.h"

#include <pthread.h>

#include "base/vec.h"

/*
 * libdwarf sees a made-up file, in which section i + 1 is enum dwarf_section i. It lacks .debug_rnglists, since
 * 20210528 frees memory twice when a header there is damaged.
 */
static struct bytes contents_at(const struct debug_sections *sections, uint64_t index)
{
    const bool is_shown = index && index <= DEBUG_SECTION_COUNT && index - 1 != DEBUG_RNGLISTS;
    return is_shown ? sections->contents[index - 1] : (struct bytes){0};
}

static const char *name_at(const struct debug_sections *sections, uint64_t index)
{
    return contents_at(sections, index).len ? debug_section_name((enum dwarf_section)(index - 1)) : "";
}

static const struct debug_sections *sections_of(const void *session)
{
    return ((const struct session *)session)->sections;
}

static Dwarf_Small get_length_size(void *session)
{
    (void)session;
    return 4;
}

static Dwarf_Small get_pointer_size(void *session)
{
    return sections_of(session)->view.is_64 ? 8 : 4;
}

static Dwarf_Unsigned get_section_count(void *session)
{
    (void)session;
    return DEBUG_SECTION_COUNT + 1;
}

#ifdef DW_LIBDWARF_VERSION
#if DW_LIBDWARF_VERSION_MAJOR == 0 && DW_LIBDWARF_VERSION_MINOR < 8
typedef Dwarf_Half section_number;
#else
typedef Dwarf_Unsigned section_number;
#endif
#else
typedef Dwarf_Half section_number;
#endif

static int load_section(void *session, section_number index, Dwarf_Small **data, int *error)
{
    /* libdwarf asks for a writable pointer, but only reads through it. */
    const struct bytes contents = contents_at(sections_of(session), index);
    *data = contents.len ? (Dwarf_Small *)(uintptr_t)contents.data : NULL;
    *error = 0;
    return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

#ifdef DW_LIBDWARF_VERSION

static int get_section_info(void *session, section_number index, Dwarf_Obj_Access_Section_a *section, int *error)
{
    *section = (Dwarf_Obj_Access_Section_a){.as_name = name_at(sections_of(session), index),
                                            .as_type = SHT_PROGBITS,
                                            .as_size = contents_at(sections_of(session), index).len};
    *error = 0;
    return DW_DLV_OK;
}

static Dwarf_Small get_byte_order(void *session)
{
    return sections_of(session)->view.order == BIG_ENDIAN_ORDER ? DW_END_big : DW_END_little;
}

static Dwarf_Unsigned get_file_size(void *session)
{
    Dwarf_Unsigned size = sections_of(session)->view.bytes.len;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        size += sections_of(session)->contents[i].len;
    return size;
}

static int start(struct session *session)
{
    static const Dwarf_Obj_Access_Methods_a methods = {
        get_section_info, get_byte_order,    get_length_size, get_pointer_size,
        get_file_size,    get_section_count, load_section,
    };
    Dwarf_Obj_Access_Interface_a *access = ARENA_NEW(session->arena, Dwarf_Obj_Access_Interface_a);
    *access = (Dwarf_Obj_Access_Interface_a){session, &methods};
    return dwarf_object_init_b(access, NULL, NULL, DW_GROUPNUMBER_BASE, &session->debug, &session->error);
}

static void finish(struct session *session)
{
    dwarf_object_finish(session->debug);
}

#else

static int get_section_info(void *session, section_number index, Dwarf_Obj_Access_Section *section, int *error)
{
    *section = (Dwarf_Obj_Access_Section){.name = name_at(sections_of(session), index),
                                          .type = SHT_PROGBITS,
                                          .size = contents_at(sections_of(session), index).len};
    *error = 0;
    return DW_DLV_OK;
}

static Dwarf_Endianness get_byte_order(void *session)
{
    return sections_of(session)->view.order == BIG_ENDIAN_ORDER ? DW_OBJECT_MSB : DW_OBJECT_LSB;
}

static int start(struct session *session)
{
    static const Dwarf_Obj_Access_Methods methods = {
        get_section_info, get_byte_order, get_length_size, get_pointer_size, get_section_count, load_section,
    };
    Dwarf_Obj_Access_Interface *access = ARENA_NEW(session->arena, Dwarf_Obj_Access_Interface);
    *access = (Dwarf_Obj_Access_Interface){session, &methods};
    return dwarf_object_init_b(access, NULL, NULL, DW_GROUPNUMBER_BASE, &session->debug, &session->error);
}

static void finish(struct session *session)
{
    dwarf_object_finish(session->debug, &session->error);
}

#endif

/* libdwarf writes to globals when it opens a file. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct session *session_open(struct arena *arena, const struct debug_sections *sections)
{
    struct session *session = ARENA_NEW(arena, struct session);
    *session = (struct session){.arena = arena, .sections = sections, .header.format.order = sections->view.order};
    pthread_mutex_lock(&lock);
    if (!succeeded(session, start(session)))
        session_fail(session, "its sections are incomplete");
    pthread_mutex_unlock(&lock);
    return session;
}

static void drop_unit(struct session *session)
{
    if (session->unit)
        dwarf_dealloc_die(session->unit);
    session->unit = NULL;
}

void session_close(struct session *session)
{
    drop_unit(session);
    if (session->debug)
        finish(session);
    session->debug = NULL;
}

bool session_next_unit(struct session *session)
{
    drop_unit(session);
    struct unit_header *header = &session->header;
    struct dwarf_format *format = &header->format;
    while (
        session->debug && !session->unit &&
        succeeded(session, dwarf_next_cu_header_d(session->debug, true, NULL, &format->version, &header->abbreviations,
                                                  &format->address_size, &format->offset_size, NULL, NULL, NULL,
                                                  &header->end, NULL, &session->error))) {
        Dwarf_Off length = 0;
        if (!succeeded(session, dwarf_siblingof_b(session->debug, NULL, true, &session->unit, &session->error)))
            session->unit = NULL;
        else if (!succeeded(session, dwarf_dieoffset(session->unit, &header->first_entry, &session->error)) ||
                 !succeeded(session,
                            dwarf_die_CU_offset_range(session->unit, &header->start, &length, &session->error)))
            drop_unit(session);
    }
    return session->unit != NULL;
}

void session_fail(struct session *session, const char *problem)
{
    session->failures++;
    if (!session->problem)
        session->problem = arena_strdup(session->arena, problem);
}

bool succeeded(struct session *session, int result)
{
    if (result == DW_DLV_ERROR)
        session_fail(session, session->error ? dwarf_errmsg(session->error) : "it is corrupt");
    if (result == DW_DLV_ERROR && session->error)
        dwarf_dealloc_error(session->debug, session->error);
    session->error = NULL;
    return result == DW_DLV_OK;
}

Dwarf_Die die_at(struct session *session, Dwarf_Off offset)
{
    Dwarf_Die die = NULL;
    return offset && succeeded(session, dwarf_offdie_b(session->debug, offset, true, &die, &session->error)) ? die
                                                                                                             : NULL;
}

/* What dwz moved to a file shared between programs counts as absent. */
static Dwarf_Attribute find_attribute(struct session *session, Dwarf_Die die, Dwarf_Half name)
{
    static const Dwarf_Half foreign_forms[] = {DW_FORM_GNU_strp_alt, DW_FORM_GNU_ref_alt, DW_FORM_strp_sup,
                                               DW_FORM_ref_sup4,     DW_FORM_ref_sup8,    DW_FORM_ref_sig8};
    Dwarf_Attribute attribute = NULL;
    Dwarf_Half form = 0;
    if (!succeeded(session, dwarf_attr(die, name, &attribute, &session->error)))
        return NULL;
    bool is_usable = succeeded(session, dwarf_whatform(attribute, &form, &session->error));
    for (size_t i = 0; i < COUNT_OF(foreign_forms); i++)
        is_usable &= form != foreign_forms[i];
    if (!is_usable)
        dwarf_dealloc_attribute(attribute);
    return is_usable ? attribute : NULL;
}

const char *die_text(struct session *session, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute = find_attribute(session, die, name);
    if (!attribute)
        return NULL;
    char *text = NULL;
    const bool found = succeeded(session, dwarf_formstring(attribute, &text, &session->error));
    dwarf_dealloc_attribute(attribute);
    return found && text[0] ? text : NULL;
}

Dwarf_Off die_reference(struct session *session, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute = find_attribute(session, die, name);
    if (!attribute)
        return 0;
    Dwarf_Off offset = 0;
    const bool found = succeeded(session, dwarf_global_formref(attribute, &offset, &session->error));
    dwarf_dealloc_attribute(attribute);
    return found ? offset : 0;
}

uint32_t die_number(struct session *session, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute = find_attribute(session, die, name);
    if (!attribute)
        return 0;
    Dwarf_Half form = 0;
    Dwarf_Unsigned number = 0;
    Dwarf_Signed signed_number = 0;
    const bool is_signed = succeeded(session, dwarf_whatform(attribute, &form, &session->error)) &&
                           (form == DW_FORM_implicit_const || form == DW_FORM_sdata);
    const bool found = succeeded(session, is_signed ? dwarf_formsdata(attribute, &signed_number, &session->error)
                                                    : dwarf_formudata(attribute, &number, &session->error));
    dwarf_dealloc_attribute(attribute);
    return !found ? 0 : is_signed ? (uint32_t)signed_number : (uint32_t)number;
}

bool die_has(struct session *session, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Bool has = false;
    return succeeded(session, dwarf_hasattr(die, name, &has, &session->error)) && has;
}
