lib_sources += files(
  'cgroup.c', 'fields.c', 'heap.c', 'memory.c', 'process.c', 'scanner.c')
