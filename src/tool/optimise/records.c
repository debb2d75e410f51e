#include "tool/optimise/records.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"

static void put_record(struct buffer *out, const struct string_vec *fields)
{
    buffer_printf(out, "%zu%c", fields->len, 0);
    for (size_t i = 0; i < fields->len; i++)
        buffer_add(out, fields->items[i], strlen(fields->items[i]) + 1);
}

static const char *take_field(struct str *rest)
{
    const char *field = rest->text;
    const size_t len = str_find(*rest, '\0');
    if (len == rest->len)
        return NULL;
    *rest = str_from(*rest, len + 1);
    return field;
}

bool take_record(struct str *rest, struct arena *arena, struct string_vec *fields)
{
    const char *field = take_field(rest);
    uint64_t count = 0;
    fields->len = 0;
    if (!field || !parse_decimal(str_of(field), &count))
        return false;
    while (fields->len < count && (field = take_field(rest)))
        VEC_PUSH(arena, *fields, field);
    return fields->len == count;
}

bool write_record_file(struct diag *diag, const char *path, const struct string_vec *const *lists, size_t count)
{
    struct buffer out = buffer_in(arena_new());
    for (size_t i = 0; i < count; i++)
        put_record(&out, lists[i]);
    const bool ok = write_build_product(diag, path, buffer_bytes(&out));
    arena_free(out.arena);
    return ok;
}

bool read_record_file(struct arena *arena, const char *path, struct string_vec *const *lists, size_t count)
{
    struct diag unheard = diag_silent(arena);
    const struct file *file = file_open(arena, &unheard, path);
    struct str rest = file ? str_of_bytes(file->bytes) : str_of("");
    for (size_t i = 0; i < count; i++)
        if (!take_record(&rest, arena, lists[i]))
            return false;
    return true;
}

bool append_record(struct diag *diag, const char *path, const struct string_vec *fields)
{
    struct buffer out = buffer_in(arena_new());
    put_record(&out, fields);
    const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    errno = fd < 0 ? errno : ENOSPC;
    const bool ok = (fd >= 0 && write(fd, out.data, out.len) == (ssize_t)out.len) ||
                    diag_error(diag, "%s: cannot write: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    arena_free(out.arena);
    return ok;
}
