lib_sources += files('excerpt.c', 'json.c', 'markdown.c', 'redact.c', 'screen.c', 'text.c')
lib_sources += files('annotation.c', 'html.c', 'html_chart.c', 'html_style.c', 'html_table.c', 'html_text.c')
