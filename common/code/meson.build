code_sources = files('instruction.c', 'plan.c', 'plan_message.c', 'decoder/aarch64.c',
  'planner/aarch64.c', 'planner/arrivals.c', 'planner/binary.c', 'planner/body.c',
  'planner/choice.c', 'planner/inlined.c', 'planner/landing_pads.c', 'planner/request.c',
  'planner/safety.c', 'planner/untimeable.c')
code_arguments = []
if zydis.found()
  code_sources += files('decoder/zydis.c', 'planner/x86_64.c')
  code_arguments += '-DBT_HAS_ZYDIS'
endif
if capstone.found()
  code_sources += files('decoder/capstone.c')
  code_arguments += '-DBT_HAS_CAPSTONE'
endif
code_dependencies = [symbols, zydis, capstone.partial_dependency(compile_args: true)]
code = declare_dependency(dependencies: code_dependencies, compile_args: code_arguments,
  link_with: static_library('code', code_sources, c_args: code_arguments,
    dependencies: code_dependencies))
