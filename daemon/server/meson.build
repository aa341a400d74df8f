# Apart, since the protocol's fuzzer takes these without the rest.
server_request_files = files('administration.c', 'admission.c', 'captures.c', 'connection.c',
  'journal.c', 'launches.c', 'log.c', 'processes.c', 'recordings.c', 'requests.c', 'starts.c',
  'transfer.c', 'trust.c', 'watching.c')

server_dependencies = [base, link, launch, launcher, recorder, store, triggers]
server = declare_dependency(dependencies: server_dependencies,
  link_with: static_library('server',
    'acceptor.c', 'port.c', 'server.c', server_request_files,
    dependencies: server_dependencies))
