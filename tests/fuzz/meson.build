# Every build compiles these and replays the seeds. Only scripts/fuzz links them with libFuzzer.
fuzz_deps = [sidecar_dep, link_dep, sim_disk_dep, controlplane_dep, toy_suite_dep]
fuzz_lib = static_library('fuzz_targets', 'crdt_target.cpp', 'datagram_target.cpp', 'dealing_target.cpp',
  'libfuzzer_hooks.cpp', 'log_target.cpp', 'message_target.cpp', 'payload_target.cpp', 'replica_target.cpp',
  'resp_target.cpp', 'snapshot_target.cpp', dependencies: fuzz_deps, override_options: get_option('libfuzzer') ? [] : test_options)

test_programs += {'fuzz_seeds': {
  'sources': files('seeds_test.cpp'),
  'dependencies': [declare_dependency(link_with: fuzz_lib), fuzz_deps],
}}

if get_option('libfuzzer')
  executable('fuzzer', link_whole: fuzz_lib, dependencies: fuzz_deps, link_args: '-fsanitize=fuzzer')
endif
