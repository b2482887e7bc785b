suites += [['evidence', files('evidence.c', 'job.c')], ['trials', files('trials.c', 'job.c')]]
