lib_sources += files(
  'job_history.c', 'read.c', 'state.c', 'store.c', 'trees.c', 'unfinished.c', 'write.c')
