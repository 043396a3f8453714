test_programs += {'byzantine': {'sources': files('agreement_test.cpp', 'bounds_test.cpp'),
  'dependencies': [controlplane_dep, toy_suite_dep]}}
