// A stage that does nothing but deal, for a core of its own.
#pragma once

#include <memory>

#include "base/ring.hpp"
#include "base/stage.hpp"
#include "dataplane/deal_job.hpp"

namespace sherd {

/// The dataplane keeps no more jobs with one worker than a ring holds, so neither is ever full.
struct WorkerRings {
  static constexpr size_t depth = 16;
  Ring<std::unique_ptr<DealJob>> jobs{depth};
  Ring<std::unique_ptr<DealJob>> done{depth};
};

class SharingWorker final : public Stage {
 public:
  explicit SharingWorker(WorkerRings& rings) : rings_(rings) {}

  bool poll(Instant /*now*/) override {
    std::optional<std::unique_ptr<DealJob>> job = rings_.jobs.pop();
    if (!job) return false;
    (*job)->run();
    // The job goes back whole, because only the dataplane's thread may free packets.
    rings_.done.push(std::move(*job));
    return true;
  }

 private:
  WorkerRings& rings_;
};

}  // namespace sherd
