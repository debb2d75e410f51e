#include "profile/binary_sections.h"

#include <zlib.h>

static void put_compressed(struct buffer *out, struct bytes plain)
{
    struct arena *scratch = arena_new();
    uLongf len = compressBound(plain.len);
    Bytef *compressed = ARENA_ARRAY(scratch, Bytef, len);
    if (compress2(compressed, &len, plain.data, plain.len, Z_DEFAULT_COMPRESSION) != Z_OK)
        out_of_memory();
    buffer_put_uleb(out, plain.len);
    buffer_put_uleb(out, len);
    buffer_add(out, compressed, len);
    arena_free(scratch);
}

static void store_entry(uint8_t *entry, const struct new_section *section, bool compress, size_t offset, size_t size)
{
    const uint32_t common_flags = (compress ? SECTION_IS_COMPRESSED : 0U) | (section->is_flat ? SECTION_IS_FLAT : 0U);
    const uint64_t fields[] = {section->type, (uint64_t)section->flags << 32 | common_flags, offset, size};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(entry + 8 * i, 8, LITTLE_ENDIAN_ORDER, fields[i]);
}

void put_binary_sections(struct buffer *out, const struct new_sections *sections, bool compress)
{
    const size_t file_start = out->len;
    buffer_put_uleb(out, BINARY_MAGIC + FORM_EXTENSIBLE);
    buffer_put_uleb(out, BINARY_VERSION);
    buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, sections->len);
    const size_t table = out->len;
    buffer_repeat(out, 0, sections->len * SECTION_ENTRY_SIZE);
    for (size_t i = 0; i < sections->len; i++) {
        const struct bytes contents = buffer_bytes(&sections->items[i].contents);
        const size_t start = out->len;
        if (compress && contents.len)
            put_compressed(out, contents);
        else
            buffer_add(out, contents.data, contents.len);
        store_entry((uint8_t *)out->data + table + i * SECTION_ENTRY_SIZE, &sections->items[i], compress,
                    start - file_start, out->len - start);
    }
}
