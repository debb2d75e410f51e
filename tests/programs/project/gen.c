/* A tool that the build runs. It prints a source file. */
#include <stdio.h>

int main(void)
{
    printf("const unsigned table[] = {");
    for (unsigned i = 0; i < 16; i++)
        printf("%u, ", i * i + 1);
    printf("};\n");
    return 0;
}
