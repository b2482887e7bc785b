tbuild = executable('tbuild',
  'build.c', 'changes.c', 'commands.c', 'doctor.c', 'env.c', 'explain.c', 'flags.c', 'help.c', 'job.c', 'list.c',
  'live.c', 'log.c', 'main.c', 'replay.c', 'report.c', 'set.c', 'status.c', 'stop.c', 'wait.c',
  dependencies: libtbuild,
  install: true)

# What ./run builds: all that tbuild needs at run time, and no tests.
custom_target('runnable', output: 'runnable', command: ['touch', '@OUTPUT@'], depends: [tbuild, gate])
