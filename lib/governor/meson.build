lib_sources += files(
  'forecast.c', 'headroom.c', 'policy.c', 'stall.c', 'state.c')
