/* A driver that asks for admission and forks. The child does the job. The parent stays as its keeper: it runs the job
 * again after an eviction, and otherwise ends exactly as the job did. */
#include "held_output.h"
#include "inside.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct keeper {
    const struct job *job;
    struct stat outputs_before[2];
    struct held_output held;
    bool restartable;
    int supervisor, signals;
    pid_t supervisor_pid;
    sigset_t watched, original_mask;
    struct sigaction original_sigchld;
};

struct attempt {
    pid_t child;
    int status;
    uint64_t peak_kib;
    int signal; /* the last that was meant to end the job */
    bool ended, evicted, lost_a_process, unsupervised;
};

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2};

__attribute__((noreturn)) static void die_of(int fatal)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0); /* the job's core file is the one to keep */
    signal(fatal, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, fatal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(fatal);
    _exit(128 + fatal);
}

/* A supervisor that has never answered has refused the connection; one that goes later has taken the build with it. */
static enum tb_gate_word ask(const struct keeper *keeper, struct tb_gate_message message)
{
    bool answered = message.word != TB_GATE_REQUEST;

    tb_gate_send(keeper->supervisor, &message);
    for (; tb_gate_receive(keeper->supervisor, &message) == 0; answered = true)
        if (message.word == TB_GATE_RUN || message.word == TB_GATE_CARRY_ON)
            return message.word;
    if (answered)
        die_of(SIGTERM);
    return TB_GATE_CARRY_ON;
}

static bool take_signals(struct keeper *keeper)
{
    struct sigaction action;

    sigprocmask(SIG_BLOCK, NULL, &keeper->original_mask);
    sigemptyset(&keeper->watched);
    for (size_t i = 0; i < TB_COUNT(relayed); i++)
        if (sigaction(relayed[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&keeper->watched, relayed[i]);
    sigaddset(&keeper->watched, SIGCHLD);
    sigaddset(&keeper->watched, SIGNAL_CHILD_KILLED);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &keeper->original_sigchld);
    keeper->signals = signalfd(-1, &keeper->watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return keeper->signals >= 0;
}

/* Leaves the process as the gate found it. */
static void step_aside(struct keeper *keeper)
{
    held_output_done(&keeper->held);
    close(keeper->supervisor);
    close(keeper->signals);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &keeper->original_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &keeper->original_mask, NULL);
}

static void read_signals(const struct keeper *keeper, struct attempt *attempt)
{
    struct signalfd_siginfo info;

    while (read(keeper->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGNAL_CHILD_KILLED) {
            attempt->lost_a_process = true;
        } else if (info.ssi_signo != SIGCHLD) {
            attempt->signal = info.ssi_signo;
            /* The supervisor and the terminal reach the job themselves, and a second signal cuts its clean-up short. */
            if (!attempt->ended && (pid_t)info.ssi_pid != keeper->supervisor_pid &&
                (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGALRM))
                kill(attempt->child, info.ssi_signo);
        }
    }
}

static void reap(struct attempt *attempt)
{
    struct rusage usage;

    if (wait4(attempt->child, &attempt->status, WNOHANG, &usage) != attempt->child)
        return;
    attempt->ended = true;
    attempt->peak_kib = usage.ru_maxrss;
    attempt->lost_a_process |= WIFSIGNALED(attempt->status) && WTERMSIG(attempt->status) == SIGKILL;
}

/* CARRY_ON comes to a job that outlives a successful build. */
static void hear_supervisor(struct keeper *keeper, struct attempt *attempt)
{
    struct tb_gate_message message;

    if (tb_gate_receive(keeper->supervisor, &message) == 0) {
        attempt->evicted |= message.word == TB_GATE_EVICT;
        attempt->unsupervised = message.word == TB_GATE_CARRY_ON;
        keeper->restartable &= message.word != TB_GATE_COMMITTED && message.word != TB_GATE_CARRY_ON;
        return;
    }
    attempt->evicted = attempt->unsupervised = true;
    attempt->signal = SIGTERM;
    if (!attempt->ended)
        kill(attempt->child, SIGTERM);
}

/* Output that has been passed on cannot be taken back, so the supervisor must agree first. It may just have decided to
 * evict the job instead. */
static void take_output(struct keeper *keeper, struct attempt *attempt)
{
    bool has_room;

    do {
        has_room = held_output_read(&keeper->held);
        if (!has_room && keeper->restartable && !attempt->evicted)
            tb_gate_say(keeper->supervisor, TB_GATE_COMMIT);
        while (!has_room && keeper->restartable && !attempt->evicted)
            hear_supervisor(keeper, attempt);
        if (attempt->evicted)
            held_output_discard(&keeper->held);
        else if (!keeper->restartable)
            held_output_flush(&keeper->held);
    } while (!has_room && attempt->ended);
}

/* EVICT is sent before any signal, so it is there to be read by the time the job has died of one. */
static void watch(struct keeper *keeper, struct attempt *attempt)
{
    while (!attempt->ended) {
        struct pollfd fds[] = {{attempt->unsupervised ? -1 : keeper->supervisor, POLLIN},
                               {keeper->signals, POLLIN},
                               {keeper->held.streams[0].pipe[0], POLLIN},
                               {keeper->held.streams[1].pipe[0], POLLIN}};

        poll(fds, TB_COUNT(fds), -1);
        read_signals(keeper, attempt);
        reap(attempt);
        if (poll(fds, 1, 0) > 0)
            hear_supervisor(keeper, attempt);
        take_output(keeper, attempt);
    }
    read_signals(keeper, attempt);
}

static void remove_partial_outputs(const struct keeper *keeper)
{
    for (size_t i = 0; i < TB_COUNT(keeper->outputs_before); i++) {
        const struct stat *before = &keeper->outputs_before[i];
        const char *output = keeper->job->outputs[i];
        struct stat now;

        if (!output || lstat(output, &now) < 0 || !S_ISREG(now.st_mode))
            continue;
        if (now.st_ino != before->st_ino || memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0)
            unlink(output);
    }
}

__attribute__((noreturn)) static void end_like(struct keeper *keeper, const struct attempt *attempt)
{
    struct tb_gate_message finished = {
        .word = TB_GATE_FINISHED, .succeeded = attempt->status == 0, .peak_kib = attempt->peak_kib};

    sigprocmask(SIG_SETMASK, &keeper->original_mask, NULL); /* a reader may keep it waiting */
    held_output_flush(&keeper->held);
    tb_gate_send(keeper->supervisor, &finished);
    if (WIFSIGNALED(attempt->status))
        die_of(WTERMSIG(attempt->status));
    if (attempt->status != 0 || keeper->held.error == 0)
        _exit(WEXITSTATUS(attempt->status));
    dprintf(STDERR_FILENO, "%s: error writing to standard output: %s\n", program_invocation_short_name,
            strerror(keeper->held.error));
    _exit(1);
}

/* Returns once the job is to run again, and whether it is still kept then. */
static bool settle(struct keeper *keeper, const struct attempt *attempt)
{
    bool killed = keeper->restartable && attempt->lost_a_process && attempt->status != 0 && !attempt->signal;
    struct tb_gate_message again = {.word = attempt->evicted ? TB_GATE_CLEARED : TB_GATE_KILLED,
                                    .peak_kib = attempt->peak_kib};

    if (!attempt->evicted && !killed) {
        if (attempt->signal == SIGTERM && attempt->status != 0) /* they may not be the target that make knows of */
            remove_partial_outputs(keeper);
        end_like(keeper, attempt);
    }
    sigprocmask(SIG_SETMASK, &keeper->original_mask, NULL);
    while (attempt->evicted && (wait(NULL) > 0 || errno == EINTR))
        continue;
    remove_partial_outputs(keeper);
    if (attempt->signal)
        die_of(attempt->signal);
    bool admitted = ask(keeper, again) == TB_GATE_RUN;
    if (!admitted && !attempt->evicted)
        end_like(keeper, attempt);
    return admitted;
}

/* Returns in the job's process too, as false. */
static bool run_attempt(struct keeper *keeper)
{
    pid_t self = getpid();

    if (!held_output_begin(&keeper->held))
        return false;
    sigprocmask(SIG_BLOCK, &keeper->watched, NULL);
    struct attempt attempt = {.child = fork()};
    if (attempt.child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be relayed */
        held_output_enter_job(&keeper->held);
        context.keeper = self;
    }
    if (attempt.child <= 0)
        return false;
    held_output_enter_keeper(&keeper->held);
    watch(keeper, &attempt);
    return settle(keeper, &attempt);
}

void keep_job(struct job *job)
{
    struct keeper keeper = {.job = job, .held = HELD_OUTPUT_NONE};
    struct ucred supervisor = {0};

    keeper.restartable = (job->request.abilities & TB_CAN_RESTART) && held_output_init(&keeper.held);
    if (!keeper.restartable)
        job->request.abilities &= ~TB_CAN_RESTART;
    for (size_t i = 0; i < TB_COUNT(job->outputs); i++)
        if (job->outputs[i])
            lstat(job->outputs[i], &keeper.outputs_before[i]);
    keeper.supervisor = connect_to_supervisor();
    tb_gate_peer(keeper.supervisor, &supervisor);
    keeper.supervisor_pid = supervisor.pid;

    bool kept = take_signals(&keeper) && keeper.supervisor >= 0 && ask(&keeper, job->request) == TB_GATE_RUN;
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that no part of an evicted job can slip away */
    while (kept)
        kept = run_attempt(&keeper);
    step_aside(&keeper);
}
