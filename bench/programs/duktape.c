/* duktape SCRIPT SEED: runs the script with that seed, and prints its value. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 2;
    const size_t len = fread(text, 1, sizeof text, file);
    fclose(file);
    duk_context *context = duk_create_heap_default();
    duk_push_string(context, argv[2]);
    duk_put_global_string(context, "seed");
    const int failed = duk_peval_lstring(context, text, len);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed != 0;
}
