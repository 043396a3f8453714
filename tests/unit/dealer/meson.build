test_programs += {'dealer': {'sources': files('false_answers_test.cpp', 'limits_test.cpp'),
  'dependencies': [controlplane_dep, dealer_dep]}}
