test_programs += {'byzantine': {'sources': files('agreement_test.cpp', 'bounds_test.cpp', 'lane_test.cpp'),
  'dependencies': [sim_dep, toy_suite_dep]}}
