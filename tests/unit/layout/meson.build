test_programs += {'layout': {'sources': files('layout_test.cpp'), 'dependencies': [protocol_dep]}}
