test_programs += {'tls': {'sources': files('tcp_test.cpp', 'tls_test.cpp'), 'dependencies': [tls_dep]}}
