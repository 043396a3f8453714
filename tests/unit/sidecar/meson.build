test_programs += {'sidecar': {
  'sources': files('commands_test.cpp', 'connection_test.cpp', 'dialogue_test.cpp', 'element_test.cpp',
    'overload_test.cpp', 'parser_test.cpp', 'random_run_test.cpp',
    'replication_test.cpp', 'rig.cpp', 'snapshot_test.cpp', 'state_test.cpp'),
  'precompiled': 'sidecar_tests.hpp',
  'dependencies': [sidecar_dep],
}}
