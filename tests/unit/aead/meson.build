test_programs += {'aead': {'sources': files('gcm_test.cpp'), 'dependencies': [aead_dep]}}
