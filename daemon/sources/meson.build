sources_files = files('cpus.c', 'drm_client.c', 'exits.c', 'perf_doorbell.c', 'perf_event.c',
  'perf_rings.c', 'procfs.c',
  'system.c', 'agent_records.c', 'gpu_records.c', 'agent_ring.c', 'agent_socket.c', 'scheduling.c',
  'events/events.c', 'events/generic.c', 'events/libpfm.c', 'events/perf_list.c',
  'events/pmus.c')

sources_dependencies = [base, launch, perf_records, unwind]
sources = declare_dependency(dependencies: sources_dependencies,
  link_with: static_library('sources', sources_files, dependencies: sources_dependencies,
    c_args: libpfm.found() ? '-DBT_HAS_LIBPFM' : []))
