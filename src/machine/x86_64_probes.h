/* The code of instrumentation's probes on x86-64. */
#ifndef HOTCOLD_MACHINE_X86_64_PROBES_H
#define HOTCOLD_MACHINE_X86_64_PROBES_H

#include "machine/machine.h"

bool x86_64_make_probe(struct probe_code *probe, enum probe_kind kind, struct bytes branch);

#endif
