#include "profile/name_table.h"

#include "base/guid.h"

uint32_t name_table_add_guid(struct name_table *table, uint64_t guid)
{
    const uint32_t name = map_intern(&table->by_guid, guid, (uint32_t)table->names.len);
    if (name == table->names.len)
        VEC_PUSH(table->arena, table->names, (struct profile_name){.guid = guid});
    return name;
}

uint32_t name_table_add_text(struct name_table *table, struct str text, uint64_t hash)
{
    const uint32_t known = map_get(&table->by_hash, hash);
    if (known != NO_INDEX)
        return known;
    const uint32_t name = name_table_add_guid(table, guid_of(text));
    struct profile_name *entry = &table->names.items[name];
    if (!entry->text)
        entry->text = arena_strndup(table->arena, text.text, text.len);
    map_set(&table->by_hash, hash, name);
    return name;
}

uint32_t name_table_add_copy(struct name_table *table, const struct profile_name *name)
{
    const uint32_t index = name_table_add_guid(table, name->guid);
    if (name->text && !table->names.items[index].text)
        table->names.items[index].text = arena_strdup(table->arena, name->text);
    return index;
}
