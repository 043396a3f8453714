if has_bpf
  test_programs += {'filter': {'sources': files('filter_test.cpp'), 'dependencies': [bpf_dep, libbpf, sodium]}}
endif
