test_programs += {'link': {'sources': files('control_channel_test.cpp', 'links_test.cpp'), 'dependencies': [sim_dep]}}
