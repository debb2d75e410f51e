/*
 * Moves the hot code onto transparent huge pages before main runs, and says whether the kernel gave any.
 * Add this file to a program that is linked with `hotcold link --align=2M`.
 *
 * Few kernels give huge pages to code that is mapped from a file, so an anonymous copy takes its place.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for mremap */
#endif

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Weak, so that a plain link works too. Hidden, so that a shared library finds its own and not the program's. */
extern char hot_start[] __asm__("__hot_start") __attribute__((weak, visibility("hidden")));
extern char hot_end[] __asm__("__hot_end") __attribute__((weak, visibility("hidden")));

enum { KIB = 1024, LINE_SIZE = 8192 };

/* 0 if the kernel has no transparent huge pages. */
static size_t huge_page_size(void)
{
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "re");
    if (!file)
        return 0;
    char line[LINE_SIZE];
    const size_t size = fgets(line, sizeof line, file) ? strtoul(line, NULL, 10) : 0;
    fclose(file);
    return size;
}

/* mremap swaps the copy in at one stroke, so this function may itself be hot. On failure the code is as it was. */
static bool replace_with_copy(char *start, size_t size, size_t page_size)
{
    char *room = mmap(NULL, size + page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    const size_t before = page_size - (uintptr_t)room % page_size;
    char *copy = room + before;
    munmap(room, before);
    if (before < page_size)
        munmap(copy + size, page_size - before);

    if (madvise(copy, size, MADV_HUGEPAGE) == 0) {
        memcpy(copy, start, size);
        __builtin___clear_cache(copy, copy + size);
        if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0 &&
            mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
            return true;
    }
    const int error = errno;
    munmap(copy, size);
    errno = error;
    return false;
}

/* The advice is only a wish. Each mapping's entry in smaps says what came of it. */
static size_t kib_on_huge_pages(uintptr_t start, uintptr_t end)
{
    static const char field[] = "AnonHugePages:";
    FILE *smaps = fopen("/proc/self/smaps", "re");
    if (!smaps)
        return 0;
    size_t total = 0;
    bool is_hot = false;
    for (char line[LINE_SIZE]; fgets(line, sizeof line, smaps);) {
        char *rest = NULL;
        const uintmax_t address = strtoumax(line, &rest, 16);
        if (*rest == '-')
            is_hot = start <= address && address < end;
        else if (is_hot && strncmp(line, field, strlen(field)) == 0)
            total += strtoul(line + strlen(field), NULL, 10);
    }
    fclose(smaps);
    return total;
}

__attribute__((constructor)) static void use_huge_pages(void)
{
    const uintptr_t start = (uintptr_t)hot_start;
    const uintptr_t end = (uintptr_t)hot_end;
    const size_t page_size = huge_page_size();
    if (start == end)
        fputs("huge pages: no hot code is marked; link with 'hotcold link --align'\n", stderr);
    else if (page_size == 0)
        fputs("huge pages: this kernel has none\n", stderr);
    else if (start % page_size || end % page_size)
        fprintf(stderr, "huge pages: the hot code is not aligned to %zu KiB\n", page_size / KIB);
    else if (!replace_with_copy(hot_start, end - start, page_size))
        perror("huge pages: cannot move the hot code");
    else
        fprintf(stderr, "huge pages: %zu of %zu KiB of the hot region\n", kib_on_huge_pages(start, end),
                (size_t)(end - start) / KIB);
}
