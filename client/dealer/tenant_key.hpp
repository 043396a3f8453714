// Fetches the key under which a tenant's keys are hashed, and makes it if there is none. Two dealers may both try, so
// only what is read back is ever used.
#pragma once

#include "client/dealer/tagger.hpp"
#include "client/dealer/write_queue.hpp"

namespace sherd::dealer {

class TenantKey {
 public:
  /// `done` gets an error reply, or nothing once tagger() has one.
  TenantKey(Inquiries& reads, WriteQueue& writes, Randomness& randomness, std::string tenant,
            std::function<void(std::string_view error)> done)
      : reads_(reads), writes_(writes), randomness_(randomness), tenant_(std::move(tenant)), done_(std::move(done)) {}

  Tagger* tagger() { return tagger_ ? &*tagger_ : nullptr; }
  /// Does nothing while it is at it already.
  void fetch();

 private:
  void read();
  void take(const Readout& readout);
  void create(partition::Version absence);
  void finish(std::string_view error);

  Inquiries& reads_;
  WriteQueue& writes_;
  Randomness& randomness_;
  std::string tenant_;
  std::function<void(std::string_view)> done_;
  bool fetching_ = false;
  std::shared_ptr<Inquiry> inquiry_;
  std::shared_ptr<Submission> submission_;
  std::optional<Tagger> tagger_;
};

}  // namespace sherd::dealer
