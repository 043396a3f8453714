// Fetches a key that all of a tenant's dealers share, from a record that no command can name, and has it made if there
// is none. Two dealers may both try, so only what is read back is ever used.
#pragma once

#include "client/dealer/write_queue.hpp"

namespace sherd::dealer {

class KeyRecord {
 public:
  struct Owner {
    /// There is none. It calls offer(), at once or later.
    std::function<void()> make;
    /// False if that is no such key.
    std::function<bool(ByteView key)> accept;
    /// Gets an error reply, or nothing once a key is accepted.
    std::function<void(std::string_view error)> done;
  };

  KeyRecord(Inquiries& reads, WriteQueue& writes, std::string tenant, const partition::Tag& tag, Owner owner)
      : reads_(reads), writes_(writes), tenant_(std::move(tenant)), tag_(tag), owner_(std::move(owner)) {}

  /// Does nothing while it is at it already.
  void fetch();
  void offer(ByteView key);

 private:
  void read();
  void take(const Readout& readout);
  void finish(std::string_view error);

  Inquiries& reads_;
  WriteQueue& writes_;
  std::string tenant_;
  partition::Tag tag_;
  Owner owner_;
  bool fetching_ = false;
  partition::Version absence_;
  std::shared_ptr<Inquiry> inquiry_;
  std::shared_ptr<Submission> submission_;
};

}  // namespace sherd::dealer
