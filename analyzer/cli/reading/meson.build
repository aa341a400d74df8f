cli_sources += files('commands.c', 'diff.c', 'diff_output.c', 'hitches.c',
  'info.c', 'report.c',
  'report_callers.c', 'report_costs.c', 'report_tree.c', 'table.c')
