epoch_sources = files('archive.cpp', 'backup_sender.cpp', 'cabinet.cpp', 'errand.cpp', 'herald.cpp', 'nursery.cpp',
  'seed_dealer.cpp', 'seeder.cpp', 'steward.cpp', 'steward_calls.cpp', 'tenure.cpp')
