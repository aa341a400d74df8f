formats_sources += files('binaries.c', 'events.c', 'header.c', 'reader.c', 'records.c', 'stacks.c',
  'threads.c')
formats_dependencies += [perf_records, unwind, zstd]
