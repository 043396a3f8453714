#include "node/config/node_config.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "base/error.hpp"
#include "link/tls/certificates.hpp"
#include "link/tls/resolver.hpp"
#include "node/config/cluster_description.hpp"
#include "node/config/document.hpp"
#include "node/config/node_template.hpp"
#include "node/config/quantities.hpp"
#include "node/config/text_file.hpp"
#include "node/config/users_file.hpp"

namespace sherd {
namespace {

using config::Section;

/// So many heartbeats in a row may be lost or late before a healthy leader is doubted.
constexpr int least_heartbeats_per_timeout = 4;
constexpr unsigned highest_core = CPU_SETSIZE - 1;
constexpr size_t deepest_pipeline = 256;
constexpr size_t least_script_memory = 256 * KiB;
/// Lua CJSON counts a buffer's bytes in an int, and asks for six for each byte of a string.
constexpr size_t greatest_script_memory = 256 * MiB;
/// Catches a size whose unit was forgotten.
constexpr size_t least_size = 64 * KiB;
constexpr size_t least_segment = 384 * KiB;
constexpr size_t greatest_segment = 256 * MiB;

enum class TlsChoice { unstated, automatic, on, waived };
constexpr config::Spellings<TlsChoice, 3> tls_choices{
    {{"auto", TlsChoice::automatic}, {"on", TlsChoice::on}, {"waived", TlsChoice::waived}}};

std::vector<config::TableSchema> node_schema() {
  return with_cluster_tables({
      {"node", {"name", "data_folder"}},
      {"credentials", {"authority", "certificate", "key", "recovery_root"}},
      {"control", {"listen"}},
      {"data",
       {"driver", "address", "mtu", "device", "memif_server", "network_namespace", "prefix_length", "gateway", "vlan",
        "queues", "offloads", "filter", "prune_votes", "flood_limit", "eal_arguments"}},
      {"resp",
       {"address", "socket", "tls", "certificate", "key", "password_file", "request_deadline", "max_memory",
        "max_connections", "client_memory", "pipeline_depth", "script_time", "script_memory"}},
      {"storage", {"snapshot_after", "segment_size", "scrub_rate", "scrub_pause"}},
      {"tuning", {"heartbeat", "election_timeout", "spare_interval", "coefficients"}},
      {"partitioned", {"fast_rounds", "max_memory", "dealer_timeout"}},
      {"crdt", {"max_memory"}},
      {"byzantine", {"accept_amnesia"}},
      {"cores", {"dataplane", "log", "sidecar", "sharing"}},
      {"metrics", {"address"}},
      {"log", {"level", "format"}},
  });
}

/// Reads the file that a key names, and puts the key's place in front of any complaint about it.
template <typename Read>
auto read_named_file(const Section& section, std::string_view key, Read read) {
  const std::filesystem::path file = section.path(key);
  try {
    return read(file);
  } catch (const Error& error) {
    section.refuse(key, error.what());
  }
}

Address own_address(const Endpoint& endpoint, Names names, const Section& section, std::string_view key) {
  if (names == Names::left) return endpoint.numeric().value_or(Address{.host = {192, 0, 2, 1}, .port = endpoint.port});
  try {
    return resolve(endpoint);
  } catch (const Error& error) {
    section.refuse(key, error.what());
  }
}

const Member& read_self(const Section& section, const Cluster& cluster) {
  const std::string name = section.text("name");
  if (const Member* self = cluster.find(name)) return *self;
  std::vector<std::string_view> names(cluster.members.size());
  std::ranges::transform(cluster.members, names.begin(), &Member::name);
  section.refuse("name", fmt::format("\"{}\" is not a [[member]]. They are {}", name, fmt::join(names, ", ")));
}

void read_credentials(const Section& section, const Member& self, NodeConfig& node) {
  const bool recovered = self.id == recovery_seat;
  TlsFiles& files = node.credentials;
  files = {section.path("authority"), section.path("certificate"), section.path("key")};
  if (recovered || section.has("recovery_root")) files.recovery_root = section.path("recovery_root");
  const Identity holder = read_named_file(section, "certificate", read_holder);
  const Authority role = authority_of(self);
  if (holder.name == self.name && holder.folder.value_or(self.folder) != self.folder) {
    section.refuse("certificate",
                   fmt::format("{} belongs to another node named {}: an earlier one, or another cluster's",
                               files.certificate.string(), self.name));
  }
  if (!certifies(holder, self)) {
    section.refuse("certificate",
                   fmt::format("{} belongs to {} ({}), and this node is {} ({})", files.certificate.string(),
                               holder.name, name_of(holder.authority), self.name, name_of(role)));
  }
  if (recovered) node.recovered_name = holder.name;
  node.revoked_file = files.certificate.parent_path() / node_files::revoked;
  node.users_file = files.certificate.parent_path() / node_files::users;
}

std::string read_device(const Section& section, PortDriver driver) {
  // Kernel UDP takes any, so that one override switches a DPDK node to plain sockets.
  if (driver == PortDriver::udp) return section.has("device") ? section.text("device") : "";
  if (!section.has("device")) {
    section.refuse("device", fmt::format("the {} driver needs this key", spell(config::drivers, driver)));
  }
  return driver == PortDriver::memif ? section.path("device").string() : section.text("device");
}

FilterSettings read_filter(const Section& section, const PortSettings& port) {
  FilterSettings filter;
  filter.enabled = section.flag("filter", port.driver == PortDriver::af_xdp);
  filter.prune_votes = section.flag("prune_votes", filter.prune_votes);
  filter.flood_limit = section.number("flood_limit", 0, 100'000'000, filter.flood_limit);
  if (filter.flood_limit != 0 && filter.flood_limit < 1000) {
    section.refuse("flood_limit",
                   "so few datagrams a second would starve a peer. Give at least 1000, or 0 for no limit");
  }
  if (filter.enabled && port.driver != PortDriver::af_xdp && port.driver != PortDriver::udp) {
    section.refuse("filter", fmt::format("the {} driver takes frames before XDP could see them. Remove this key",
                                         spell(config::drivers, port.driver)));
  }
  if (filter.enabled && port.device.empty()) {
    section.refuse("filter", "the filter needs an interface to run on. Name it in data.device");
  }
  if (filter.prune_votes && !filter.enabled) section.refuse("prune_votes", "this needs data.filter = true");
  return filter;
}

PortSettings read_port(const Section& section, Names names) {
  PortSettings port;
  port.driver = section.choice("driver", config::drivers, port.driver);
  port.address = own_address(section.endpoint("address"), names, section, "address");
  port.mtu = section.number("mtu", limits::least_mtu, limits::greatest_mtu, port.mtu);
  port.device = read_device(section, port.driver);
  port.memif_server = section.flag("memif_server", port.memif_server);
  if (section.has("network_namespace")) port.network_namespace = section.path("network_namespace");
  port.prefix_length = section.number("prefix_length", 0, port.address.ipv6 ? 128 : 32, port.prefix_length);
  if (section.has("gateway")) port.gateway = section.host("gateway");
  if (port.gateway && port.gateway->ipv6 != port.address.ipv6 &&
      (names == Names::resolved || section.endpoint("address").numeric())) {
    section.refuse("gateway", "this and data.address must both be IPv4, or both IPv6");
  }
  port.vlan = section.number("vlan", 0, 4094, port.vlan);
  if (port.vlan != 0 && (port.driver == PortDriver::udp || port.driver == PortDriver::af_xdp)) {
    section.refuse("vlan", fmt::format("with the {} driver the kernel does the tagging. Remove this key, and put "
                                       "data.address on a VLAN interface",
                                       spell(config::drivers, port.driver)));
  }
  port.queues = section.number("queues", 1, 64, port.queues);
  port.offloads = section.flag("offloads", port.offloads);
  port.filter = read_filter(section, port);
  port.eal_arguments = section.texts("eal_arguments");
  return port;
}

bool collide(const Address& one, const Address& other) {
  const Address any;
  return one.port == other.port && one.ipv6 == other.ipv6 &&
         (one.host == other.host || one.host == any.host || other.host == any.host);
}

size_t read_size(const Section& section, std::string_view key, size_t least, size_t fallback) {
  const size_t bytes = section.size(key, fallback);
  if (bytes < least)
    section.refuse(key, fmt::format("{} bytes are too few. Give at least \"{}KiB\"", bytes, least / KiB));
  return bytes;
}

ClientSecurity read_client_security(const Section& section, const Address& address, const TlsFiles& own) {
  const TlsChoice choice = section.choice("tls", tls_choices, TlsChoice::unstated);
  const bool tls = choice == TlsChoice::on || (choice == TlsChoice::automatic && !address.is_loopback());
  if (!section.has("certificate") && !section.has("key")) {
    return {tls, own.certificate, own.key, choice == TlsChoice::unstated && !address.is_loopback()};
  }
  if (choice != TlsChoice::on && choice != TlsChoice::automatic) {
    section.refuse(section.has("key") ? "key" : "certificate", R"(this needs resp.tls = "on" or "auto")");
  }
  return {tls, section.path("certificate"), section.path("key")};
}

void read_resp(const Section& section, const Member& self, NodeConfig& node) {
  if (!self.trusted) {
    if (!section.exists()) return;
    section.refuse(
        "", fmt::format("{} is untrusted, so it never sees plaintext and cannot serve clients. Remove this table",
                        self.name));
  }
  const Address address = section.address("address");
  if (collide(address, node.control_listen)) {
    section.refuse("address", fmt::format("port {} is this node's control port", address.port));
  }
  node.resp_address = address;
  if (section.has("socket")) node.resp_socket = section.path("socket");
  node.client_security = read_client_security(section, address, node.credentials);

  SidecarSettings& settings = node.sidecar;
  if (section.has("password_file")) settings.password = read_named_file(section, "password_file", read_password_file);
  settings.users = load_users(node.users_file);
  if (!settings.password && !address.is_loopback()) {
    section.refuse("address", fmt::format("anyone who can reach {} could read every key. Set resp.password_file, or "
                                          "listen on 127.0.0.1",
                                          address.text()));
  }
  settings.request_deadline = section.duration("request_deadline", 10ms, 1h, settings.request_deadline);
  settings.max_memory = section.size("max_memory", settings.max_memory);
  if (settings.max_memory != 0 && settings.max_memory < least_size) {
    section.refuse("max_memory", fmt::format("{} bytes hold next to nothing. Give at least \"{}KiB\", or 0 for no cap",
                                             settings.max_memory, least_size / KiB));
  }
  settings.max_connections = section.number("max_connections", 1, limits::connections, settings.max_connections);
  settings.client_memory = read_size(section, "client_memory", least_size, settings.client_memory);
  settings.pipeline_depth = section.number("pipeline_depth", 1, deepest_pipeline, settings.pipeline_depth);
  settings.script_time = section.duration("script_time", 1ms, 1min, settings.script_time);
  settings.script_memory = read_size(section, "script_memory", least_script_memory, settings.script_memory);
  if (settings.script_memory > greatest_script_memory) {
    section.refuse("script_memory", fmt::format("the most is \"{}MiB\"", greatest_script_memory / MiB));
  }
}

void read_storage(const Section& section, NodeConfig& node) {
  node.sidecar.snapshot_after = read_size(section, "snapshot_after", least_size, node.sidecar.snapshot_after);
  LogSettings& storage = node.storage;
  storage.segment_bytes = read_size(section, "segment_size", least_segment, storage.segment_bytes);
  if (storage.segment_bytes > greatest_segment) {
    section.refuse("segment_size", fmt::format("the most is \"{}MiB\"", greatest_segment / MiB));
  }
  storage.scrub_bytes_per_second = section.size("scrub_rate", storage.scrub_bytes_per_second);
  if (storage.scrub_bytes_per_second != 0 && storage.scrub_bytes_per_second < least_size) {
    section.refuse("scrub_rate",
                   fmt::format("{} bytes a second would never finish. Give at least \"{}KiB\", or 0 for no scrub",
                               storage.scrub_bytes_per_second, least_size / KiB));
  }
  storage.scrub_pause = section.duration("scrub_pause", 10ms, 720h, storage.scrub_pause);
}

Tuning read_tuning(const Section& section) {
  Tuning tuning;
  tuning.heartbeat = section.duration("heartbeat", 1ms, 10s, tuning.heartbeat);
  tuning.election_timeout = section.duration("election_timeout", 10ms, 10min, tuning.election_timeout);
  tuning.spare_interval = section.duration("spare_interval", 0ms, 20ms, tuning.spare_interval);
  tuning.coefficients = section.choice("coefficients", config::coefficient_sources, tuning.coefficients);
  if (tuning.heartbeat * least_heartbeats_per_timeout > tuning.election_timeout) {
    section.refuse(section.has("heartbeat") ? "heartbeat" : "election_timeout",
                   fmt::format("election_timeout ({}) must be at least {} times heartbeat ({}), or a late heartbeat "
                               "would start an election",
                               format_duration(tuning.election_timeout), least_heartbeats_per_timeout,
                               format_duration(tuning.heartbeat)));
  }
  return tuning;
}

void read_partitioned(const Section& section, Tuning& tuning) {
  tuning.fast_rounds = section.flag("fast_rounds", tuning.fast_rounds);
  tuning.partitioned_memory = read_size(section, "max_memory", least_size, tuning.partitioned_memory);
  tuning.dealer_timeout = section.duration("dealer_timeout", 2s, 24h, tuning.dealer_timeout);
}

/// A setting that did nothing would mislead whoever made it.
void refuse_crash_settings(const config::Document& document) {
  struct Unused {
    std::string_view table;
    /// Empty for all of the table.
    std::string_view key;
    std::string_view reason;
  };
  constexpr auto unused = std::to_array<Unused>({
      {"resp", "", "serves no Redis clients: `sherd dealer` does"},
      {"credentials", "recovery_root", "has no recovery kit"},
      {"tuning", "spare_interval", "sends every vote to every peer"},
      {"tuning", "coefficients", "deals no data"},
      {"crdt", "", "has no CRDTs"},
      {"partitioned", "fast_rounds", "has no fast rounds"},
      {"partitioned", "max_memory", "takes its memory limit from `sherd access memory`"},
  });
  for (const auto& [table, key, reason] : unused) {
    const Section section = document.section(table);
    if (key.empty() ? !section.exists() : !section.has(key)) continue;
    section.refuse(key, fmt::format("a Byzantine node {}. Remove this {}", reason, key.empty() ? "table" : "key"));
  }
}

void read_byzantine(const Section& section, NodeConfig& node) {
  if (section.exists() && !node.cluster.is_byzantine())
    section.refuse("", "this is not a Byzantine cluster. Remove this table");
  node.tuning.accept_amnesia = section.flag("accept_amnesia", node.tuning.accept_amnesia);
}

CoreSettings read_cores(const Section& section, const Member& self) {
  std::map<unsigned, std::string_view> owners;
  const auto claim = [&](std::string_view key, unsigned core) {
    if (!self.trusted && (key == "sidecar" || key == "sharing")) {
      section.refuse(key, fmt::format("{} is untrusted, so it has no such stage", self.name));
    }
    if (const auto [owner, fresh] = owners.emplace(core, key); !fresh) {
      section.refuse(
          key, fmt::format("core {} is already given to cores.{}. A stage busy-polls, so it needs a core to itself",
                           core, owner->second));
    }
    return core;
  };
  const auto one_core = [&](std::string_view key) -> std::optional<unsigned> {
    if (!section.has(key)) return std::nullopt;
    return claim(key, section.number<unsigned>(key, 0, highest_core));
  };
  CoreSettings cores{one_core("dataplane"), one_core("log"), one_core("sidecar"),
                     section.numbers("sharing", highest_core)};
  for (const unsigned core : cores.sharing) claim("sharing", core);
  return cores;
}

}  // namespace

NodeConfig load_node_config(const std::filesystem::path& file, const std::vector<std::string>& overrides, Names names) {
  const config::Document document(file, node_schema(), overrides);
  const ClusterDescription description = read_cluster_description(document);
  const Section identity = document.section("node");
  const Section control = document.section("control");
  const Member& self = read_self(identity, description.cluster);

  if (description.cluster.is_byzantine()) refuse_crash_settings(document);
  NodeConfig node{.self = self.id, .cluster = description.cluster, .control_addresses = description.control_addresses};
  node.control_listen = control.has("listen") || self.id == recovery_seat
                            ? control.address("listen")
                            : own_address(node.control_addresses.at(self.id), names, control, "listen");
  node.data_folder = identity.path("data_folder");
  read_credentials(document.section("credentials"), self, node);
  node.has_port = !node.cluster.is_byzantine() || document.section("data").exists();
  if (node.has_port) node.port = read_port(document.section("data"), names);
  read_resp(document.section("resp"), self, node);
  read_storage(document.section("storage"), node);
  node.tuning = read_tuning(document.section("tuning"));
  read_partitioned(document.section("partitioned"), node.tuning);
  node.tuning.crdt_memory = read_size(document.section("crdt"), "max_memory", least_size, node.tuning.crdt_memory);
  read_byzantine(document.section("byzantine"), node);
  node.cores = read_cores(document.section("cores"), self);
  if (node.cores.dataplane && !node.has_port)
    document.section("cores").refuse("dataplane", "this node has no [data] table, and so no such stage");
  node.log_level = document.section("log").choice("level", config::log_levels, node.log_level);
  node.log_format = document.section("log").choice("format", config::log_formats, node.log_format);
  if (const Section metrics = document.section("metrics"); metrics.has("address")) {
    const Address address = node.metrics_address.emplace(metrics.address("address"));
    if (collide(address, node.control_listen) || (node.resp_address && collide(address, *node.resp_address))) {
      metrics.refuse("address", fmt::format("port {} is this node's control or Redis port", address.port));
    }
  }
  return node;
}

}  // namespace sherd
