model_dependencies = [capture, libm]
model = declare_dependency(dependencies: model_dependencies,
  link_with: static_library('model',
    'call_graph.c', 'callers.c', 'columns.c', 'costs.c', 'folding.c', 'overview.c',
    'durations.c', 'function_costs.c', 'functions.c', 'paths.c', 'processes.c', 'profile.c',
    'matching.c', 'ratios.c', 'runtimes.c', 'selection.c', 'spread.c', 'tree.c', 'unnamed.c', 'walk.c', 'warnings.c',
    'diff/changes.c', 'diff/comparer.c', 'diff/frames.c', 'diff/histogram.c', 'diff/merged_tree.c',
    'diff/noise.c', 'diff/percentile.c', 'diff/rows.c', 'diff/summary.c', 'diff/trend.c',
    'diff/frame_notes.c', 'diff/typical.c',
    'hitches/blame.c', 'hitches/evidence.c', 'hitches/ledger.c', 'hitches/own_code.c',
    'hitches/search.c', 'hitches/verdict.c', 'hitches/witnesses.c', 'hitches/wording.c',
    'hitches/episodes.c', 'hitches/facts.c', 'hitches/groups.c', 'hitches/kinds.c',
    'blamed_path.c', 'titles.c', 'trunks.c',
    'stretches.c', 'gpu/bound.c', 'gpu/driver.c', 'gpu/frames.c', 'gpu/spans.c',
    'hitches/graphics.c', 'hitches/graphics_words.c',
    'hitches/site.c', 'hitches/traces.c', 'hitches/busy.c', 'hitches/loop_waits.c',
    'hitches/chain.c', 'hitches/chain_inference.c', 'hitches/chain_waits.c',
    'hitches/chain_words.c', 'hitches/place.c', 'hitches/instances.c', 'hitches/neighbours.c',
    'hitches/list.c', 'hitches/report.c',
    'hitches/quote.c', 'hitches/recent_blocks.c',
    'tasks/flows.c', 'tasks/instances.c', 'tasks/values.c',
    dependencies: model_dependencies))

subdir('annotate')
subdir('timeline')
