test_programs += {'crdt': {
  'sources': files('dealer_test.cpp', 'node_test.cpp', 'properties_test.cpp', 'replicas.cpp', 'store_test.cpp'),
  'precompiled': 'tests.hpp',
  'dependencies': [sim_dep, dealer_dep, rapidcheck],
}}
