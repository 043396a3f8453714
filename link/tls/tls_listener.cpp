#include "link/tls/tls_listener.hpp"

#include "link/tls/tls_stream.hpp"

namespace sherd {
namespace {

class Acceptor final : public TlsListener {
 public:
  Acceptor(std::unique_ptr<Listener> transport, std::filesystem::path certificate, std::filesystem::path key)
      : transport_(std::move(transport)),
        certificate_(std::move(certificate)),
        key_(std::move(key)),
        context_(load()) {}

  void reload() override { context_ = load(); }

  std::unique_ptr<Stream> accept() override {
    std::unique_ptr<Stream> transport = transport_->accept();
    if (!transport) return nullptr;
    return std::make_unique<TlsStream>(*context_, TlsStream::Rules{.anonymous = true}, TlsStream::Side::server,
                                       std::move(transport));
  }

 private:
  openssl::Context load() const {
    openssl::Context context = openssl::new_context();
    // An idle client then holds no buffers.
    SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
    openssl::use_credential(*context, certificate_, key_);
    return context;
  }

  std::unique_ptr<Listener> transport_;
  std::filesystem::path certificate_;
  std::filesystem::path key_;
  openssl::Context context_;
};

}  // namespace

std::unique_ptr<TlsListener> listen_tls(std::unique_ptr<Listener> transport, std::filesystem::path certificate,
                                        std::filesystem::path key) {
  return std::make_unique<Acceptor>(std::move(transport), std::move(certificate), std::move(key));
}

}  // namespace sherd
