lib_sources += files(
  'annotation.c', 'doctor.c', 'excerpt.c', 'html.c', 'html_chart.c', 'html_style.c', 'html_table.c', 'html_text.c',
  'job_list.c', 'json.c', 'markdown.c', 'parse.c', 'redact.c', 'result.c', 'runs.c', 'screen.c', 'status_line.c',
  'text.c')
