cli_sources = files('command.c', 'grid.c', 'help.c', 'input.c', 'json.c', 'main.c',
  'suggestion.c', 'terminal.c')
cli_dependencies = [base, formats, libm, model]

# Each group of commands adds to the two lists.
subdir('monitor')
subdir('reading')
subdir('exchange')
subdir('doctor')
subdir('shell')

backtrail = executable('backtrail', cli_sources, dependencies: cli_dependencies, install: true)
