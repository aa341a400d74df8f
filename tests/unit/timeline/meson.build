foreach name : ['arrangement', 'bundles', 'digests', 'lanes', 'stacks', 'viewport']
  unit_tests += [['timeline_' + name, files('test_' + name + '.c'), [timeline_model, model_builder]]]
endforeach
