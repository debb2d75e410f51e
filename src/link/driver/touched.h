/* The files that a link may read or write. */
#ifndef HOTCOLD_LINK_DRIVER_TOUCHED_H
#define HOTCOLD_LINK_DRIVER_TOUCHED_H

#include "link/driver/link.h"
#include "link/driver/setup.h"

/* Fills in the three lists of files. */
void list_touched_files(struct repeatable_link *made, const struct link_setup *setup, const struct string_vec *given);

#endif
