# In this order: the first rule that fits a cause explains it, so the general ones come last.
rule_files = []
foreach name : ['machine', 'pytorch', 'extensions', 'cuda', 'python', 'cmake', 'toolchain', 'general', 'wrappers',
                'noise', 'facts']
  rule_files += files(join_paths('rules', name + '.rules'))
endforeach

lib_sources += custom_target('builtin_rules',
  input: rule_files,
  output: 'builtin_rules.c',
  command: [find_program('embed-rules.sh'), '@INPUT@'],
  capture: true)

lib_sources += files(
  'advice.c',
  'cascade.c',
  'clean.c',
  'clue.c',
  'conclusion.c',
  'decoder.c',
  'diagnoser.c',
  'diagnosis.c',
  'known.c',
  'make_shapes.c',
  'make_verdicts.c',
  'matcher.c',
  'messages.c',
  'ninja_verdicts.c',
  'pattern.c',
  'place.c',
  'prefilter.c',
  'recent.c',
  'relay.c',
  'reporter.c',
  'rule_parser.c',
  'rules.c',
  'saved_log.c',
  'shape.c',
  'suspects.c',
  'verdicts.c',
)
