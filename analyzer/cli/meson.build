cli_sources = files('command.c', 'grid.c', 'help.c', 'input.c', 'json.c',
  'terminal.c')
cli_dependencies = [annotate_model, base, formats, libm, model, timeline_model]

# Each group of commands adds to the two lists.
subdir('monitor')
subdir('reading')
subdir('exchange')
subdir('doctor')
subdir('shell')

cli = declare_dependency(dependencies: cli_dependencies,
  link_with: static_library('cli', cli_sources, dependencies: cli_dependencies))
backtrail = executable('backtrail', 'main.c', dependencies: cli, install: true)
