tbuild(1)

# NAME

tbuild - supervise a PyTorch build, or any other that uses make or ninja

# SYNOPSIS

*tbuild* [_OPTION_...] [*--*] _COMMAND_ [_ARG_...]

*tbuild* _SUBCOMMAND_ [_ARG_...]

# DESCRIPTION

tbuild starts _COMMAND_ in an environment that suits this machine and this
source tree, or refuses a build that cannot succeed. It runs as many compilers
as memory allows, stops at the first real error, and prints that error with its
reason and its remedy.

The first word that is not an option begins the command. The *--* is needed only
before a program that is named like a subcommand. The command's standard output
and error are merged and saved in a log. tbuild's own messages go to standard
error.

A command that starts with *sudo*(8) runs tbuild itself under that sudo, with your
build variables. Records, *--report* and *--on-finish* still act with your rights.

## Preparing the build

For PyTorch and its extensions, tbuild sets the variables under ENVIRONMENT.
Every change is shown with its reason, your own values win, and sources are
never edited. A PyTorch tree's CMakeCache.txt that would overrule your variables
is renamed. A library in build/lib.\* that was linked for other GPUs is removed.
Any other build keeps its variables, and only gets warnings.

tbuild understands setup.py, pip, uv, Poetry, *python -m build*, *conda run* and
*spin*, also behind *env*, *nice* or a plain *sh -c*. It does not see lock files or
the dependencies of what is fetched. A script may set variables of its own, so
its refusals are only warnings.

When pip, uv or Poetry installs a package that it has fetched, tbuild also
changes compiler commands. nvcc compiles only for the GPUs here and those in
your list of architectures, and *-std* is raised if torch requires that. nvcc's
architectures are left alone when the command makes a wheel, or has *-e*,
*--target*, *--prefix* or *--root*.

Where PyPI's torch cannot use the GPU, *pip install* and *uv pip install* are
constrained to an installed torch that can. They are not if you name torch or
another index, give *--no-deps* or hashes, or run them inside a script.

## Memory

A _job_ is one compile or link command. The _gate_, a library that tbuild preloads
into the build, holds each job back until there is memory for it. When jobs
outgrow the memory, tbuild pauses one, or _evicts_ one: it ends the job and runs
it again later. A job's output therefore appears when the job ends. Other
programs are paused only when the machine is about to run out of memory. Builds
that run at once share the memory, whoever started them.

A job that does not fit runs alone, and may use swap. If it is about to exhaust
swap too, the build stops before the machine freezes. A compiler that the kernel
or earlyoom kills runs again alone in its build. After a second kill it claims
all of the build's memory, so other builds may have to wait. A third kill is
final. Statically linked compilers cannot be evicted.

## Output

On a terminal, the output scrolls above a status line and a list of the jobs.
The line shows progress, the time left, running and held jobs, and the memory in
use. A job's figures after "of" come from an earlier build. A first build
usually shows no time left, even when it is resumed. Progress and time left are
those of the present run of make or ninja, and a package may have one for each
of its extensions.

tbuild makes pip and uv verbose in order to read the build. A terminal shows
that extra output only for a step that fails, or if you give the installer *-v*.
The log, a pipe and a file get all of it. A closed or stalled reader does not
stop the build, and the build can still prompt on the terminal.

## Advice

A remedy is a _guess_ if only the log supports it, and is then called a likely
fix. It is _checked_ if tbuild has looked for the header, library or program on
this machine, and _proved_ if the failed job passed with it. Checks only read,
use no network, and take three seconds at most. A proof is of one file, so the
rest of the build may still fail.

# OPTIONS

Options cannot be abbreviated. An option that takes no value can be turned off
with *=no*. A _SIZE_ is like 800M or 6G, and a _TIME_ is like 90s, 45m or 1h30m.

*--memory* _SIZE_
	The most that the build's processes may hold together, as the sum of their
	resident sizes. Of a process below 4 MiB, only its private pages count. A job
	that runs alone may exceed it, with a warning.

*--stop* _WHEN_
	With *confirmed*, the default, tbuild waits until make or ninja is certain to
	fail. It then ends each job whose result nothing will use and that loses
	nothing by being ended. Other jobs finish, and so do all jobs if a script may
	tolerate the failure. *eager* stops at the first recognised error line, which
	can end a healthy build. *never* lets the command run to its end.

*--prove*
	After a failure, run the failed job again with each likely remedy, for ten
	minutes at most, and say which remedy passes. These trials write only to a
	temporary directory.

*--fix*
	Prove a remedy, apply it and run the command again, eight times at most.
	Where nothing can be proved, apply a remedy that no trial has disproved.
	*--fix* edits no source, installs nothing, and adds only flags that are known
	to be safe. Of your own values, it changes only the job count and a flag that
	fails, and it may add to a variable on make's command line. It changes *-std*
	only in an installer's temporary tree. The summary says how to undo a change
	to CMake's cache.

*--resume* _DIR_
	Build in the source that a failed or interrupted install has left in _DIR_,
	with its objects and your edits. If _DIR_ is gone or holds another release, the
	install starts afresh.

*--force*
	Start in spite of a refusal.

*--no-env*
	Change no variable and no compiler command, move no file, and let an
	installer replace torch. Jobs are still held back and stopped.

*--no-check*
	Do not check the result. Otherwise tbuild imports torch or the extension that
	the build installed, its wheels, and any other package that it has built
	from source and installed; but nothing from a *--target*, *--prefix* or
	*--root*. The run fails if they have no code for their GPU, have an undefined
	symbol, lack CUDA that you asked for, or compute wrongly.

*--no-cache*
	Keep no source and no objects, and use none from *ccache*(1). Otherwise a
	fetched package is compiled through ccache 4.3 or later, if that is installed.

*--no-gate*
	Preload nothing. No job is then held back or evicted, no compiler command is
	changed, and *--memory* only reports that the limit was exceeded.

*--timeout* _TIME_
	Stop after this long. Time spent queued or suspended does not count.

*--hang-timeout* _TIME_
	Stop a build that prints nothing and uses no processor time for this long.
	The default is 1h, and 0 turns it off. On a full disk, jobs wait half this
	long for room.

*-q*, *--quiet*
	Show only the status line, the jobs and the summary. The log is still
	complete.

*--report* _FILE_
	Also write the JSON report to _FILE_, whatever the outcome.

*--on-finish* _COMMAND_
	Run _COMMAND_ when the run ends. See THE HOOK.

*--detach*
	Show the plan, start the build as the transient service tbuild-_NAME_, and
	return. Without systemd, the build becomes a background process.

*--name* _NAME_
	Name the run and its service.

*--queue*
	Wait for the queued builds that any user started earlier. Services do so by
	default.

*--queue-timeout* _TIME_
	Give up, with status 124, after waiting this long in the queue.

*--config* _FILE_
	Read the command and its options from _FILE_. See *tbuild.conf*(5).

*--rules* _DIR_
	Load the .rules and .pkg files in _DIR_ before the built-in ones.

*--sysroot* _DIR_
	Read the board's and the CUDA toolkit's files below _DIR_.

*-h*, *--help*
	Show a summary. Each subcommand has its own.

*-V*, *--version*
	Show the version.

# SUBCOMMANDS

_RUN_ is a run's name or id. Without it, *wait*, *set* and *stop* take the latest run
that is still going. The other subcommands take the latest run of the current
directory or of the nearest one above it. Failing that, all take the latest run.
Root can list and name any user's runs.

Unless its entry says otherwise, a subcommand exits with 0 if it could answer,
and with 125 if not.

*explain* [*--json* | *--markdown*] [*--here*] [*--rules* _DIR_] _LOG_
	Name the cause of a failure in a saved log, which may be gzipped, or *-* for
	standard input. *--markdown* prints a bug report, without home directories or
	recognised secrets. *--here* says that the build ran in this directory, so
	that the advice can be checked against this machine. A log has no exit
	status, so one that ends just after a tolerated error reads as failed.

*replay* [*--prove*] [*--timeout* _TIME_] [*--memory* _SIZE_] [*--rules* _DIR_] [_RUN_]
	Run the failed job again, and exit with its status. Its files go to a
	temporary directory. *--prove* goes on to try remedies. The job's directory
	must still exist, and the run must have had the gate.

*doctor* [*--json* | *--self-test*] [_OPTION_...] [*--* _COMMAND_ [_ARG_...] | _FILE_.whl]
	Show what tbuild finds here and what it would change, and exit with 125 if
	it would refuse the build. Given a wheel, say whether pip takes it and the
	GPU runs it. *--self-test* tries the gate, an eviction and a stop on this
	machine, and exits with 1 if one fails.

*env* [_OPTION_...] [*--* _COMMAND_ [_ARG_...]]
	Print the variables that tbuild would set, as export lines. Before an
	assignment, as in *tbuild env CC=clang make*, this word is *env*(1) instead.

*list* [*-a* | *--all*] [*--json*] [_NAME_]
	List runs, the newest first, and the timers that will start others.

*status* [*--json*] [_RUN_]
	Show how a run is going, or how it ended.

*log* [*-f* | *--follow*] [_RUN_]
	Print a run's output, and with *-f* go on until the run ends.

*live* [*-f* | *--follow*]
	Show every build on this machine, with its running and waiting jobs, and with
	*-f* keep that up to date.

*wait* [_RUN_]
	Wait for a run and its hook, and exit with the build's status, or with 125
	if the run was interrupted.

*set* [_RUN_] [*--memory* _SIZE_] [*-j* | *--jobs* _N_]
	Change a running build's limits. *none* lifts a limit. The command's own *-j*
	stays the ceiling.

*stop* [_RUN_]
	Cancel a run, with the required builds that it started, and wait for it to end.

*changes* [_RUN_ [_RUN_]]
	Show what changed between two runs, and what that cost. A single run is
	compared with the last good run of the same name, or else of the same
	command and directory. If a required build kept the run from starting, that
	build is compared instead.

*report* [_RUN_] [*--html* _FILE_] [*--trace* _FILE_]
	Write a self-contained page about the run, or its jobs as a Chrome trace for
	Perfetto. A _FILE_ of *-* is standard output.

*job* [*--*] _COMMAND_ [_ARG_...]
	Inside a build, hold _COMMAND_ back until there is memory for it, like a
	compiler. Anywhere else, just run it. The exit status is the command's.

# THE HOOK

The command of *--on-finish* runs under /bin/sh for ten minutes at most, whatever
the outcome, and cannot change the exit status. It gets these variables. A
service's outcome in the journal has them as fields, except *TBUILD_REPORT* and
*TBUILD_SUMMARY*.

*TBUILD_RUN*, *TBUILD_NAME*
	The run's id and name.

*TBUILD_OUTCOME*, *TBUILD_EXIT_STATUS*
	ok, failed, cancelled, timeout, refused or interrupted; and the status.

*TBUILD_KIND*, *TBUILD_CAUSE*
	The cause, or else why tbuild stopped or refused the build.

*TBUILD_WARNINGS*, *TBUILD_WHEELS*
	The warnings and the wheels' paths, one on each line. A success leaves out
	the warnings that foretold a failure.

*TBUILD_LOG*, *TBUILD_REPORT*
	The paths of the log and of the JSON report.

*TBUILD_SUMMARY*
	The outcome in one line.

# SIGNALS

SIGINT, SIGTERM and SIGQUIT cancel the build, and the report is still written.
After Ctrl-C, jobs have ten seconds to clean up; a second Ctrl-C ends them at
once. Ctrl-Z suspends the whole build. SIGHUP does not cancel it, nor does a
signal that tbuild was started to ignore, such as SIGINT after *&* in a script.

No process of a stopped build is left behind, even when tbuild gets SIGKILL,
except those of another user. A half-made target that make keeps is named in the
summary, and renamed to .half-made-1-_NAME_ if this run created it. After a crash
or a power cut, the next run removes the objects that were being written.

# EXIT STATUS

The status is the command's own, or one of these:

*1*
	tbuild stopped a failed build, and the command's status only reflected that.
	Or the command succeeded, but its result is known not to work.

*124*
	The build timed out.

*125*
	The build was refused, or tbuild was used wrongly or failed.

*126*, *127*
	The command could not be executed, or was not found.

*128*+_N_
	Signal _N_ ended the command or cancelled the run.

# ENVIRONMENT

tbuild sets these variables where PyTorch or an extension needs them. *tbuild
doctor* shows which, and any that are a package's own.

*MAX_JOBS*, *NVCC_THREADS*
	The most jobs at once: one for each core, or for each slot in *DISTCC_HOSTS*.
	Without the gate, it is as many as fit in memory. Each job gets one thread.

*TORCH_CUDA_ARCH_LIST*, *PYTORCH_ROCM_ARCH*
	The GPUs here, except those that *CUDA_VISIBLE_DEVICES*, *HIP_VISIBLE_DEVICES*
	or *ROCR_VISIBLE_DEVICES* hides. Your list is translated for a package that
	reads another variable.

*CUDA_HOME*, *PATH*, *CC*, *CXX*, *CUDAHOSTCXX*
	The toolkit, and installed compilers that suit it.

*USE_NCCL*, *USE_DISTRIBUTED*, *USE_QNNPACK*, *USE_PYTORCH_QNNPACK*
	0 on the boards and cards where PyTorch fails with them or cannot use them.

*NO_\**, *EXTRA_CAFFE2_CMAKE_FLAGS*, *CUDA_VERSION*, *CUDA_LIB*
	For PyTorch 1.1 and older, which ignore some switches and miss Debian's
	toolkit.

*CMAKE_POLICY_VERSION_MINIMUM*, *USE_NINJA*, *CMAKE_GENERATOR*
	For CMake 4, and for a tree that was begun with make.

tbuild reads these:

*ROCM_HOME*, *ROCM_PATH*, *HSA_OVERRIDE_GFX_VERSION*
	Where ROCm is, and which AMD GPU to build for.

*CCACHE_DIR*, *CCACHE_DISABLE*, *CCACHE_EXTRAFILES*
	As for ccache. For nvcc, tbuild overrides ccache's compiler_check, sloppiness,
	ignore_headers_in_manifest and extra_files_to_hash.

*NO_COLOR*, *TERM*
	Colour is off when *NO_COLOR* is set or *TERM* is dumb.

*GITHUB_ACTIONS*
	When true, a failure is also written as an error annotation.

*XDG_STATE_HOME*, *XDG_CONFIG_HOME*, *XDG_CACHE_HOME*
	Replace ~/.local/state, ~/.config and ~/.cache.

*TBUILD_QUEUE*, *TBUILD_PEERS*
	The path whose locks are the queue (/run), and the directory where builds
	publish their jobs (/dev/shm). Containers that share them take turns, or
	share the memory.

*TBUILD_SYSTEM_STATE*
	Where to look for system services' records (/var/lib/tbuild).

# FILES

~/.local/state/tbuild/runs/_ID_/
	A run's record, with build.log and report.json, for its owner alone. The log
	may take a sixteenth of the room on its disk. Records are pruned towards 100
	runs and 1 GiB. Each name's last run and last good run stay.

/var/lib/tbuild/
	The same for system services, below users/_USER_ unless root runs the build.

~/.local/state/tbuild/kept/
	Links to the sources that failed installs have left in *TMPDIR*: at most 3, of
	8 GiB in all, for 7 days. A source that you have edited is never removed.

~/.cache/tbuild/ccache-v1/
	Objects of fetched packages, up to 2 GiB or *CCACHE_MAXSIZE*, unless you have
	set ccache up yourself. It can be removed. Machines can share
	objects through *CCACHE_REMOTE_STORAGE*. After installing a header that hides
	another from nvcc, give *--no-cache*.

~/.cache/tbuild/wheels-v1/
	Wheels that installers have built for one list of architectures, up to 4 GiB.
	They are kept here so that no bare command gets them. *pip cache purge* does
	not reach this directory, which can be removed.

# EXAMPLE

Build overnight within 6 GiB, and look in the morning:

```
tbuild --detach --name torch --memory 6G -- python3 setup.py bdist_wheel
tbuild status torch
```

# SEE ALSO

*tbuild.conf*(5), *make*(1), *ninja*(1), *systemctl*(1), and the guide and the formats
of rules, packages and the report, in share/doc/tbuild/docs below the prefix.
