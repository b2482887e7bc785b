lib_sources += files('attempt.c', 'census.c', 'conclusion.c', 'console.c', 'control.c', 'doom.c', 'doorway.c',
  'ending.c', 'guardian.c', 'inherited.c', 'jobs.c', 'jobserver.c', 'kill_tree.c', 'late_output.c', 'ledger.c',
  'make_jobs.c', 'orders.c', 'outlook.c', 'output.c', 'safe_stop.c', 'speaker.c', 'supervisor.c', 'suspicion.c',
  'targets.c', 'terminal.c', 'ungoverned.c', 'variables.c', 'verdict.c', 'vigil.c')
