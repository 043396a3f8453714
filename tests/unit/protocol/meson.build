test_programs += {'protocol': {'sources': files('acceptor_test.cpp', 'learner_test.cpp', 'recovery_test.cpp'),
  'dependencies': [protocol_dep]}}
