lib_sources += files(
  'alloc.c', 'buf.c', 'clock.c', 'file.c', 'json.c', 'strv.c', 'text.c', 'units.c')
