base_library = static_library('base',
  'array.c', 'buffer.c', 'cursor.c', 'disk_call.c', 'durations.c', 'error.c', 'file.c', 'map.c',
  'memory.c', 'paths.c', 'recording_options.c', 'settings.c', 'suggestion.c', 'text.c', 'units.c',
  include_directories: root, dependencies: libm)
base = declare_dependency(link_with: base_library, include_directories: root,
  dependencies: [libm, threads])
