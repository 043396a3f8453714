test_programs += {'bench': {'sources': files('counting_test.cpp', 'load_test.cpp', 'report_test.cpp', 'wire_test.cpp'),
  'dependencies': [bench_dep]}}
