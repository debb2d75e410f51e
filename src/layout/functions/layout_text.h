/* A script or order file, and what it could not express. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_LAYOUT_TEXT_H
#define HOTCOLD_LAYOUT_FUNCTIONS_LAYOUT_TEXT_H

#include "base/buffer.h"
#include "base/vec.h"

struct layout_text {
    struct buffer text;
    size_t statements;
    struct index_vec unplaced; /* hot or cold sections left out because nothing singles them out */
    struct index_vec carried;  /* hot sections that take a namesake along */
};

#endif
