cli_sources += files('commands.c', 'complete.c', 'manual.c')
