#include "profile/model/node_table.h"

static uint64_t root_key(uint32_t name)
{
    return hash_combine(1, name);
}

static uint64_t key_below(uint64_t parent_key, enum node_kind kind, uint32_t name, struct location site)
{
    return hash_combine(hash_combine(parent_key, pair_key(kind, name)), location_key(site));
}

static uint64_t child_key(const struct node_table *table, const struct profile_node *child)
{
    return key_below(table->keys.items[child->parent], child->kind, child->name, child->site);
}

static uint32_t add_node(struct node_table *table, const struct profile_node *node, uint64_t key)
{
    VEC_PUSH(table->arena, *table, *node);
    VEC_PUSH(table->child_by_key.arena, table->keys, key);
    return (uint32_t)table->len - 1;
}

uint32_t node_table_root(struct node_table *table, uint32_t name)
{
    while (table->root_by_name.len <= name)
        VEC_PUSH(table->child_by_key.arena, table->root_by_name, NO_INDEX);
    uint32_t *root = &table->root_by_name.items[name];
    if (*root == NO_INDEX)
        *root = add_node(table, &(struct profile_node){.parent = NO_INDEX, .name = name, .kind = NODE_ROOT},
                         root_key(name));
    return *root;
}

/* Returns the child or NO_INDEX. `key` gets its place in the table, which moves on past any collision. */
static uint32_t find_child(const struct node_table *table, const struct profile_node *wanted, uint64_t *key)
{
    for (*key = child_key(table, wanted);; *key = hash_combine(*key, 1) + 1) {
        const uint32_t found = map_get(&table->child_by_key, *key);
        if (found == NO_INDEX)
            return NO_INDEX;
        const struct profile_node *node = &table->items[found];
        if (node->parent == wanted->parent && node->name == wanted->name && node->kind == wanted->kind &&
            location_key(node->site) == location_key(wanted->site))
            return found;
    }
}

uint32_t node_table_child(struct node_table *table, const struct profile_node *child)
{
    uint64_t key = 0;
    const uint32_t found = find_child(table, child, &key);
    return found != NO_INDEX ? found : map_intern(&table->child_by_key, key, add_node(table, child, key));
}

uint32_t node_table_find(const struct node_table *table, const struct profile_node *child)
{
    uint64_t key = 0;
    return child->parent == NO_INDEX ? NO_INDEX : find_child(table, child, &key);
}

static void fetch_node(const struct node_table *table, uint32_t node)
{
    if (node == NO_INDEX)
        return;
    prefetch(&table->items[node]);
    prefetch(&table->items[node].kind);
    prefetch(&table->keys.items[node]);
}

void node_table_rekey(struct node_table *part, const uint32_t *names)
{
    for (size_t i = 0; i < part->len; i++) {
        const struct profile_node *node = &part->items[i];
        part->keys.items[i] = node->kind == NODE_ROOT ? root_key(names[node->name])
                                                      : key_below(part->keys.items[node->parent], node->kind,
                                                                  names[node->name], node->site);
    }
}

void node_table_fetch_ahead(const struct node_table *table, const struct node_table *part, size_t index)
{
    if (index + 2 * (size_t)MAP_LOOKAHEAD >= part->len)
        return;
    map_prefetch(&table->child_by_key, part->keys.items[index + 2 * (size_t)MAP_LOOKAHEAD]);
    const struct profile_node *soon = &part->items[index + MAP_LOOKAHEAD];
    if (soon->kind != NODE_ROOT)
        fetch_node(table, map_get(&table->child_by_key, part->keys.items[index + MAP_LOOKAHEAD]));
}

void node_table_fetch_frames(const struct node_table *table, uint32_t caller, const uint32_t *names,
                             const struct location *sites, size_t count)
{
    const size_t first = caller == NO_INDEX;
    uint64_t key = first ? root_key(names[0]) : table->keys.items[caller];
    uint64_t keys[MAX_FETCHED_FRAMES];
    for (size_t i = first; i < count; i++)
        map_prefetch(&table->child_by_key, key = keys[i] = key_below(key, NODE_CONTEXT, names[i], sites[i]));
    if (first && names[0] < table->root_by_name.len)
        fetch_node(table, table->root_by_name.items[names[0]]);
    for (size_t i = first; i < count; i++)
        fetch_node(table, map_get(&table->child_by_key, keys[i]));
}
