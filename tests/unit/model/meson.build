model_builder = declare_dependency(dependencies: model,
  link_with: static_library('model_builder', 'builder.c', 'game.c', dependencies: [model, cmocka]))
foreach name : ['hitch_list', 'busy', 'chain', 'diff', 'frame_diff', 'explanations', 'folding', 'gpu', 'identity', 'hitches', 'processes', 'profile', 'runtimes', 'tasks', 'titles', 'trees', 'trunks']
  unit_tests += [['model_' + name, files('test_' + name + '.c'), model_builder]]
endforeach
if zydis.found()
  unit_tests += [['model_annotate', files('test_annotate.c'), annotate_model]]
endif
