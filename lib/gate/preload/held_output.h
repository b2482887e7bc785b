/* held_output.h: a job's standard output and error, kept back for as long as the job may be run again. */
#ifndef TBUILD_GATE_HELD_OUTPUT_H
#define TBUILD_GATE_HELD_OUTPUT_H

#include "tbuild/base.h"

enum { HELD_STREAMS = 2 };

struct held_stream {
    int target;  /* the wrapper's own descriptor; 0 if this stream is not held */
    int pipe[2]; /* from the job; -1 once closed */
    char *bytes;
    size_t length;
};

struct held_output {
    struct held_stream streams[HELD_STREAMS];
    bool joined; /* both go to one file, so they share the first stream and keep their order */
    int error;   /* of the first write that failed */
};

#define HELD_OUTPUT_NONE ((struct held_output){.streams = {{.pipe = {-1, -1}}, {.pipe = {-1, -1}}}})

/* Returns false, and leaves it as it is, where the job would notice: on a terminal, or with a descriptor closed. */
bool held_output_init(struct held_output *output);
void held_output_done(struct held_output *output);

/* For each attempt: begin before the fork, then one of the next two in each process. */
bool held_output_begin(struct held_output *output);
void held_output_enter_job(struct held_output *output);
void held_output_enter_wrapper(struct held_output *output);
/* Takes what the job has written so far. Returns false if there is no room for more until a flush or a discard. */
bool held_output_read(struct held_output *output);
bool held_output_has(const struct held_output *output, const char *text);
void held_output_flush(struct held_output *output);
void held_output_discard(struct held_output *output);

#endif
