#include "tool/audit/binary.h"

bool find_symbols(struct audited_file *found, struct arena *arena, struct diag *diag, const char *path,
                  const char *debug_path)
{
    *found = (struct audited_file){.symbols_path = path};
    if (debug_path && !is_regular_file(path))
        return diag_error(diag, "%s: --debug-file needs the binary to be an ordinary file", path);
    if (!is_linked_file(path))
        return true; /* reading it will say what it is */
    const struct linked_file *binary = linked_file_open(arena, diag, path, debug_path);
    if (!binary)
        return false;
    const struct file *symbols = linked_symbols_file(binary);
    if (!symbols)
        return diag_error(diag,
                          "%s: has no symbol table; audit the file from before it was stripped, link without -s, or "
                          "give its debug file with --debug-file=FILE",
                          path);
    found->debug_file = binary->debug_file;
    if (symbols != binary->file) {
        found->stripped = binary->file;
        found->symbols_path = symbols->path;
    }
    return true;
}
