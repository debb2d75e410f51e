/* How far each machine's branches reach, and what linkers do about those that fall short. */
#ifndef HOTCOLD_ARCH_REACH_H
#define HOTCOLD_ARCH_REACH_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the relocation is that of a call, or of a jump to another function. */
bool is_call_relocation(uint16_t machine, uint32_t type);

/* The distance beyond which a link with this relocation fails, since no veneer can help; 0 if there is none. */
uint64_t relocation_reach(uint16_t machine, uint32_t type);

/* Whether compilers or libraries for this machine use such relocations between sections. */
bool has_short_relocations(uint16_t machine);

/* The distance beyond which a call to this function goes wrong, since it gets a veneer; 0 for most. */
uint64_t callee_reach(uint16_t machine, const char *callee);

/* The most room that a linker takes for one far callee; 0 if it adds no veneers. */
uint64_t veneer_size(uint16_t machine);

#endif
