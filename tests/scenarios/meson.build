test_programs += {'scenarios': {
  'sources': files('catch_up_test.cpp', 'compaction_test.cpp', 'dealer_test.cpp', 'disk_trouble_test.cpp',
    'election_test.cpp', 'epoch_test.cpp', 'privacy_test.cpp', 'serving_test.cpp', 'site_loss_test.cpp',
    'partitioned_test.cpp', 'spares_test.cpp', 'stored_shares.cpp', 'table.cpp', 'trace.cpp', 'trace_test.cpp'),
  'precompiled': 'scenarios.hpp',
  'dependencies': [sim_dep, dealer_dep],
}}
