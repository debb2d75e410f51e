/* What `hotcold link` says once the link has succeeded. */
#ifndef HOTCOLD_LINK_DRIVER_SUMMARY_H
#define HOTCOLD_LINK_DRIVER_SUMMARY_H

#include "link/driver/prepare.h"
#include "link/driver/verify.h"

/* The findings, and what the linker was given. Temporary paths show as their originals unless the files are kept. */
void note_link(const struct link_setup *setup, const struct findings *findings, const struct plan *plan,
               const struct prepared_link *prepared, bool keeps_temporaries);

/* What went wrong with the layout, or NULL if it took. */
const char *verification_fault(const struct link_setup *setup, const struct verification *result);
void note_verification(const struct link_setup *setup, const struct plan *plan, const struct verification *result);

#endif
