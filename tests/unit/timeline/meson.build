frozen = declare_dependency(
  compile_args: '-DFROZEN="@0@"'.format(meson.project_source_root() / 'tests/e2e/frozen'))
foreach name : ['arrangement', 'bundles', 'digests', 'lanes', 'stacks', 'viewport']
  unit_tests += [['timeline_' + name, files('test_' + name + '.c'),
    [timeline_model, model_builder, frozen]]]
endforeach
