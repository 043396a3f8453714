test_programs += {'doctor': {'sources': files('facts_test.cpp', 'host_checks_test.cpp'),
  'dependencies': [doctor_dep, declare_dependency(
    compile_args: '-DSHERD_HOSTS="@0@"'.format(meson.project_source_root() / 'tests/fixtures/hosts'))]}}
