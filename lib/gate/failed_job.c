/* A failed job as bytes. Its fields each end in a NUL, since a path need not be text: the version, the folder, the exit
 * status, the count of arguments, the arguments, the variables, and an empty one. */
#include "tbuild/gate.h"

#include <errno.h>
#include <string.h>

#define VERSION "tbuild-job 1"

enum { FIELD_VERSION, FIELD_FOLDER, FIELD_STATUS, FIELD_COUNT, FIELD_ARGUMENTS };

/* MAKELEVEL affects no compiler, but tells that make ran it. */
static const char compiler_variables[] =
    "PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_RUN_PATH COMPILER_PATH "
    "GCC_EXEC_PREFIX SOURCE_DATE_EPOCH GNUTARGET LDEMULATION CCC_OVERRIDE_OPTIONS LANG LANGUAGE LC_ALL LC_CTYPE "
    "LC_MESSAGES NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN CUDA_HOME CUDA_PATH ROCM_PATH HIP_PATH HIP_PLATFORM "
    "HIP_CLANG_PATH HIPCC_COMPILE_FLAGS_APPEND HIPCC_LINK_FLAGS_APPEND CONDA_BUILD_SYSROOT MAKELEVEL";

static bool affects_compiler(const char *assignment)
{
    TB_AUTO_FREE char *name = tb_name_of(assignment);

    return tb_is_assignment(assignment) && tb_is_one_of(name, compiler_variables);
}

static void add_field(struct tb_buf *bytes, const char *text)
{
    tb_buf_add(bytes, text, strlen(text) + 1);
}

void tb_failed_job_encode(const struct tb_failed_job *job, struct tb_buf *bytes)
{
    add_field(bytes, VERSION);
    add_field(bytes, job->directory);
    tb_buf_printf(bytes, "%d%c%zu%c", job->exit_status, '\0', job->command.count, '\0');
    for (size_t i = 0; i < job->command.count; i++)
        add_field(bytes, job->command.items[i]);
    for (char **variable = job->variables.items; variable && *variable; variable++)
        if (affects_compiler(*variable))
            add_field(bytes, *variable);
    add_field(bytes, "");
}

static bool is_job(const struct tb_failed_job *job)
{
    struct tb_driver_files files;

    return job->command.count > 0 && tb_program_named(tb_basename(job->command.items[0])) == TB_PROGRAM_DRIVER &&
           tb_driver_is_job(job->command.items, &files) && job->directory[0] == '/';
}

int tb_failed_job_decode(const struct tb_buf *bytes, struct tb_failed_job *ret)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv fields = {0};
    TB_CLEANUP(tb_failed_job_done) struct tb_failed_job job = {0};

    for (size_t at = 0; at < bytes->length; at += strlen(bytes->data + at) + 1)
        tb_strv_add(&fields, bytes->data + at);
    if (fields.count <= FIELD_ARGUMENTS || !tb_equal(fields.items[FIELD_VERSION], VERSION))
        return -EINVAL;
    size_t count = strtoul(fields.items[FIELD_COUNT], NULL, 10);
    if (count >= fields.count - FIELD_ARGUMENTS || *fields.items[fields.count - 1])
        return -EINVAL;

    job.directory = tb_strdup(fields.items[FIELD_FOLDER]);
    job.exit_status = strtoul(fields.items[FIELD_STATUS], NULL, 10) & 0xff;
    for (size_t i = FIELD_ARGUMENTS; i < fields.count; i++) {
        if (i < FIELD_ARGUMENTS + count)
            tb_strv_add(&job.command, fields.items[i]);
        else if (affects_compiler(fields.items[i]))
            tb_strv_add(&job.variables, fields.items[i]);
    }
    if (!is_job(&job))
        return -EINVAL;
    *ret = job;
    job = (struct tb_failed_job){0};
    return 0;
}

void tb_failed_job_done(struct tb_failed_job *job)
{
    tb_strv_done(&job->command);
    tb_strv_done(&job->variables);
    free(job->directory);
    *job = (struct tb_failed_job){0};
}
