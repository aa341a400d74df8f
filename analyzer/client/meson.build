client_dependencies = [base, capture, launch, link]
client = declare_dependency(dependencies: client_dependencies,
  link_with: static_library('client',
    'administration.c', 'appender.c', 'captures.c', 'client.c', 'connect.c', 'download.c',
    'events.c', 'fetch.c', 'known_targets.c', 'live_history.c', 'monitor_process.c', 'processes.c',
    'recordings.c', 'watching.c',
    dependencies: client_dependencies))
