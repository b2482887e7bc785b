/* The libc functions that start a program. Each passes the gate on if that program can take it. They are called after
 * vfork, so they keep to the stack. A program that is started in any other way runs without the gate. */
#include "preload.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak dlvsym

enum { LONGEST_ARGUMENT = 128 << 10 }; /* the kernel's limit */

typedef int exec_function(const char *, char *const *, char *const *);
typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *, const posix_spawnattr_t *,
                           char *const *, char *const *);

static exec_function *original_execve, *original_execvpe;
static spawn_function *original_spawn, *original_spawnp;
static int (*original_system)(const char *);
static FILE *(*original_popen)(const char *, const char *);

/* Before glibc 2.36 dlsym finds the oldest version, which hands a file without a #! line to the shell. */
static spawn_function *find_spawn(const char *name)
{
    spawn_function *current = NULL;

#ifdef __x86_64__
    current = dlvsym ? dlvsym(RTLD_NEXT, name, "GLIBC_2.15") : NULL;
#endif
    return current ? current : dlsym(RTLD_NEXT, name);
}

void find_exec_originals(void)
{
    if (original_popen)
        return;
    original_execve = dlsym(RTLD_NEXT, "execve");
    original_execvpe = dlsym(RTLD_NEXT, "execvpe");
    original_spawn = find_spawn("posix_spawn");
    original_spawnp = find_spawn("posix_spawnp");
    original_system = dlsym(RTLD_NEXT, "system");
    original_popen = dlsym(RTLD_NEXT, "popen");
}

/* Returns the context for the program at this path, or NULL. A tbuild inside the build has given it one of its own. */
static const struct tb_gate_context *context_for(const char *path, char *const *variables)
{
    find_exec_originals();
    if (!*context.socket || !path || tb_getenv(variables, TB_GATE_VARIABLE))
        return NULL;
    /* Any other program is lent the terminal once the kernel has stopped it for prompting. A sudo that is set never to
     * remember a password gives up instead. */
    if (tb_equal(tb_basename(path), "sudo") && access(path, X_OK) == 0)
        consult_supervisor((struct tb_gate_message){.word = TB_GATE_PROMPTING});
    return tb_gate_can_enter(context.library, path, variables) ? &context : NULL;
}

static const struct tb_gate_context *context_on_path(const char *name, char *const *variables)
{
    const char *folders = tb_getenv(environ, "PATH");
    char path[PATH_MAX];

    if (!name || strchr(name, '/'))
        return context_for(name, variables);
    for (const char *at = folders ? folders : "/bin:/usr/bin", *end;; at = end + 1) {
        end = strchrnul(at, ':');
        if (end - at + strlen(name) + sizeof "/" <= sizeof path) {
            stpcpy(stpcpy(mempcpy(path, at, end - at), end > at ? "/" : ""), name);
            if (access(path, X_OK) == 0)
                return context_for(path, variables);
        }
        if (!*end)
            return context_for(NULL, variables);
    }
}

/* A macro, since the space must be in the caller's frame. */
#define VARIABLES_WITH(given, variables) \
    tb_gate_add_variables(given, variables, alloca(tb_gate_variables_size(given, variables)))

static int exec_path(const char *path, char *const *arguments, char *const *variables)
{
    const struct tb_gate_context *given = context_for(path, variables);

    return original_execve(path, arguments, VARIABLES_WITH(given, variables));
}

static int exec_name(const char *name, char *const *arguments, char *const *variables)
{
    const struct tb_gate_context *given = context_on_path(name, variables);

    return original_execvpe(name, arguments, VARIABLES_WITH(given, variables));
}

static int exec_list(exec_function *exec, const char *program, const char *first, va_list rest, bool has_variables)
{
    size_t count = 1;
    va_list counting;

    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(program, arguments, has_variables ? va_arg(rest, char **) : environ);
}

/* system and popen take no variables, and other threads may be using `environ`. So their shell sets the gate's, and
 * starts afresh. Returns the command for that, in `text`, or else the same one. */
static const char *command_with_gate(const char *command, struct tb_buf *text)
{
    const struct tb_gate_context *given = context_for("/bin/sh", environ);

    if (!given || !command)
        return command;
    tb_buf_puts(text, "export");
    for (char **variable = VARIABLES_WITH(given, environ); *variable; variable++) {
        if (tb_gate_is_variable(*variable)) {
            tb_buf_puts(text, " ");
            tb_buf_add_quoted(text, *variable);
        }
    }
    tb_buf_puts(text, "; exec /bin/sh -c ");
    tb_buf_add_quoted(text, command);
    tb_buf_puts(text, " sh");
    return text->length < LONGEST_ARGUMENT ? text->data : command;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved */

EXPORTED int execve(const char *path, char *const arguments[], char *const variables[])
{
    return exec_path(path, arguments, variables);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const variables[])
{
    return exec_name(name, arguments, variables);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return exec_name(name, arguments, environ);
}

#define DEFINE_EXEC_LIST(function, exec, has_variables)                    \
    EXPORTED int function(const char *program, const char *first, ...)     \
    {                                                                      \
        va_list rest;                                                      \
                                                                           \
        va_start(rest, first);                                             \
        int result = exec_list(exec, program, first, rest, has_variables); \
        va_end(rest);                                                      \
        return result;                                                     \
    }

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_name, false)

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[])
{
    const struct tb_gate_context *given = context_for(path, variables);

    return original_spawn(pid, path, actions, attributes, arguments, VARIABLES_WITH(given, variables));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[])
{
    const struct tb_gate_context *given = context_on_path(name, variables);

    return original_spawnp(pid, name, actions, attributes, arguments, VARIABLES_WITH(given, variables));
}

EXPORTED int system(const char *command)
{
    struct tb_buf text = {0};

    command = command_with_gate(command, &text);
    int status = original_system(command);
    tb_buf_done(&text);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    struct tb_buf text = {0};

    command = command_with_gate(command, &text);
    FILE *stream = original_popen(command, mode);
    tb_buf_done(&text);
    return stream;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
