lib_sources += files(
  'inhibit_sleep.c', 'journal.c', 'manager.c', 'notify.c', 'orphan.c', 'queue.c', 'transient.c', 'units.c')
