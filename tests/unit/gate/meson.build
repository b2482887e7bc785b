suites += [['command', files('command.c')], ['failed_job', files('failed_job.c')], ['nvcc', files('nvcc.c')], ['variables', files('variables.c')]]
