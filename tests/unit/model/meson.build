model_builder = declare_dependency(dependencies: model,
  link_with: static_library('model_builder', 'builder.c', 'game.c', dependencies: [model, cmocka]))
foreach name : ['chain', 'diff', 'explanations', 'identity', 'hitches', 'profile', 'runtimes', 'trees']
  unit_tests += [['model_' + name, files('test_' + name + '.c'), model_builder]]
endforeach
