// Keeps fork() and exit() from catching the library's own threads at work. A child would find OpenSSL's locks held by
// a thread that is not there, and exit() frees what OpenSSL uses.
#pragma once

namespace sherd::client {

/// Both wait while any pass lives. A thread holds at most one, and never sleeps with it.
class GatePass {
 public:
  GatePass();
  GatePass(const GatePass&) = delete;
  GatePass& operator=(const GatePass&) = delete;
  ~GatePass();

  /// If so, OpenSSL must be left alone.
  bool process_is_exiting() const { return exiting_; }

 private:
  bool exiting_;
};

}  // namespace sherd::client
