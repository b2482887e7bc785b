suites += [['command', files('command.c')], ['nvcc', files('nvcc.c')], ['variables', files('variables.c')]]
