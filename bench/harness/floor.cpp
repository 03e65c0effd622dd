#include "harness/floor.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "wire/commands.hpp"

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

[[noreturn]] void serve_fixed(int listener, const FixedAnswers& answers) {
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
      } else if (const auto size = recv(socket, input.data(), input.size(), 0); size > 4) {
        answer = answers.to({input.data(), static_cast<std::size_t>(size)});
      }
      if (answer.empty() || send(socket, answer.data(), answer.size(), MSG_NOSIGNAL) < 0) close(socket);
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
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  serve_fixed(listener.get(), answers);
}

Floor::~Floor() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace rowstash::bench
