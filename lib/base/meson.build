lib_sources += files(
  'alloc.c', 'buf.c', 'clock.c', 'file.c', 'json.c', 'rights.c', 'strv.c', 'text.c', 'thread.c', 'units.c')
