suites += [['options', files('options.c', '../../../cmd/tbuild/flags.c')]]
