test_programs += {'config': {'sources': files('config_test.cpp'), 'dependencies': [config_dep]}}
