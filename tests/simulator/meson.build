simulator = executable('sherd-sim',
  'auditor.cpp', 'fleet.cpp', 'history.cpp', 'ledger.cpp', 'main.cpp', 'nemesis.cpp', 'operator.cpp', 'plan.cpp',
  'record.cpp', 'run.cpp', 'scribe.cpp', 'wiretap.cpp', 'workload.cpp',
  dependencies: [sim_dep, xxhash])
test('simulator', simulator, args: ['--seeds', '2000', '--thorough'], timeout: 1200)

test_programs += {'history': {'sources': files('history.cpp', 'history_test.cpp'), 'dependencies': [base_dep]}}
