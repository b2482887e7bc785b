/* Compilers that sccache's server runs for the build. Newer versions take LD_PRELOAD out of their variables, so they
 * never ask. The server does not see its children stop, and so they are held by a signal instead. */
#include "jobs.h"

#include <string.h>

static bool has_gate(pid_t pid)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv vars = {0};

    tb_process_words(pid, "environ", &vars);
    return tb_vars_get(&vars, "LD_PRELOAD") && strstr(tb_vars_get(&vars, "LD_PRELOAD"), "/gate.so");
}

struct job *tb_served_add_if_job(struct tb_jobs *jobs, const struct tb_process *process)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
    struct tb_driver_files files;

    tb_process_words(process->pid, "cmdline", &words);
    unsigned abilities = words.count > 0 ? tb_program_abilities(tb_basename(words.items[0])) : 0;
    if (!(abilities & TB_CAN_WAIT) || !tb_driver_is_job(words.items, &files) || files.to_stdout ||
        has_gate(process->pid))
        return NULL;

    TB_AUTO_FREE char *folder = tb_process_link(process->pid, "cwd");
    char *name = tb_job_name(words.items);
    uint64_t key = tb_hash(folder ? folder : "") * 31 + tb_hash(name);
    const struct tb_job_size *size = tb_job_history_find(jobs->history, key);
    return tb_job_add(jobs, (struct job){
                                .governed.gated = true,
                                .governed.known = true,
                                .governed.class = tb_job_class_of(&files),
                                .governed.remembered_kib = size ? size->peak_kib : 0,
                                .governed.remembered_ms = size ? size->duration_ms : 0,
                                .process = *process,
                                .is_served = true,
                                .file = name,
                                .key = key,
                                .targets_gpu = abilities & TB_TARGETS_GPU,
                            });
}
