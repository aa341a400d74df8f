model_dependencies = [capture, libm]
model = declare_dependency(dependencies: model_dependencies,
  link_with: static_library('model',
    'selection.c',
    dependencies: model_dependencies))

subdir('timeline')
