lib_sources += files(
  'admission.c', 'exhaustion.c', 'forecast.c', 'headroom.c', 'peers.c', 'policy.c', 'share.c', 'stall.c', 'state.c')
