#include <fcntl.h>
#include <openssl/pem.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/doctor/cluster_checks.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_config.hpp"

namespace sherd::cli::doctor {
namespace {

namespace fs = std::filesystem;

constexpr int days_of_notice = 30;

/// Those that `sherd init` makes expire only if asked to. Nothing if the file cannot be read.
std::optional<int> days_left(const fs::path& file) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(BIO_new_file(file.c_str(), "re"), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      input ? PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  int days = 0;
  int seconds = 0;
  if (!certificate || ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(certificate.get())) != 1) {
    return std::nullopt;
  }
  return seconds < 0 ? days - 1 : days;
}

/// With the same key, so that nothing else has to change.
std::string reissue(const TlsFiles& files, const fs::path& certificate) {
  const std::string name = shell_word(certificate.string());
  const std::string ending = fmt::format("-days 3650 -out {0}.new && mv {0}.new {0}", name);
  if (certificate != files.certificate) return fmt::format("openssl x509 -in {} -key ROOT_KEY {}", name, ending);
  return fmt::format(
      "openssl x509 -x509toreq -in {} -key {} -copy_extensions copy | openssl x509 -req -copy_extensions copy -CA {} "
      "-CAkey ROOT_KEY {}",
      name, shell_word(files.key.string()), shell_word(files.authority.string()), ending);
}

/// Never their folder, which may hold other programs' keys.
std::string forbidden_files(const TlsFiles& files) {
  std::vector<std::string> names;
  for (const fs::path& file : {files.authority, files.certificate, files.key, files.recovery_root.value_or("")}) {
    if (faccessat(AT_FDCWD, file.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES) {
      names.push_back(shell_word(file.string()));
    }
  }
  return join(names, " ");
}

std::string fix_for(const std::string& problem, const TlsFiles& files, const std::string& name) {
  if (const std::string forbidden = forbidden_files(files); !forbidden.empty()) {
    return fmt::format("sudo chown {} {}  # if the node runs as that user, who must also be let into the folder",
                       geteuid(), forbidden);
  }
  for (const fs::path& file : {files.certificate, files.authority}) {
    if (days_left(file).value_or(0) < 0) return reissue(files, file) + "  # unless this host's clock is wrong";
  }
  if (problem.find("clock") != std::string::npos) return "sudo timedatectl set-ntp true";
  return fmt::format("cp CLUSTER_FOLDER/{0}/*.crt CLUSTER_FOLDER/{0}/*.key {1}  # as sherd init wrote them", name,
                     shell_word(files.certificate.parent_path().string()));
}

}  // namespace

bool check_certificates(const NodeConfig& node, const Needs& needs, Findings& findings) {
  const Check check(findings, "certificates");
  const TlsFiles& files = node.credentials;
  const std::string& name = node.cluster.member(node.self).name;
  try {
    const SystemClock clock;
    EventLoop loop(clock);
    open_tls_network(files, std::nullopt, loop);
  } catch (const Error& error) {
    check.fail(error.what(), fix_for(error.what(), files, name));
    return false;
  }
  const Identity holder = read_holder(files.certificate);
  check.ok(fmt::format("{} ({}) has its key, and a valid certificate from this cluster", holder.name,
                       name_of(holder.authority)));

  for (const fs::path& file : {files.certificate, files.authority, files.recovery_root.value_or("")}) {
    const std::optional<int> days = days_left(file);
    if (!days || *days >= days_of_notice) continue;
    check.warn(
        fmt::format("{} {}", file.string(), *days < 0 ? "has expired" : "expires within " + count_of(*days + 1, "day")),
        reissue(files, file));
  }
  std::error_code ignored;
  if ((fs::status(files.key, ignored).permissions() & (fs::perms::others_read | fs::perms::others_write)) !=
      fs::perms::none) {
    check.warn(files.key.string() + " is open to every user", "chmod o-rwx " + shell_word(files.key.string()));
  }
  if (!files.recovery_root && !needs.byzantine) {
    check.warn("there is no credentials.recovery_root, so this node could not take part in a recovery",
               needs.start_with("credentials.recovery_root=recovery-root.crt"));
  }
  return true;
}

}  // namespace sherd::cli::doctor
