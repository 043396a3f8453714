test_programs += {'base': {'sources': files('codec_test.cpp', 'ring_test.cpp'), 'dependencies': [base_dep]}}
