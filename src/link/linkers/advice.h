/* Tells a user who runs the link which flags it needs. `file_flags` are those that name the file just written. */
#ifndef HOTCOLD_LINK_LINKERS_ADVICE_H
#define HOTCOLD_LINK_LINKERS_ADVICE_H

#include "link/linkers/linker.h"

void advise_on_order_file(struct diag *diag, const struct linker *linker, const char *file_flags);
void advise_on_script(struct diag *diag, const struct linker *linker, const char *file_flags);
void advise_on_ranked_script(struct diag *diag, const char *file_flags);
void advise_on_grouped_names(struct diag *diag);
void advise_on_ranked_names(struct diag *diag);

#endif
