#include "write_behind/queue.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

/// In the order of ScriptOutcome.
constexpr std::array<std::string_view, 11> outcome_names = {
    "done", "wait", "load", "seed", "again", "fenced", "direct", "full", "unready", "late", "foreign"};

constexpr std::chrono::milliseconds max_pause{100}, least_timeout{1000}, script_window{2000},
    moving_pause{10};

std::int64_t in_microseconds(io::Time time) {
  return time.time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace

ScriptReply ScriptReply::of(std::vector<redis::Reply> answer, std::size_t first) {
  const auto* name = std::find(outcome_names.begin(), outcome_names.end(), answer.at(0).text);
  answer.erase(answer.begin(), answer.begin() + static_cast<std::ptrdiff_t>(first));
  return {static_cast<ScriptOutcome>(name - outcome_names.begin()), std::move(answer)};
}

wire::Error ScriptReply::error() const {
  if (outcome == ScriptOutcome::full)
    return {.message = "Rowstash: the write-behind queue is full, so the statement was not run"};
  if (outcome == ScriptOutcome::unready)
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
      key_prefix_(fmt::format("rowstash:queue:{{{}}}:", name)),
      state_key_(key_prefix_ + "state"),
      token_prefix_(random_name().substr(0, 16)),
      redis_(config.redis.value_or(policy::RedisUrl{}), config.tls,
             std::max(settings_.max_wait, least_timeout)) {}

std::string Queue::new_token() {
  return fmt::format("{}-{}", token_prefix_, ++tokens_);
}

ScriptArguments Queue::about(const ListedTable& table) {
  ScriptArguments words;
  words.add(table.id).add(table.fingerprint).add(settings_.idle).add(new_token());
  return words;
}

io::Task<ScriptReply> Queue::run(const redis::Script& script, const ScriptArguments& words) {
  // Each attempt has a deadline on Redis's clock. The answer to one that is merely wrong sets our offset.
  const auto window = std::clamp(settings_.max_wait, least_timeout, script_window);
  const io::Time give_up = deadline();
  ScriptReply step{.outcome = ScriptOutcome::late};
  for (int attempt = 0; step.outcome == ScriptOutcome::late && (attempt < 2 || io::Clock::now() < give_up);
       ++attempt) {
    const io::Time too_late = io::Clock::now() + window;
    auto command = redis::RedisCommand::on_whole_slot(script, state_key_);
    command.add(in_microseconds(too_late) + clock_offset_.load());
    for (const std::string& word : words.all()) command.add(word);
    redis::Reply reply = co_await redis_.call(std::move(command));
    if (reply.is_moving()) co_await io::sleep(moving_pause);
    step = read(std::move(reply));
    step.too_late = too_late;
  }
  co_return step;
}

ScriptReply Queue::read(redis::Reply reply) {
  // A script that fails half way keeps what it has done.
  if (reply.kind == redis::Reply::Kind::unknown || reply.text.find("user_script") != std::string::npos)
    return {.outcome = ScriptOutcome::unknown, .cause = reply.text};
  if (reply.is_moving())
    return {.outcome = ScriptOutcome::late, .cause = "the queue is being moved to another node"};
  if (reply.elements.size() < 3) return {.outcome = ScriptOutcome::failed, .cause = reply.text};
  clock_offset_ = reply.elements[1].integer - in_microseconds(io::Clock::now());
  const QueuePosition applied = reply.elements[2].integer;
  ScriptReply step = ScriptReply::of(std::move(reply.elements), 3);
  if (step.outcome != ScriptOutcome::foreign) applied_.raise(applied);
  if (step.outcome == ScriptOutcome::late) step.cause = "it is too slow";
  if (step.outcome == ScriptOutcome::foreign)
    step.cause =
        fmt::format("its queue is in version {} of the format, and this Rowstash knows only version {}",
                    step.text(0), format_version);
  return step;
}

io::Task<std::optional<wire::Error>> Queue::await(QueuePosition position, WaitLimit limit) {
  awaited_.raise(position);
  ScriptArguments words;
  words.count(position);
  // Only this proxy's own worker and statements raise the gate.
  for (std::chrono::milliseconds pause{4}; applied() < position; pause = std::min(pause * 3 / 2, max_pause)) {
    if (limit.is_reached())
      co_return wire::Error{
          .code = 1205,  // ER_LOCK_WAIT_TIMEOUT, which applications know to retry.
          .message =
              "Rowstash: earlier changes in the write-behind queue have not reached the server within "
              "max_wait, so the statement was not run"};
    const bool reached = co_await applied_.reach(position, io::Clock::now() + pause);
    if (reached) break;
    const ScriptReply step = co_await run(scripts::progress, words);
    if (step.outcome != ScriptOutcome::done && step.outcome != ScriptOutcome::unready) co_return step.error();
  }
  co_return std::nullopt;
}

io::Task<redis::Reply> Queue::range(QueuePosition after, QueuePosition last, std::size_t most) {
  redis::RedisCommand command("XRANGE", key_prefix_ + "changes");
  command.add(after + 1).add(last).add("COUNT").add(static_cast<std::int64_t>(most));
  return redis_.call(std::move(command));
}

io::Task<std::optional<std::string>> Queue::fsync_setting() {
  redis::RedisCommand command("CONFIG");
  command.add("GET").add("appendfsync").route(state_key_);
  const redis::Reply reply = co_await redis_.call(std::move(command));
  if (reply.elements.size() != 2) co_return std::nullopt;
  co_return reply.elements[1].text;
}

}  // namespace rowstash::write_behind
