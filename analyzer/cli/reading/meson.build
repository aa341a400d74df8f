cli_sources += files('annotate.c', 'commands.c', 'diff.c', 'diff_frames.c', 'diff_output.c',
  'frames.c', 'hitches.c', 'function_choice.c', 'info.c', 'report.c',
  'report_callers.c', 'report_costs.c', 'report_tree.c', 'table.c', 'zones.c')
