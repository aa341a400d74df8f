cli_sources += files('commands.c', 'desktop_checks.c', 'kernel_checks.c', 'setup_checks.c')
cli_dependencies += launch
