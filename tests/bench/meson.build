# Built with the tests so that they keep up with the code. Only tests/bench/run runs them.
executable('analysis_capture', 'analysis_capture.c', dependencies: [capture, libm])
executable('analysis_names', 'analysis_names.c', dependencies: capture)
executable('analysis_queries', 'analysis_queries.c', dependencies: [formats, model, timeline_model])
executable('drain_at_scale', 'drain_at_scale.c', dependencies: [replay, cmocka])
