#include "node/config/layout_file.hpp"

#include <fmt/core.h>

namespace sherd {
namespace {

using config::Section;

Member read_member(const Section& section, size_t index) {
  const auto number = static_cast<uint8_t>(index + 1);
  return {.id = NodeId(number),
          .name = section.text("name"),
          .trusted = section.flag("trusted", false),
          .x = number,
          .store_only = section.flag("store_only", false),
          .provider = section.has("provider") ? section.text("provider") : ""};
}

void read_dataplane(const Section& section, NewNode& node) {
  node.driver = section.choice("dataplane", config::drivers, PortDriver::udp);
  if (node.driver != PortDriver::udp && !section.has("device")) {
    section.refuse("device", fmt::format("the {} dataplane needs this key", spell(config::drivers, node.driver)));
  }
  if (section.has("device")) node.device = section.text("device");
  if (section.has("mtu")) node.mtu = section.number<unsigned>("mtu", limits::least_mtu, limits::greatest_mtu);
  if (section.has("prefix_length")) node.prefix_length = section.number<unsigned>("prefix_length", 0, 128);
  if (section.has("gateway")) node.gateway = section.host("gateway");
}

NewNode read_node(const Section& section, const Member& member, bool byzantine) {
  const bool has_port = !byzantine || section.has("data");
  for (const char* key : {"dataplane", "device", "mtu", "prefix_length", "gateway"}) {
    if (!has_port && section.has(key)) section.refuse(key, "this key needs the address of a data port, in `data`");
  }
  NewNode node{.self = member.id, .data_address = has_port ? section.endpoint("data") : Endpoint{}};
  if (!member.trusted && section.has("resp")) {
    section.refuse("resp", fmt::format("{} is untrusted, so it cannot serve clients", member.name));
  }
  if (member.trusted) node.resp_address = section.has("resp") ? section.address("resp") : default_resp_address;
  if (section.has("listen")) node.control_address = section.address("listen");
  if (section.has("metrics")) node.metrics_address = section.address("metrics");
  read_dataplane(section, node);
  return node;
}

template <typename T, size_t N>
std::optional<T> read_byzantine_choice(const Section& rules, std::string_view key,
                                       const config::Spellings<T, N>& spellings, bool byzantine) {
  if (!rules.has(key)) return std::nullopt;
  if (!byzantine) rules.refuse(key, R"(this key needs quorums = "byzantine")");
  return rules.choice(key, spellings, spellings.front().value);
}

/// Every node sends to the others' data addresses from its own.
void require_one_network(const Layout& layout, const std::vector<Section>& sections) {
  for (size_t index = 0; index < layout.nodes.size(); ++index) {
    const Endpoint& own = layout.nodes[index].data_address;
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (!layout.nodes[index].has_port() || !layout.nodes[earlier].has_port()) continue;
      const Endpoint& other = layout.nodes[earlier].data_address;
      const std::string& name = layout.description.cluster.members[earlier].name;
      if (own == other) sections[index].refuse("data", fmt::format("{} is also {}'s address", own.text(), name));
      const std::optional<Address> one = own.numeric();
      const std::optional<Address> two = other.numeric();
      if (one && two && (one->ipv6 != two->ipv6 || one->is_loopback() != two->is_loopback())) {
        sections[index].refuse(
            "data", fmt::format("{} could not exchange datagrams with {} at {}. Data addresses must be all IPv4 or all "
                                "IPv6, and all or none on loopback",
                                own.text(), name, other.text()));
      }
    }
  }
}

}  // namespace

Layout load_layout_file(const std::filesystem::path& file) {
  const config::Document document(
      file, {{"cluster",
              {"threshold", "scheme", "quorums", "q1", "q2", "columns", "accept_site_loss", "checking", "commitments"}},
             {"node",
              {"name", "trusted", "store_only", "provider", "control", "listen", "data", "dataplane", "device", "mtu",
               "prefix_length", "gateway", "resp", "metrics"},
              true}});
  const Section rules = document.section("cluster");
  const std::vector<Section> sections = document.sections("node");
  if (sections.empty()) rules.refuse("", "the file lists no [[node]]");
  if (sections.size() > limits::voters)
    sections[limits::voters].refuse("", fmt::format("the limit is {} nodes", limits::voters));

  Layout layout;
  Cluster& cluster = layout.description.cluster;
  const bool byzantine = rules.choice("quorums", config::quorum_kinds, QuorumKind::majority) == QuorumKind::byzantine;
  layout.checking = read_byzantine_choice(rules, "checking", config::checkings, byzantine);
  layout.key_scheme = read_byzantine_choice(rules, "commitments", config::key_schemes, byzantine);
  if (byzantine) cluster.threshold = static_cast<uint8_t>(sections.size() / 3 + 1);
  cluster.threshold = rules.number<uint8_t>("threshold", 1, limits::voters, cluster.threshold);
  for (const Section& section : sections) cluster.members.push_back(read_member(section, cluster.members.size()));
  complete_description(layout.description, rules, sections);
  for (size_t index = 0; index < sections.size(); ++index)
    layout.nodes.push_back(read_node(sections[index], cluster.members[index], byzantine));
  require_one_network(layout, sections);
  return layout;
}

}  // namespace sherd
