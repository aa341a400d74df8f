cli_sources += files('capture_commands.c', 'commands.c', 'fetch.c', 'network_commands.c',
  'launching.c', 'target_run.c',
  'options.c', 'peers.c', 'process_commands.c', 'program.c', 'recording_commands.c', 'run.c',
  'salvage.c', 'status.c', 'trigger.c', 'watch.c')
cli_dependencies += [capture, client, launch]
