model_dependencies = [capture, libm]
model = declare_dependency(dependencies: model_dependencies,
  link_with: static_library('model',
    'call_graph.c', 'callers.c', 'costs.c', 'overview.c', 'profile.c', 'selection.c', 'spread.c',
    'tree.c', 'walk.c', 'warnings.c',
    dependencies: model_dependencies))

subdir('timeline')
