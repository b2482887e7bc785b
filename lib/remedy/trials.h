/* trials.h: what making a trial shares with delivering one. */
#ifndef TBUILD_REMEDY_TRIALS_H
#define TBUILD_REMEDY_TRIALS_H

#include "tbuild/remedy.h"

bool job_uses_cxx_driver(const struct tb_failed_job *job);
bool flag_is_named(const char *flag, const char *part);
struct tb_remedy remedy_without_flag(const char *flag, const struct tb_builder *builder);
char *trial_leading_flags(const struct tb_trial *trial); /* its flags, in a form that works before the job's own */

#define FLAG_VARIABLES "CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CUDAFLAGS"

#endif
