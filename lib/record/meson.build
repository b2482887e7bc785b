lib_sources += files(
  'cancel.c', 'job_history.c', 'member.c', 'print_log.c', 'read.c', 'state.c', 'store.c', 'trees.c', 'unfinished.c',
  'write.c')
