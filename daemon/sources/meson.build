sources_files = files('cpus.c', 'perf_event.c', 'perf_rings.c', 'procfs.c', 'system.c',
  'agent_records.c', 'agent_ring.c', 'agent_socket.c', 'scheduling.c')

sources_dependencies = [base, launch, perf_records, unwind]
sources = declare_dependency(dependencies: sources_dependencies,
  link_with: static_library('sources', sources_files, dependencies: sources_dependencies))
