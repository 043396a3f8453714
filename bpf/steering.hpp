// Loads the XDP program that steers a data port's datagrams to its AF_XDP sockets. The program is part of the binary.
// It is attached through a link that only this process holds, so the kernel detaches it however the process ends.
// Interfaces are those of the calling thread's network namespace. Failures throw Error.
#pragma once

#include <memory>
#include <string>

#include "base/address.hpp"
#include "base/descriptor.hpp"

struct bpf_object;

namespace sherd {

class SteeringProgram {
 public:
  /// `target` is the IPv4 address and port whose datagrams are steered.
  explicit SteeringProgram(const Address& target);

  void add_socket(uint32_t queue, int socket);
  /// Takes the place of the copy that DPDK's driver attached. Call remove_leftover_steering() before that driver
  /// starts.
  void attach(const std::string& interface);
  int descriptor() const;

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  Descriptor link_;
};

/// The program as a file in memory, for DPDK's driver, which insists on loading one itself. That copy has no target
/// and passes everything. It is attached without a link, so it stays if the process dies before attach().
Descriptor steering_program_file();

/// Detaches such a copy. Refuses an interface that a running node or somebody else's program is using.
void remove_leftover_steering(const std::string& interface);

}  // namespace sherd
