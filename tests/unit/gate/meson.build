suites += [['command', files('command.c')], ['variables', files('variables.c')]]
