// Loads the XDP program that checks a data port's datagrams and steers them to its AF_XDP sockets, if it has any. The
// program is part of the binary. It is attached through a link that only this process holds, so the kernel detaches it
// however the process ends. Interfaces are those of the calling thread's network namespace. Failures throw Error.
#pragma once

#include <memory>
#include <string>

#include "base/address.hpp"
#include "base/descriptor.hpp"
#include "link/datagram_filter.hpp"
#include "link/port_settings.hpp"

struct bpf_object;
struct filter_settings;

namespace sherd {

class XdpFilter final : public DatagramFilter {
 public:
  /// `target` is the data port's address. Unless the settings enable its checks, it only steers.
  explicit XdpFilter(const Address& target, const FilterSettings& settings = {});

  void add_socket(uint32_t queue, int socket);
  /// Takes the place of any copy that DPDK's driver attached. Call remove_leftover_filter() first, and before that
  /// driver starts.
  void attach(const std::string& interface);
  int descriptor() const;

  void open_link(NodeId peer, const LinkKeys& incoming) override;
  void close_link(NodeId peer) override;
  void received_below(NodeId peer, uint64_t sequence) override;
  void follow(const FilterStanding& standing) override;
  std::vector<Counter> counters() const override;

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::unique_ptr<filter_settings, void (*)(filter_settings*)> shared_;
  bool prune_votes_;
  Descriptor link_;
};

/// The program as a file in memory, for DPDK's driver, which insists on loading one itself. That copy has no target
/// and passes everything. It is attached without a link, so it stays if the process dies before attach().
Descriptor filter_program_file();

/// Detaches such a copy. Refuses an interface that a running node or somebody else's program is using.
void remove_leftover_filter(const std::string& interface);

}  // namespace sherd
