/* A QEMU plugin that counts guest instructions, and prints the count so far whenever the guest calls
 * getppid. Debian ships no header for plugins, so this declares what it uses of API version 1. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

typedef uint64_t plugin_id;
struct block;

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct block *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct block *, int operation, void *counter, uint64_t);
size_t qemu_plugin_tb_n_insns(const struct block *);
/* The callback also gets the system call's eight arguments, which it need not name. */
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, void (*)(plugin_id, unsigned cpu, int64_t number));

enum { ADD_U64 = 0, GETPPID_ON_AARCH64 = 173 };

int qemu_plugin_version = 1;
static uint64_t count;

static void on_translation(plugin_id id, struct block *block)
{
    qemu_plugin_register_vcpu_tb_exec_inline(block, ADD_U64, &count, qemu_plugin_tb_n_insns(block));
}

static void on_system_call(plugin_id id, unsigned cpu, int64_t number)
{
    if (number == GETPPID_ON_AARCH64) fprintf(stderr, "instructions: %" PRIu64 "\n", count);
}

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv)
{
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    return 0;
}
