#include "redis/client.hpp"

#include "redis/router.hpp"

namespace rowstash::redis {

Client::Client(const policy::RedisUrl& url, const policy::Tls& tls, policy::Duration timeout)
    : deployment_(std::make_shared<Deployment>()) {
  deployment_->url = url;
  deployment_->timeout = timeout;
  if (url.tls)
    deployment_->tls =
        io::TlsContext::for_connecting(io::TlsContext::Check::authority_and_host, tls.redis_ca);
}

// These are coroutines, because a task may be made on one thread and started on another.
io::Task<Reply> Client::call(RedisCommand command) {
  co_return co_await Router::of(deployment_).call(command, usual_lane, deployment_->timeout);
}

io::Task<Reply> Client::call(RedisCommand command, policy::Duration timeout) {
  co_return co_await Router::of(deployment_).call(command, patient_lane, timeout);
}

Health Client::health() const {
  return {.up = deployment_->reached && deployment_->troubled_loops == 0, .errors = deployment_->errors};
}

}  // namespace rowstash::redis
