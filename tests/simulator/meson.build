simulator = executable('sherd-sim',
  'auditor.cpp', 'fleet.cpp', 'history.cpp', 'ledger.cpp', 'main.cpp', 'nemesis.cpp', 'operator.cpp', 'plan.cpp',
  'record.cpp', 'run.cpp', 'scribe.cpp', 'wiretap.cpp', 'workload.cpp',
  'dealt/books.cpp', 'dealt/dealers.cpp', 'dealt/ground.cpp', 'dealt/hazards.cpp',
  'partitioned/dealers.cpp', 'partitioned/fleet.cpp', 'partitioned/ledger.cpp',
  'partitioned/nemesis.cpp', 'partitioned/plan.cpp', 'partitioned/run.cpp', 'partitioned/wiretap.cpp',
  dependencies: [sim_dep, dealer_dep, xxhash])
test('simulator', simulator, args: ['--seeds', '2000', '--thorough'], timeout: 1200)
test('partitioned simulator', simulator, args: ['--partitioned', '--seeds', '700', '--thorough'], timeout: 1200)

test_programs += {'history': {'sources': files('history.cpp', 'history_test.cpp'), 'dependencies': [base_dep]}}
