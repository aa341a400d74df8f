sources_files = files('cpus.c', 'perf_event.c', 'perf_rings.c', 'procfs.c',
  'agent_records.c', 'agent_ring.c', 'agent_socket.c', 'scheduling.c')

sources = declare_dependency(dependencies: [base, launch, perf_records],
  link_with: static_library('sources', sources_files, dependencies: [base, launch, perf_records]))
