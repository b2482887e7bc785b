#include "commands.h"

const struct command commands[] = {
    {"explain", explain_main, "Name the cause of a failure in a saved log"},
    {"replay", replay_main, "Run the job that failed again, or try remedies on it"},
    {"doctor", doctor_main, "Check the machine and the tree, or a wheel, and change nothing"},
    {"env", env_main, "Print the variables that a build would get, as export lines"},
    {"list", list_main, "List runs and services"},
    {"status", status_main, "Show how a run is going, or how it ended"},
    {"log", log_main, "Print a run's output, or follow it with -f"},
    {"live", live_main, "Show every build on this machine, with its jobs"},
    {"wait", wait_main, "Wait for a run, and exit with its status"},
    {"set", set_main, "Change a running build's limits"},
    {"stop", stop_main, "Cancel a run"},
    {"changes", changes_main, "Show what has changed since the last good run"},
    {"report", report_main, "Write a run as an HTML page, or as a trace"},
    {"job", job_main, "Inside a build, hold a command back until it fits"},
    {0},
};
