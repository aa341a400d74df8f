server_dependencies = [base, link, launch, launcher, recorder, store, triggers]
server = declare_dependency(dependencies: server_dependencies,
  link_with: static_library('server',
    'administration.c', 'admission.c', 'captures.c', 'connection.c', 'door.c', 'log.c', 'port.c',
    'recordings.c', 'requests.c', 'server.c', 'transfer.c', 'trust.c',
    dependencies: server_dependencies))
