timeline_model = declare_dependency(dependencies: [capture, libm],
  link_with: static_library('timeline_model',
    'arrangement.c', 'groups.c', 'load.c',
    'bundles.c', 'derived.c', 'flame_chart.c', 'lanes.c', 'occurrences.c', 'parallel.c',
    'picture.c', 'viewport.c',
    'stacks.c', 'strip.c', 'sweep.c',
    dependencies: [capture, libm]))
