/* The part of QEMU's plugin interface that these tools use. Debian ships no header for it. */
#ifndef HOTCOLD_BENCH_QEMU_PLUGIN_H
#define HOTCOLD_BENCH_QEMU_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define UNUSED __attribute__((unused))

struct tb; /* a block of translated code */
struct insn;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct tb *);
uint64_t qemu_plugin_tb_vaddr(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
size_t qemu_plugin_insn_size(const struct insn *);
const void *qemu_plugin_insn_data(const struct insn *);

#endif
