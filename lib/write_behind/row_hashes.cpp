#include "write_behind/row_hashes.hpp"

#include <fmt/format.h>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

/// A write that went to the server at the first sight of a fence would raise one itself, and a busy row would
/// never get back to the queue.
constexpr std::chrono::seconds fence_patience{1};
constexpr int max_preparations = 8;

shortcut::Accepted accepted(const WritePlan& write, const ScriptReply& step, bool counts_matched) {
  if (write.change.inserts) {
    const auto id = static_cast<std::uint64_t>(step.number(0));
    return {{.affected_rows = 1, .insert_id = id},
            write.key.terms.empty() ? std::optional(id) : std::nullopt};
  }
  return {
      {.affected_rows = static_cast<std::uint64_t>(step.number(counts_matched ? 0 : 1)),
       .info = fmt::format("Rows matched: {}  Changed: {}  Warnings: 0", step.number(0), step.number(1))}};
}

wire::Error outcome_unknown(const ScriptReply& step) {
  return {
      .code = 1180,  // ER_ERROR_DURING_COMMIT
      .message = fmt::format(
          "Rowstash: Redis did not answer ({}), so the change may or may not have been queued", step.cause)};
}

ScriptArguments words_for(const ListedTable& table, const WritePlan& write, const std::string& proof) {
  ScriptArguments words;
  const std::vector<std::string> fields = write.change.fields();
  words.count(fields.size());
  for (const std::string& field : fields) words.add(field);
  words.add(write.key.id);
  if (write.change.inserts) {
    const Field& counted = table.fields[table.key.front()];
    words.add(proof)
        .add(table.counts_keys ? counted.name : "")
        .count(std::min(counted.max - 1, script_limit));
  } else {
    words.count(write.guards.size());
    for (const Guard& guard : write.guards) words.add(guard.column).add(guard.test).add(guard.operand);
  }
  words.count(write.assignments.size());
  for (const HashAssignment& step : write.assignments) {
    words.add(step.column).add(step.value);
    if (step.adds)
      words.count(step.min).count(step.max);
    else if (!write.change.inserts)
      words.add("").add("");
  }
  return words;
}

}  // namespace

io::Task<shortcut::Answer> RowHashes::write(ListedTablePtr table, const WritePlan& write, bool counts_matched,
                                            WaitLimit limit) {
  const bool inserts = write.change.inserts;
  const io::Time patience =
      io::Clock::now() + std::min<io::Clock::duration>(fence_patience, queue_.settings().max_wait / 2);
  std::chrono::milliseconds pause{1};
  std::string proof;  // That the server lacks the key to insert.
  for (int preparations = 0; preparations < max_preparations;) {
    ScriptArguments words = words_for(*table, write, proof);
    const ScriptReply step = co_await batcher_.send(table, std::move(words));
    switch (step.outcome) {
      case ScriptOutcome::done:
        co_return accepted(write, step, counts_matched);
      case ScriptOutcome::direct:
        co_return shortcut::Pass{};
      case ScriptOutcome::fenced:
      case ScriptOutcome::unready:
        if (io::Clock::now() >= patience || limit.kill_switch.fired()) co_return shortcut::Pass{};
        co_await io::sleep(pause);
        pause = std::min(pause * 2, std::chrono::milliseconds(32));
        continue;
      case ScriptOutcome::wait: {
        auto error = co_await queue_.await(step.number(0), limit);
        if (error) co_return std::move(*error);
        break;
      }
      case ScriptOutcome::load: {
        std::vector<RowLoader::RowToLoad> wanted(1, {write.key, step.text(0)});
        const auto found = co_await loader_.load(table, std::move(wanted));
        if (found != (inserts ? 0U : 1U)) co_return shortcut::Pass{};
        if (inserts) proof = step.text(1);
        break;
      }
      case ScriptOutcome::seed: {
        const bool seeded = co_await loader_.seed(table, step.text(0));
        if (!seeded) co_return shortcut::Pass{};
        break;
      }
      case ScriptOutcome::again:
        break;
      case ScriptOutcome::unknown:
        // It may still be on its way, and must not come after the client's next write.
        co_await io::sleep(step.too_late - io::Clock::now());
        co_return outcome_unknown(step);
      default:
        co_return step.error();
    }
    ++preparations;
  }
  co_return shortcut::Pass{};
}

io::Task<RowHashes::Peeked> RowHashes::peek(const ListedTable& table, const RowKey& key) {
  ScriptArguments words = queue_.about(table);
  words.add(key.id).count(table.has_aliases ? 1 : 0);
  ScriptReply step = co_await queue_.run(scripts::peek, words);
  // A Redis without the queue's keys holds no change.
  if (step.outcome == ScriptOutcome::unready) co_return Peeked{};
  if (step.outcome == ScriptOutcome::wait)
    co_return Peeked{.unapplied = step.number(0), .visible = step.number(1)};
  if (step.outcome != ScriptOutcome::done) co_return Peeked{step.error()};
  RowHash hash;
  std::vector<redis::Reply>& fields = step.values.at(1).elements;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2)
    if (fields[i].text.starts_with("c:")) hash[fields[i].text.substr(2)] = std::move(fields[i + 1].text);
  co_return Peeked{.hash = std::move(hash), .ticket = step.text(0)};
}

}  // namespace rowstash::write_behind
