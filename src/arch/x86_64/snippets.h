/* The code of instrumentation's probes on x86-64. */
#ifndef HOTCOLD_ARCH_X86_64_SNIPPETS_H
#define HOTCOLD_ARCH_X86_64_SNIPPETS_H

#include "arch/machine.h"

bool x86_64_make_probe(struct probe_code *probe, enum probe_kind kind, struct bytes branch);

#endif
