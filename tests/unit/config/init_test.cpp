#include "cli/init.hpp"

#include <sys/resource.h>

#include <csignal>
#include <set>

#include "cli/cluster_folder.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/log/data_folder.hpp"
#include "node/config/recovery_kit.hpp"
#include "node/config/text_file.hpp"
#include "tests/unit/tls/scratch.hpp"

namespace sherd::testing {
namespace {

namespace fs = std::filesystem;
using namespace cli;
using Catch::Contains;

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

/// As a disk that fills up: no file may grow past this.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit small{.rlim_cur = bytes, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit usual_{};
};

TEST_CASE("each node's folder works by itself, wherever it is moved") {
  const ScratchFolder scratch;
  const fs::path folder = scratch.path() / "new/cluster/";
  const Cluster cluster = lay_out_cluster(folder, {.scheme = SchemePolicy::ssms, .store_only = {"t2"}});
  CHECK(cluster.scheme == SchemePolicy::ssms);
  CHECK(cluster.find("t2")->store_only);
  const RecoveryKit kit = load_recovery_kit(folder / "recovery-kit");
  CHECK(kit.description.cluster == cluster);
  CHECK(kit.root.certificate != kit.authority);
  const std::string password = read_password_file(folder / "password");

  const SystemClock clock;
  EventLoop loop(clock);
  for (const Member& member : cluster.members) {
    const ScratchFolder elsewhere;
    fs::rename(folder / member.name, elsewhere.path() / "moved");
    const NodeConfig node = load_node_config(elsewhere.path() / "moved/node.toml", {});
    CHECK(node.cluster == cluster);
    CHECK(node.sidecar.password == (member.trusted ? std::optional(password) : std::nullopt));
    CHECK(read_identity(*open_folder(node.data_folder, loop)) == FolderIdentity{cluster, member.id});
    const TlsFiles& files = node.credentials;
    CHECK_NOTHROW(open_tls_network(files, std::nullopt, loop));
    CHECK(read_file(files.authority) == kit.authority);
    CHECK(read_file(files.recovery_root.value()) == kit.root.certificate);
  }
  CHECK(names_in(folder) == std::set<std::string>{"admin", "authority", "password", "recovery-kit"});
  CHECK(open_cluster(folder).description == kit.description);
  CHECK(open_cluster(folder / "admin").description == kit.description);
}

TEST_CASE("secrets are private, and an untrusted node has none but its own key") {
  const ScratchFolder scratch;
  lay_out_cluster(scratch.path(), {.trusted = 1, .untrusted = 3});
  const std::string password = read_password_file(scratch.path() / "password");
  std::set<std::string> secret_files;
  std::set<std::string> secrets;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(scratch.path())) {
    const std::string content = entry.is_regular_file() ? read_file(entry) : "";
    if (content.find("PRIVATE KEY") == std::string::npos && content.find(password) == std::string::npos) continue;
    secret_files.insert(entry.path().lexically_relative(scratch.path()));
    secrets.insert(content);
    CHECK(entry.status().permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
  CHECK(secret_files == std::set<std::string>{"admin/admin.key", "authority/ca.key", "password", "recovery-kit",
                                              "t1/node.key", "t1/password", "u1/node.key", "u2/node.key",
                                              "u3/node.key"});
  // Only the password is there twice.
  CHECK(secrets.size() == secret_files.size() - 1);
}

TEST_CASE("the largest cluster keeps to its hundred ports") {
  const ScratchFolder scratch;
  const Cluster cluster = lay_out_cluster(
      scratch.path(),
      {.trusted = 12, .untrusted = 4, .base_port = highest_base_port, .accept_site_loss = true, .no_password = true});
  std::set<uint16_t> ports;
  for (const Member& member : cluster.members) {
    const NodeConfig node = load_node_config(node_config_file(scratch.path(), member), {});
    ports.insert({node.control_listen.port, node.port.address.port});
    CHECK_FALSE(node.sidecar.password);
    if (!member.trusted) continue;
    CHECK(node.resp_address->port == highest_base_port + std::stoi(member.name.substr(1)) - 1);
    ports.insert(node.resp_address->port);
  }
  CHECK(ports.size() == 2 * 16 + 12);
  CHECK(*ports.begin() == highest_base_port);
  CHECK_FALSE(fs::exists(scratch.path() / "password"));
}

TEST_CASE("nothing is overwritten, and nothing is left half made") {
  const ScratchFolder scratch;
  const fs::path nested = scratch.path() / "a/b";
  const auto refusal = [](const fs::path& folder, const InitFlags& flags) {
    return error_from([&] { lay_out_cluster(folder, flags); });
  };
  SECTION("a folder in use, or a file") {
    const fs::path file = scratch.write("notes", "mine");
    CHECK_THAT(refusal(scratch.path(), {}), Contains("already exists"));
    CHECK_THAT(refusal(file, {}), Contains("already exists"));
    CHECK_THAT(refusal(file / "below", {}), Contains("cannot create"));
    CHECK(read_file(file) == "mine");
    fs::remove(file);
  }
  SECTION("an unsafe layout") {
    CHECK_THAT(refusal(nested, {.untrusted = 3}),
               Contains("--trusted 2 --untrusted 4 --threshold 2") && Contains("--accept-site-loss"));
    CHECK_THAT(refusal(nested, {.store_only = {"u1"}}), Contains("not a trusted node"));
  }
  SECTION("a write that fails") {
    const rlim_t bytes = GENERATE(100U, 4000U);
    std::array<std::string, 2> errors;
    {
      const FileSizeLimit limit(bytes);
      errors = {refusal(nested, {}), refusal(scratch.path(), {})};
    }
    for (const std::string& error : errors) CHECK_THAT(error, Contains(describe_errno(EFBIG)));
  }
  CHECK(names_in(scratch.path()).empty());
}

TEST_CASE("one quorum's size implies the other's") {
  CHECK(safe_plan_from({.trusted = 1, .q2 = 3}).quorums == QuorumRule{QuorumKind::flexible, 4, 3});
  CHECK(safe_plan_from({.trusted = 1, .q1 = 3}).quorums == QuorumRule{QuorumKind::flexible, 3, 4});
  CHECK_THAT(error_from([] { safe_plan_from({.q2 = 1}); }), Contains("in common"));
}

TEST_CASE("flags may repeat what a cluster is, and may not contradict it") {
  const ScratchFolder scratch;
  const InitFlags made{.trusted = 1, .untrusted = 3, .base_port = 9000};
  lay_out_cluster(scratch.path(), made);
  const NodeConfig first = load_node_config(scratch.path() / "t1/node.toml", {});
  CHECK_NOTHROW(require_agreement({}, scratch.path(), first.cluster, first));
  CHECK_NOTHROW(require_agreement(made, scratch.path(), first.cluster, first));
  CHECK_NOTHROW(require_agreement({.threshold = 2, .q1 = 3, .scheme = SchemePolicy::shamir}, scratch.path(),
                                  first.cluster, first));

  const std::vector<std::pair<InitFlags, std::string>> contradictions{
      {{.trusted = 2, .untrusted = 4}, "--trusted 2 (it has 1), --untrusted 4 (it has 3)"},
      {{.threshold = 3}, "--threshold 3 (it has 2)"},
      {{.q2 = 2}, "--q2 2 (it has 3)"},
      {{.grid_columns = 2}, "--grid 2 (it has no grid)"},
      {{.scheme = SchemePolicy::automatic}, "--scheme auto (it has shamir)"},
      {{.base_port = 7379}, "--base-port 7379 (it has 9000)"},
      {{.store_only = {"t1"}}, "--store-only t1"},
      {{.no_password = true}, "--no-password"}};
  for (const auto& contradiction : contradictions) {
    CHECK_THAT(error_from([&] { require_agreement(contradiction.first, scratch.path(), first.cluster, first); }),
               Contains(contradiction.second));
  }
}

}  // namespace
}  // namespace sherd::testing
