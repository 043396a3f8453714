#include <fcntl.h>
#include <openssl/pem.h>

#include "link/tls/certificates.hpp"
#include "link/tls/openssl.hpp"
#include "link/tls/tcp.hpp"
#include "link/tls/tls_network.hpp"
#include "link/tls/tls_stream.hpp"
#include "tests/unit/tls/loopback.hpp"

namespace sherd::testing {
namespace {

using Catch::Contains;

struct Site : Loopback {
  ScratchFolder folder;
  Credential authority = make_authority("ours");
  /// The same name, so that only the signature tells them apart.
  Credential stranger = make_authority("ours");
  Credential kit = make_authority("kit");
  std::unique_ptr<ControlStream> client;
  std::unique_ptr<ControlStream> server;

  TlsFiles files_for(const std::string& name, Authority role, const Credential& issuer) const {
    const Credential issued = issue_certificate(issuer, {role, name});
    return {folder.write(name + "-ca.crt", issuer.certificate), folder.write(name + ".crt", issued.certificate),
            folder.write(name + ".key", issued.key)};
  }

  TlsFiles trusting_both(TlsFiles files) const {
    files.authority = folder.write("ca.crt", authority.certificate);
    files.recovery_root = folder.write("recovery-root.crt", kit.certificate);
    return files;
  }

  std::unique_ptr<ControlNetwork> listening() {
    return open_tls_network(trusting_both(files_for("t1", Authority::trusted_node, authority)), port.address(), loop);
  }

  void shake_hands(ControlNetwork& from, ControlNetwork& to) {
    client = from.connect(port.address());
    server = accept_from(to);
    settle();
  }

  void settle() {
    const auto settled = [](ControlStream& end) { return read_some(end).empty() && (end.peer() || end.ended()); };
    turn_until([&] {
      const bool client_settled = settled(*client);
      return settled(*server) && client_settled;
    });
  }

  /// Changes a certificate and has our authority sign it again.
  template <typename Change>
  void reissue(const std::filesystem::path& file, Change change) const {
    const openssl::Certificate certificate = openssl::load_certificate(file);
    change(certificate.get());
    const openssl::Bio key(BIO_new_mem_buf(authority.key.data(), static_cast<int>(authority.key.size())));
    const openssl::Certificate root = openssl::load_certificate(folder.write("signer.crt", authority.certificate));
    REQUIRE(X509_sign(certificate.get(), openssl::read_key_of(*key, *root).get(), nullptr) > 0);
    REQUIRE(PEM_write_bio_X509(openssl::Bio(BIO_new_file(file.c_str(), "w")).get(), certificate.get()) == 1);
  }
};

/// OpenSSL as any other program would use it. It takes any server, so that only the server's checks are at work.
struct StockClient {
  openssl::Context context{SSL_CTX_new(TLS_client_method())};
  Descriptor socket;
  openssl::Session session;
  std::string heard;

  void show(const TlsFiles& files) const {
    REQUIRE(SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) == 1);
    REQUIRE(SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1);
  }

  /// Until each has heard the other, or the server has given up.
  void call(Site& site, ControlNetwork& network) {
    socket = site.dial();
    fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    session.reset(SSL_new(context.get()));
    SSL_set_fd(session.get(), socket.get());
    SSL_set_connect_state(session.get());
    site.server = site.accept_from(network);
    bool spoken = false;
    site.turn_until([&] {
      spoken = spoken || SSL_write(session.get(), "hi", 2) == 2;
      heard += read_some(*site.server);
      site.server->write(bytes_of("."));
      char reply = 0;
      return site.server->ended() || (!heard.empty() && SSL_read(session.get(), &reply, 1) == 1);
    });
  }
};

std::array<uint8_t, 32> exported(ControlStream& stream, std::string_view label, std::string_view context) {
  std::array<uint8_t, 32> keys{};
  stream.export_keys(label, bytes_of(context), keys);
  return keys;
}

TEST_CASE_METHOD(Site, "each end learns the other's name and role") {
  const Authority role = GENERATE(Authority::untrusted_node, Authority::trusted_node, Authority::administrator);
  const auto caller = open_tls_network(files_for("caller", role, authority), std::nullopt, loop);
  CHECK(caller->accept() == nullptr);
  shake_hands(*caller, *listening());
  REQUIRE(client->peer() != nullptr);
  REQUIRE(server->peer() != nullptr);
  CHECK(client->peer()->name == "t1");
  CHECK(client->peer()->authority == Authority::trusted_node);
  CHECK(server->peer()->name == "caller");
  CHECK(server->peer()->authority == role);
}

TEST_CASE_METHOD(Site, "the recovery kit makes recovered nodes and administrators") {
  const Authority role = GENERATE(Authority::recovered_node, Authority::administrator);
  const auto caller = open_tls_network(trusting_both(files_for("r-1", role, kit)), std::nullopt, loop);
  SECTION("for those who know its root") {
    shake_hands(*caller, *listening());
    REQUIRE(server->peer() != nullptr);
    CHECK(server->peer()->name == "r-1");
    CHECK(server->peer()->authority == role);
    REQUIRE(client->peer() != nullptr);
    CHECK(client->peer()->authority == Authority::trusted_node);
  }
  SECTION("and for nobody else") {
    shake_hands(*caller,
                *open_tls_network(files_for("u1", Authority::untrusted_node, authority), port.address(), loop));
    CHECK(server->peer() == nullptr);
    CHECK_THAT(server->failure(), Contains("not from this cluster's authority"));
  }
}

TEST_CASE_METHOD(Site, "the kit makes no member, and the authority no recovered node") {
  const Authority role = GENERATE(Authority::trusted_node, Authority::untrusted_node, Authority::recovered_node);
  const TlsFiles files = trusting_both(files_for("t2", role, role == Authority::recovered_node ? authority : kit));
  CHECK_THAT(error_from([&] { open_tls_network(files, std::nullopt, loop); }),
             Contains("t2.crt is signed by the wrong root"));
  StockClient stock;
  stock.show(files);
  stock.call(*this, *listening());
  CHECK(stock.heard.empty());
  CHECK(server->peer() == nullptr);
  CHECK_THAT(server->failure(), Contains("signed by the wrong root"));
}

TEST_CASE_METHOD(Site, "sending keys are replaced as records go by") {
  const TlsFiles files = files_for("t1", Authority::trusted_node, authority);
  const openssl::Context context(SSL_CTX_new(TLS_method()));
  REQUIRE(SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) == 1);
  REQUIRE(SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1);
  REQUIRE(SSL_CTX_load_verify_file(context.get(), files.authority.c_str()) == 1);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  size_t updates_heard = 0;
  SSL_CTX_set_msg_callback_arg(context.get(), &updates_heard);
  SSL_CTX_set_msg_callback(context.get(), [](int sent, int, int type, const void* message, size_t, SSL*, void* count) {
    if (sent == 0 && type == SSL3_RT_HANDSHAKE && *static_cast<const uint8_t*>(message) == SSL3_MT_KEY_UPDATE) {
      ++*static_cast<size_t*>(count);
    }
  });
  const TlsStream::Rules rules{.records_per_key = GENERATE(1U, 10U)};
  const auto listener = listen_tcp(port.address(), loop);
  client = std::make_unique<TlsStream>(*context, rules, TlsStream::Side::client, connect_tcp(port.address(), loop));
  server = std::make_unique<TlsStream>(*context, rules, TlsStream::Side::server, accept_from(*listener));
  settle();
  const auto keys = exported(*client, "label", "");

  SECTION("and nothing is lost or changed") {
    check_bulk_transfer(*client, *server);
    check_bulk_transfer(*server, *client);
    CHECK(updates_heard >= 2 * (12 * MiB / SSL3_RT_MAX_PLAIN_LENGTH / rules.records_per_key));
    CHECK(exported(*server, "label", "") == keys);
  }
  SECTION("and an end that is backed up still reads") {
    while (client->write(bytes_of("a short record")) != 0) continue;
    REQUIRE(server->write(bytes_of("hello")) == 5);
    turn_until([&] { return read_some(*client) == "hello"; });
    CHECK(client->failure().empty());
  }
}

TEST_CASE_METHOD(Site, "an established stream") {
  const auto callee = listening();
  const auto caller = open_tls_network(files_for("u1", Authority::untrusted_node, authority), std::nullopt, loop);
  shake_hands(*caller, *callee);

  SECTION("takes partial writes from memory that moves") {
    check_bulk_transfer(*client, *server);
    check_bulk_transfer(*server, *client);
  }
  SECTION("exports keys that depend on the label, the context and the connection") {
    const auto keys = exported(*client, "label", "context");
    CHECK(keys == exported(*server, "label", "context"));
    CHECK(keys != exported(*server, "other", "context"));
    CHECK(keys != exported(*server, "label", "other"));
    shake_hands(*caller, *callee);
    CHECK(keys != exported(*client, "label", "context"));
  }
  SECTION("delivers what came before a close") {
    REQUIRE(client->write(bytes_of("last words")) == 10);
    client.reset();
    std::string heard;
    turn_until([&] {
      heard += read_some(*server);
      return server->ended();
    });
    CHECK(heard == "last words");
    CHECK(server->failure().empty());
    turn_until([&] { return server->write(bytes_of("anyone?")) == 0 && !server->failure().empty(); });
    CHECK(exported(*server, "label", "") != exported(*server, "other", ""));
  }
}

TEST_CASE_METHOD(Site, "a client refuses a server of another cluster, and both can say why") {
  const auto caller = open_tls_network(files_for("t2", Authority::trusted_node, stranger), std::nullopt, loop);
  shake_hands(*caller, *listening());
  CHECK(client->peer() == nullptr);
  CHECK(server->peer() == nullptr);
  CHECK_THAT(client->failure(), Contains("not from this cluster's authority"));
  CHECK_THAT(server->failure(), Contains("another cluster"));
}

TEST_CASE_METHOD(Site, "a stock client derives the same keys, and is given nothing to resume with") {
  StockClient stock;
  stock.show(files_for("admin", Authority::administrator, authority));
  stock.call(*this, *listening());
  REQUIRE(stock.heard == "hi");
  CHECK(SSL_version(stock.session.get()) == TLS1_3_VERSION);
  CHECK(SSL_SESSION_is_resumable(SSL_get0_session(stock.session.get())) == 0);
  std::array<uint8_t, 32> keys{};
  SSL_export_keying_material(stock.session.get(), keys.data(), keys.size(), "label", 5, bytes_of("abc").data(), 3, 1);
  CHECK(keys == exported(*server, "label", "abc"));
}

TEST_CASE_METHOD(Site, "a server hears nothing from a client") {
  StockClient stock;
  const TlsFiles good = files_for("t2", Authority::trusted_node, authority);
  std::string reason;
  SECTION("without a certificate") { reason = "did not return a certificate"; }
  SECTION("of another cluster") {
    stock.show(files_for("t3", Authority::trusted_node, stranger));
    reason = "not from this cluster's authority";
  }
  SECTION("whose certificate was signed by a mere node") {
    const Credential node = issue_certificate(authority, {Authority::untrusted_node, "u1"});
    const Credential promoted = issue_certificate(node, {Authority::trusted_node, "t3"});
    stock.show({{}, folder.write("chain", promoted.certificate + node.certificate), folder.write("key", promoted.key)});
    reason = "not from this cluster's authority";
  }
  SECTION("whose certificate has no role") {
    reissue(good.certificate,
            [](X509* changed) { X509_NAME_ENTRY_free(X509_NAME_delete_entry(X509_get_subject_name(changed), 0)); });
    stock.show(good);
    reason = "names no holder and role";
  }
  SECTION("whose certificate has expired") {
    reissue(good.certificate, [](X509* changed) { X509_gmtime_adj(X509_getm_notAfter(changed), -60); });
    stock.show(good);
    reason = "has expired";
  }
  SECTION("that stops at TLS 1.2") {
    stock.show(good);
    SSL_CTX_set_max_proto_version(stock.context.get(), TLS1_2_VERSION);
    reason = "unsupported protocol";
  }
  stock.call(*this, *listening());
  CHECK(stock.heard.empty());
  CHECK(server->peer() == nullptr);
  CHECK_THAT(server->failure(), Contains(reason));
}

TEST_CASE_METHOD(Site, "a caller that is not speaking TLS is told apart from one that hangs up") {
  const auto callee = listening();
  Descriptor caller = dial();
  server = accept_from(*callee);
  std::string reason;
  SECTION("redis-cli at the wrong port") {
    REQUIRE(send(caller.get(), "*1\r\n$4\r\nPING\r\n", 14, 0) == 14);
    reason = "does not speak TLS";
  }
  SECTION("a health check") {
    caller = Descriptor();
    reason = "closed the connection during the TLS handshake";
  }
  turn_until([&] { return read_some(*server).empty() && server->ended(); });
  CHECK_THAT(server->failure(), Contains(reason));
}

TEST_CASE_METHOD(Site, "a node that is not there shows as a failure") {
  const auto caller = open_tls_network(files_for("u1", Authority::untrusted_node, authority), std::nullopt, loop);
  client = caller->connect(port.address());
  turn_until([&] { return client->write(bytes_of("hello")) == 0 && client->ended(); });
  CHECK(client->failure() == describe_errno(ECONNREFUSED));
}

TEST_CASE_METHOD(Site, "credential files that will not do are named at the start") {
  const TlsFiles good = files_for("t1", Authority::trusted_node, authority);
  const TlsFiles foreign = files_for("x1", Authority::trusted_node, stranger);
  const auto refusal = [&](const TlsFiles& files) {
    return error_from([&] { open_tls_network(files, std::nullopt, loop); });
  };
  CHECK_THAT(refusal({folder.path() / "gone", good.certificate, good.key}), Contains("gone: No such file"));
  CHECK_THAT(refusal({good.authority, folder.write("cut", read_file(good.certificate).substr(0, 200)), good.key}),
             Contains("cut does not hold a certificate"));
  CHECK_THAT(refusal({good.authority, good.key, good.certificate}), Contains("t1.key does not hold a certificate"));
  CHECK_THAT(refusal({good.authority, good.certificate, folder.write("empty", "")}),
             Contains("empty does not hold a private key"));
  CHECK_THAT(refusal({good.authority, good.certificate, foreign.key}), Contains("x1.key is not the key of t1"));
  CHECK_THAT(refusal({foreign.authority, good.certificate, good.key}),
             Contains("t1.crt is not valid") && Contains("x1-ca.crt"));
  CHECK_THAT(refusal({good.certificate, good.certificate, good.key}),
             Contains("t1.crt is not the certificate of an authority"));
  CHECK_THAT(refusal({good.authority, good.authority, good.key}), Contains("t1-ca.crt names no holder"));
  CHECK_THAT(refusal({good.authority, good.certificate, good.key, good.authority}),
             Contains("both the authority and the recovery root"));
  reissue(good.certificate, [](X509* changed) { X509_gmtime_adj(X509_getm_notBefore(changed), 3600); });
  CHECK_THAT(refusal(good), Contains("not yet valid") && Contains("clock"));
}

}  // namespace
}  // namespace sherd::testing
