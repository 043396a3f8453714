#include "node/config/node_template.hpp"

#include <fmt/core.h>

namespace sherd {
namespace {

std::string format_resp(const Address& address, bool has_password) {
  return fmt::format(R"(# Redis clients connect here. Any address but loopback needs a password.
[resp]
address = "{}"
tls = "auto"  # on, unless the address is loopback
{}password_file = "{}"
# max_memory = "512MiB"

)",
                     address.text(), has_password ? "" : "# ", node_files::password);
}

std::string format_data(const NewNode& node, std::string_view traffic) {
  std::string text = fmt::format(R"(# {} travel through this port. The other nodes learn its address when they connect.
[data]
driver = "{}"  # "udp", or through DPDK: "af_xdp", "memif", "pci"
address = "{}"
)",
                                 traffic, spell(config::drivers, node.driver), node.data_address.text());
  if (!node.device.empty()) text += fmt::format("device = {}\n", config::quote(node.device));
  if (node.mtu) text += fmt::format("mtu = {}\n", *node.mtu);
  if (node.prefix_length) text += fmt::format("prefix_length = {}\n", *node.prefix_length);
  if (node.gateway) text += fmt::format("gateway = \"{}\"\n", node.gateway->host_text());
  return text + "\n";
}

}  // namespace

std::string format_node_config(const ClusterDescription& description, const NewNode& node) {
  const Member& self = description.cluster.member(node.self);
  const bool byzantine = description.cluster.is_byzantine();
  const char* kind = self.trusted ? "A trusted" : "An untrusted";
  std::string text = fmt::format(R"(# {} node of a Sherd cluster. Start it with: sherd-node --config {}
# Paths are relative to this file. Sherd's docs/configuration.md lists every key.

[node]
name = {}
data_folder = "{}"

)",
                                 byzantine ? "A Byzantine" : kind, node_files::configuration, config::quote(self.name),
                                 node_files::data_folder);
  if (node.resp_address) text += format_resp(*node.resp_address, node.has_password);
  if (node.control_address) {
    text += fmt::format("[control]\nlisten = \"{}\"\n\n", node.control_address->text());
  }
  if (node.metrics_address) {
    text += fmt::format("# /metrics, /livez and /readyz, over HTTP.\n[metrics]\naddress = \"{}\"\n\n",
                        node.metrics_address->text());
  }
  if (node.has_port()) text += format_data(node, byzantine ? "Votes" : "Shares");
  text += fmt::format(R"([credentials]
authority = "{}"
certificate = "{}"
key = "{}"
)",
                      node_files::authority, node_files::certificate, node_files::key);
  if (!byzantine) text += fmt::format("recovery_root = \"{}\"\n", node_files::recovery_root);
  return text + "\n" + format_cluster_description(description);
}

}  // namespace sherd
