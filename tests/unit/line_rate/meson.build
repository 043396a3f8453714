test_programs += {'line_rate': {'sources': files('figures_test.cpp', 'run_test.cpp'), 'dependencies': line_rate_dep}}
