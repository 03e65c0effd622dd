#include "write_behind/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

/// In the order of Verdict.
constexpr std::array<std::string_view, 11> verdict_names = {
    "done", "wait", "load", "seed", "again", "fenced", "direct", "full", "unready", "late", "foreign"};

constexpr std::chrono::milliseconds max_pause{100};

std::int64_t in_microseconds(io::Time time) {
  return time.time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace

wire::Error Step::error() const {
  if (verdict == Verdict::full)
    return {.message = "Rowstash: the write-behind queue is full, so the statement was not run"};
  if (verdict == Verdict::unready)
    return {.message = "Rowstash: no worker has set the write-behind queue up, so the statement was not run"};
  return {.message = fmt::format("Rowstash: write-behind cannot use Redis ({}), so the statement was not run",
                                 cause)};
}

std::string random_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

Queue::Queue(const policy::Config& config, const std::string& name)
    : settings_(config.write_behind.value_or(policy::WriteBehind{})),
      state_key_(fmt::format("rowstash:queue:{{{}}}:state", name)),
      token_prefix_(random_name().substr(0, 16)),
      redis_(config.redis.value_or(policy::RedisUrl{}), config.tls,
             std::max<policy::Duration>(settings_.max_wait, std::chrono::seconds(1))) {}

std::string Queue::new_token() {
  return fmt::format("{}-{}", token_prefix_, ++tokens_);
}

Words Queue::about(const Definition& table) {
  Words words;
  words.add(table.id).add(table.fingerprint).add(settings_.idle).add(new_token());
  return words;
}

io::Task<Step> Queue::run(const redis::Script& script, const Words& words) {
  // A script that is held up on its way must not run after the client has heard that it failed, and has gone
  // on to other writes. Its answer to a deadline that is merely wrong sets our clock.
  Step step;
  for (int attempt = 0; attempt < 3; ++attempt) {
    redis::Command command(script, state_key_);
    command.add(in_microseconds(io::Clock::now() + redis_.timeout()) + clock_offset_.load());
    for (const std::string& word : words.all()) command.add(word);
    redis::Reply reply = co_await redis_.call(std::move(command));
    step = read(std::move(reply));
    if (step.verdict != Verdict::late) break;
  }
  co_return step;
}

Step Queue::read(redis::Reply reply) {
  if (reply.kind == redis::Reply::Kind::unknown) return {.verdict = Verdict::unknown, .cause = reply.text};
  if (reply.elements.size() < 3) return {.verdict = Verdict::failed, .cause = reply.text};
  const auto* name = std::find(verdict_names.begin(), verdict_names.end(), reply.elements[0].text);
  Step step{.verdict = static_cast<Verdict>(name - verdict_names.begin())};
  clock_offset_ = reply.elements[1].integer - in_microseconds(io::Clock::now());
  if (step.verdict != Verdict::foreign) applied_.raise(reply.elements[2].integer);
  step.values = std::move(reply.elements);
  step.values.erase(step.values.begin(), step.values.begin() + 3);
  if (step.verdict == Verdict::late) step.cause = "it is too slow";
  if (step.verdict == Verdict::foreign)
    step.cause =
        fmt::format("its queue is in version {} of the format, and this Rowstash knows only version {}",
                    step.text(0), format_version);
  return step;
}

io::Task<std::optional<wire::Error>> Queue::await(Position position, io::Time deadline) {
  awaited_.raise(position);
  Words words;
  words.count(position);
  // Only this proxy's own worker and statements raise the gate.
  for (std::chrono::milliseconds pause{4}; applied() < position; pause = std::min(pause * 3 / 2, max_pause)) {
    if (io::Clock::now() >= deadline)
      co_return wire::Error{
          .code = 1205,  // ER_LOCK_WAIT_TIMEOUT, which applications know to retry.
          .message =
              "Rowstash: earlier changes in the write-behind queue have not reached the server within "
              "max_wait, so the statement was not run"};
    const bool reached = co_await applied_.reach(position, io::Clock::now() + pause);
    if (reached) break;
    const Step step = co_await run(scripts::progress, words);
    if (step.verdict != Verdict::done && step.verdict != Verdict::unready) co_return step.error();
  }
  co_return std::nullopt;
}

io::Task<std::optional<std::string>> Queue::fsync_setting() {
  redis::Command command("CONFIG");
  command.add("GET").add("appendfsync").route(state_key_);
  const redis::Reply reply = co_await redis_.call(std::move(command));
  if (reply.elements.size() != 2) co_return std::nullopt;
  co_return reply.elements[1].text;
}

}  // namespace rowstash::write_behind
