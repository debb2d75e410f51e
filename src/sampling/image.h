/* A linked file as a sampler meets it: which function holds an address, and what code is there. */
#ifndef HOTCOLD_SAMPLING_IMAGE_H
#define HOTCOLD_SAMPLING_IMAGE_H

#include "input/elf_view.h"
#include "input/program.h"

struct segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

struct image {
    const struct file *file;
    struct elf_view view;
    const char *build_id; /* in hex, or NULL */
    bool is_library;
    VEC(struct segment) code;
    /* By address, which is their `offset`. Of several aliases the best name is first. A stripped file has none. */
    const struct function *functions;
    size_t function_count;
};

/* NULL, without a message, unless `path` is a regular file that holds a sound executable or shared library. */
const struct image *image_open(struct arena *arena, const char *path);

/* Whether it is position-independent. */
static inline bool is_movable(const struct image *image)
{
    return image->view.header.e_type == ET_DYN;
}

/* The first alias of the function that holds `address`, or NULL. */
const struct function *image_function_at(const struct image *image, uint64_t address);
/* The alias of `function` that is called `name`, or NULL. */
const struct function *image_alias(const struct image *image, const struct function *function, const char *name);

/* Where the code at a file offset is linked, or UINT64_MAX. */
uint64_t image_address_of(const struct image *image, uint64_t offset);
/* Empty unless all `size` bytes are there. */
struct bytes image_code(const struct image *image, uint64_t address, uint64_t size);

#endif
