#include "harness/floor.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "support/certificates.hpp"
#include "wire/commands.hpp"
#include "wire/handshake.hpp"

namespace rowstash::bench {
namespace {

struct FixedAnswers {
  std::string greeting, login, prepare, statement;

  /// The client has one short command in flight, so each read is exactly one.
  std::string_view to(std::string_view frame) const {
    if (frame[3] != 0) return login;
    const auto command = wire::command_of(frame.substr(wire::header_size));
    if (command == wire::Command::quit) return {};
    return command == wire::Command::prepare ? prepare : statement;
  }
};

FixedAnswers record_answers(const Endpoint& server, Workload& workload) {
  FixedAnswers answers;
  LoadConnection connection(server);
  if (const std::string& sql = workload.shape().prepared; !sql.empty())
    answers.prepare = connection.command(prepare_command(sql)).bytes;
  Sending request;
  workload.next(request);
  answers.statement = connection.command(request.command).bytes;
  wire::put_frame(answers.greeting, 0, connection.greeting());
  wire::put_frame(answers.login, 2, wire::encode_ok({.status = wire::status::autocommit}));
  return answers;
}

/// The connections, plain or TLS, by their sockets.
class FloorClients {
 public:
  explicit FloorClients(bool tls) {
    if (!tls) return;
    context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_use_certificate_chain_file(context_.get(), test::server_certificates().certificate.c_str());
    SSL_CTX_use_PrivateKey_file(context_.get(), test::server_certificates().key.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_set_read_ahead(context_.get(), 1);
  }

  ssize_t read(int socket, std::span<char> input) {
    if (!context_) return recv(socket, input.data(), input.size(), 0);
    std::shared_ptr<SSL>& tls = secured_.at(socket);
    if (!tls) {
      recv(socket, input.data(), wire::header_size + wire::hello_prefix_size, 0);
      tls.reset(SSL_new(context_.get()), SSL_free);
      SSL_set_fd(tls.get(), socket);
      SSL_accept(tls.get());
    }
    return SSL_read(tls.get(), input.data(), static_cast<int>(input.size()));
  }

  /// Closes the connection if there is no answer, or it cannot be sent.
  void answer(int socket, std::string_view bytes) {
    SSL* const tls = context_ ? secured_.at(socket).get() : nullptr;
    if (!bytes.empty() && (tls != nullptr ? SSL_write(tls, bytes.data(), static_cast<int>(bytes.size()))
                                          : send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL)) > 0)
      return;
    if (tls != nullptr) secured_.at(socket).reset();
    close(socket);
  }

 private:
  std::shared_ptr<SSL_CTX> context_;
  std::vector<std::shared_ptr<SSL>> secured_{4096};
};

[[noreturn]] void serve_fixed(int listener, const FixedAnswers& answers, FloorClients& clients) {
  const int poller = epoll_create1(0);
  const auto watch = [poller](int socket) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
  };
  watch(listener);
  std::array<epoll_event, 128> events{};
  std::array<char, 4096> input{};
  for (;;) {
    const int ready = epoll_wait(poller, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      int socket = events[i].data.fd;
      std::string_view answer;
      if (socket == listener) {
        socket = accept(listener, nullptr, nullptr);
        watch(socket);
        answer = answers.greeting;
      } else if (const auto size = clients.read(socket, input); size > 4) {
        answer = answers.to({input.data(), static_cast<std::size_t>(size)});
      }
      clients.answer(socket, answer);
    }
  }
}

}  // namespace

Floor::Floor(const Endpoint& server, Workload& workload) {
  const FixedAnswers answers = record_answers(server, workload);
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0), "socket");
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0)
    throw std::system_error(errno, std::generic_category(), "listening for the floor");
  port_ = ntohs(address.sin_port);
  FloorClients clients(workload.shape().tls);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  serve_fixed(listener.get(), answers, clients);
}

Floor::~Floor() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace rowstash::bench
