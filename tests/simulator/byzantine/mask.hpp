// The network as a liar's node has it. The node is a real one, but what it sends after each greeting goes to whoever
// speaks for it, who may send anything at all in its place, and at any other time.
#pragma once

#include <map>

#include "tests/sim/network.hpp"

namespace sherd::byzantine::simulated {

class Mask final : public ControlNetwork {
 public:
  using Intercept = std::function<void(sim::HostId to, const Bytes& message)>;

  Mask(std::unique_ptr<ControlNetwork> network, Intercept intercept)
      : network_(std::move(network)), intercept_(std::move(intercept)) {}

  std::unique_ptr<ControlStream> connect(const Endpoint& to) override;
  std::unique_ptr<ControlStream> accept() override;
  /// On the stream on which the node last spoke to that host. With none, it is dropped.
  void send(sim::HostId to, const Bytes& message);

 private:
  class Masked;

  std::unique_ptr<ControlNetwork> network_;
  Intercept intercept_;
  std::map<sim::HostId, Masked*> streams_;
};

}  // namespace sherd::byzantine::simulated
