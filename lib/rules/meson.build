lib_sources += files('condition.c', 'matcher.c', 'parser.c', 'pattern.c', 'prefilter.c', 'rules.c', 'template.c')
