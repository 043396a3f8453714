// `sherd member` and `sherd leader`.
#pragma once

#include "cli/admin/change.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {

/// A node that is to join. A replacement keeps the control address, the trust and the provider that these leave out.
struct Newcomer {
  std::string name;
  std::optional<Endpoint> control;
  std::optional<Endpoint> data;
  std::optional<Address> listen;
  std::optional<Address> resp;
  std::optional<Address> metrics;
  bool trusted = false;
  bool store_only = false;
  std::optional<std::string> provider;
  std::optional<PortDriver> driver;
  std::string device;
  std::optional<unsigned> valid_days;
  /// For its bundle.
  std::optional<std::filesystem::path> out;
  /// Only write the bundle.
  bool prepare = false;
};

/// Both write a bundle, wait until its node runs, and take that in.
Outcome add_member(Administrator& admin, const Newcomer& newcomer, const Rules& rules);
Outcome replace_member(Administrator& admin, const Newcomer& newcomer, const Rules& rules);
Outcome remove_members(Administrator& admin, const std::vector<std::string>& names, const Rules& rules);
Outcome list_members(Administrator& admin);

/// With no name, to the candidate that is least behind.
Outcome transfer_lead(Administrator& admin, const std::optional<std::string>& name);

}  // namespace sherd::cli
