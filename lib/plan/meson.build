lib_sources += files(
  'edit.c', 'plan.c', 'switches.c', 'variables.c', 'wheel.c',
  'steps/archs.c', 'steps/cache.c', 'steps/carry.c', 'steps/compiler.c', 'steps/jetson.c', 'steps/jobs.c',
  'steps/machine.c', 'steps/nccl.c', 'steps/python.c', 'steps/toolkit.c', 'steps/tree.c')
