/* app PLUGIN [ROUNDS] */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

extern const unsigned table[];
unsigned long work(unsigned long value);

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!plugin) {
        fprintf(stderr, "app: no plugin: %s\n", argc > 1 ? dlerror() : "name one");
        return 1;
    }
    unsigned long (*plugged)(unsigned long) = (unsigned long (*)(unsigned long))dlsym(plugin, "plugged");
    const unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 1000;
    unsigned long sum = 0;
    for (unsigned long i = 0; i < rounds; i++)
        sum += plugged(work(i + table[i % 16]));
    printf("%lu\n", sum);
    return 0;
}
