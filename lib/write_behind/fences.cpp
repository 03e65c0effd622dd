#include "write_behind/fences.hpp"

#include <algorithm>

#include "write_behind/forms.hpp"
#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {

ScriptArguments Fences::describe(const std::string& token, const std::vector<Claim>& claims) {
  ScriptArguments words;
  words.add(token).add(lease).count(claims.size());
  for (const Claim& claim : claims) words.add(claim.table).add(claim.scope);
  return words;
}

io::Task<Fences::Passage> Fences::pass(std::uint64_t connection, std::vector<Claim> claims, WaitLimit limit) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : fences_) {
      if (entry.second.connection != connection) continue;
      for (const Claim& held : entry.second.claims)
        std::erase_if(claims,
                      [&](const Claim& claim) { return held.scope == any_row && held.table == claim.table; });
    }
  }
  if (claims.empty()) co_return Passage{};

  const std::string token = queue_.new_token();
  const ScriptArguments words = describe(token, claims);
  const io::Time asked = io::Clock::now();
  ScriptReply step = co_await queue_.run(scripts::hold_back, words);
  while (step.outcome == ScriptOutcome::unready && !limit.is_reached()) {
    co_await io::sleep(std::chrono::milliseconds(20));
    step = co_await queue_.run(scripts::hold_back, words);
  }
  if (step.outcome != ScriptOutcome::done) co_return Passage{step.error()};

  std::erase_if(claims, [](const Claim& claim) { return claim.scope.empty(); });
  if (!claims.empty()) {
    const std::lock_guard lock(mutex_);
    fences_.emplace(token, Fence{connection, std::move(claims), asked});
  }
  Passage passage{.position = step.number(0)};
  passage.error = co_await queue_.await(passage.position, limit);
  if (passage.error) co_await release(token);
  co_return passage;
}

io::Task<std::optional<wire::Error>> Fences::drain(std::uint64_t holder, std::string_view scope) {
  std::vector<Claim> claims;
  for (const sql::TableName& table : queue_.settings().tables)
    claims.push_back({table_id(table), std::string(scope)});
  Passage passage = co_await pass(holder, std::move(claims), {queue_.deadline()});
  co_return std::move(passage.error);
}

io::Task<> Fences::lift(std::uint64_t connection) {
  std::vector<std::string> tokens;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : fences_)
      if (entry.second.connection == connection) tokens.push_back(entry.first);
  }
  for (const std::string& token : tokens) co_await release(token);
}

io::Task<> Fences::release(std::string token) {
  ScriptArguments words;
  {
    const std::lock_guard lock(mutex_);
    const auto fence = fences_.extract(token);
    if (!fence) co_return;
    words.add(token).count(fence.mapped().claims.size());
    for (const Claim& claim : fence.mapped().claims) words.add(claim.table);
  }
  co_await queue_.run(scripts::release, words);
}

bool Fences::holds(const std::string& token) {
  const std::lock_guard lock(mutex_);
  return fences_.contains(token);
}

io::Task<> Fences::renew() {
  std::vector<std::pair<std::string, ScriptArguments>> due;
  {
    const std::lock_guard lock(mutex_);
    for (auto& entry : fences_) {
      if (io::Clock::now() - entry.second.renewed < lease / 5) continue;
      entry.second.renewed = io::Clock::now();
      due.emplace_back(entry.first, describe(entry.first, entry.second.claims));
    }
  }
  for (const auto& fence : due) {
    const ScriptReply step = co_await queue_.run(scripts::renew, fence.second);
    // It lapsed while Redis was out of reach, and rows behind it may have been loaded since.
    if (step.outcome == ScriptOutcome::again && holds(fence.first))
      co_await queue_.run(scripts::hold_back, fence.second);
  }
}

}  // namespace rowstash::write_behind
