test_programs += {'config': {'sources': files('config_test.cpp'), 'dependencies': [config_dep]}}
test_programs += {'cli': {'sources': files('init_test.cpp', 'node_process_test.cpp', 'status_test.cpp'),
  'dependencies': [cli_dep, json]}}
