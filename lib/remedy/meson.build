lib_sources += files(
  'advice.c', 'apt.c', 'conclude.c', 'deliver.c', 'find_job.c', 'redirect.c', 'translate.c', 'trials.c', 'value.c',
  'wanted.c')
