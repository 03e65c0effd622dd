#include "paging/paging.hpp"

#include <fmt/format.h>

#include "cache/recent.hpp"
#include "paging/list_notes.hpp"
#include "paging/rows.hpp"
#include "policy/config.hpp"
#include "sql/footprint.hpp"
#include "store/store.hpp"

namespace rowstash::paging {
namespace {

using shortcut::Answer;
using shortcut::Channel;
using shortcut::OfferedStatement;
using shortcut::Read;

constexpr std::size_t remembered_lists = 4096;

/// One client's page, and the list that it is to be cut from.
struct PageRequest {
  const OfferedStatement& statement;
  Channel& channel;
  Form form;
  std::string notes_key;
  ListNotes notes;
  /// The list is read with one row more, which shows whether it is whole.
  std::uint64_t row_limit = 0;

  bool is_whole(std::uint64_t rows) const { return rows <= row_limit; }
  /// A page's warnings are not those of its list. MariaDB ignores the offset of a DISTINCT over constants.
  bool can_cut(const wire::ResultSet& list, std::uint64_t rows) const {
    return list.warnings == 0 && (is_whole(rows) || form.page.end() <= rows) &&
           (rows != 1 || form.page.offset == 0);
  }
};

/// MariaDB sorts these by a prefix under a small LIMIT, and by the whole value under a large one.
bool may_sort_tiny_text(const sql::TableUse& use) {
  for (std::size_t i = 0; i < use.decisive.size(); ++i)
    if (use.decisive[i] && use.table->columns[i].type.name == "tinytext") return true;
  return false;
}

std::optional<Form> form_of(const OfferedStatement& statement) {
  const sql::Analysis& analysis = statement.analysis;
  if (!analysis.tree || std::ranges::any_of(analysis.footprint->uses, may_sort_tiny_text))
    return std::nullopt;
  return match_form(*analysis.tree, {statement.request.scan, statement.request.parameters});
}

std::string list_text(const Form& form, std::string_view order, std::uint64_t row_limit) {
  return fmt::format("{}{}LIMIT {}", form.rows, order, row_limit + 1);
}

std::optional<Read> plan_list(const PageRequest& wanted, std::string_view order,
                              std::size_t order_parameters) {
  const auto used =
      std::span(wanted.statement.request.parameters).first(wanted.form.row_parameters + order_parameters);
  auto read =
      wanted.channel.plan(list_text(wanted.form, order, wanted.row_limit), {used.begin(), used.end()});
  // A client may send the same text, and get its ties in the server's order.
  if (read) read->key += "list";
  return read;
}

std::string notes_key_of(const OfferedStatement& statement, const Form& form) {
  std::string bytes = statement.context;
  wire::put_lenenc_string(bytes, form.rows);
  for (const auto& parameter : std::span(statement.request.parameters).first(form.row_parameters))
    wire::put_lenenc_string(bytes, parameter.bytes);
  std::string key;
  wire::put_fixed(key, cache::hash_key(bytes), sizeof(cache::KeyHash));
  return key;
}

UnsureTypes unsure_types(const OfferedStatement& statement, const Form& form) {
  const auto& named = statement.analysis.named;
  const bool reads_view = std::any_of(named.begin(), named.end(), [&](const sql::TableName& table) {
    return !statement.catalog || statement.catalog->table(table.schema, table.name) == nullptr;
  });
  return {.timestamps = !sql::TimeZone::named(statement.settings->time_zone).offset,
          .decimals = form.divides || reads_view};
}

/// `total` counts the rows of the page's list.
cache::Diagnostics diagnostics_of(const PageRequest& wanted, std::uint64_t total) {
  return {std::min(wanted.form.page.offset, total)};
}

class Paging final : public shortcut::Shortcut {
 public:
  Paging(std::uint64_t max_rows, const cache::Ledger& ledger, cache::MemoryTier& memory, store::Store* store)
      : max_rows_(max_rows), ledger_(ledger), memory_(memory), store_(store) {}

  bool concerns(const sql::Analysis& analysis, const policy::Policy& policy) const override {
    return policy.paging && policy.ttl.count() > 0 && analysis.kind == sql::Kind::select &&
           !analysis.refusal && !analysis.wrapped;
  }
  bool only_speeds_reads() const override { return true; }

  io::Task<Answer> answer(const OfferedStatement& statement, Channel& channel) override {
    if (statement.context.empty() || statement.request.scan.hints.skip) co_return shortcut::Pass{};
    auto form = form_of(statement);
    if (!form) co_return shortcut::Pass{};

    const cache::Time now = cache::Clock::now();
    PageRequest wanted{statement, channel, std::move(*form)};
    wanted.notes_key = notes_key_of(statement, wanted.form);
    wanted.notes = notes_.get(wanted.notes_key);
    wanted.row_limit = wanted.notes.row_limit(max_rows_, now);
    std::optional<Read> read;
    if (statement.access.no_hit == nullptr && wanted.row_limit != 0 && ledger_.current(now))
      read = plan_list(wanted, wanted.form.order, wanted.form.order_parameters);

    Answer answer;
    if (read) answer = co_await find_page(wanted, *read);
    ++(std::holds_alternative<shortcut::Pass>(answer) ? passed_ : pages_);
    co_return answer;
  }

  void explain(const OfferedStatement& statement, shortcut::Report& report) const override {
    const auto form = form_of(statement);
    if (!form) {
      report.rows.push_back(
          {"paging",
           "no: it must end in ORDER BY and LIMIT, without SQL_CALC_FOUND_ROWS, and only show any TINYTEXT"});
      return;
    }
    const ListNotes notes = notes_.get(notes_key_of(statement, *form));
    const std::uint64_t row_limit = notes.row_limit(max_rows_, cache::Clock::now());
    if (row_limit == 0) {
      report.rows.push_back({"paging", "no: the server refused its list, or that is over max_result"});
      return;
    }
    report.rows.push_back({"paging", form->page.end() <= row_limit
                                         ? fmt::format("cut from a list of up to {} rows", row_limit)
                                         : fmt::format("only if the list has at most {} rows", row_limit)});
    report.rows.push_back({"paging_list", list_text(*form, form->order, row_limit)});
    report.rows.push_back(
        {"paging_order", form->items.empty() ? "the server's"
                                             : "sorted from another order of the list, if these columns are "
                                               "selected and are integers, decimals, dates or times"});
  }

  std::vector<shortcut::Metric> metrics() const override {
    const auto of = [](const std::atomic<std::uint64_t>& count) { return static_cast<double>(count.load()); };
    return {
        {"paging_pages_total", "Pages cut from a list.", of(pages_)},
        {"paging_redis_pages_total", "Those for which only the page was read from Redis.", of(redis_pages_)},
        {"paging_lists_total", "Lists fetched whole.", of(lists_)},
        {"paging_sorts_total", "Lists sorted from another order of their rows.", of(sorts_)},
        {"paging_passed_total", "Pages that could not be cut from a list.", of(passed_)}};
  }

 private:
  io::Task<Answer> find_page(const PageRequest& wanted, Read& read) {
    const cache::EntryPtr stale = wanted.channel.in_memory(read);
    if (stale) {
      const bool fit = co_await wanted.channel.may_serve(read, stale);
      if (fit) co_return cut_page(wanted, stale->result, true);
    }
    const cache::EntryPtr page = co_await find_page_alone(wanted, read, stale);
    if (page) co_return shortcut::Rows{{page, &page->result}, page->diagnostics};

    cache::EntryPtr list = co_await sort_another_order(wanted, read);
    if (list) co_return cut_page(wanted, list->result, true);
    const cache::Time asked = cache::Clock::now();
    list = co_await fetch_list(wanted, read);
    // A probe may have cleared the list, and so have spared its read.
    if (list) co_return cut_page(wanted, list->result, list->arrived < asked);
    co_return shortcut::Pass{};
  }

  /// Judges the page as the result of the client's own statement. A change that makes the list stale is
  /// harmless to most of its pages: to those before the row, and to all but one if it only changes what the
  /// row displays.
  io::Task<cache::EntryPtr> find_page_alone(const PageRequest& wanted, const Read& list_read,
                                            cache::EntryPtr stale) {
    const session::Request& request = wanted.statement.request;
    auto read = wanted.channel.plan(std::string(request.text), request.parameters);
    if (!read) co_return nullptr;
    read->key += "page";
    const cache::EntryPtr kept = wanted.channel.in_memory(*read);
    if (kept) {
      const bool fit = co_await wanted.channel.may_serve(*read, kept);
      if (fit) co_return kept;
    }
    if (stale && wanted.can_cut(stale->result, stale->result.row_count) && stale->tags == list_read.tags) {
      cache::EntryPtr judged = co_await judge_page(
          wanted, *read, *stale, cut(stale->result, wanted.form.page), stale->result.row_count);
      if (judged) memory_.insert(cache::hash_key(read->key), judged);
      if (judged) co_return judged;
    }
    if (store_ == nullptr) co_return nullptr;

    // No list is longer than this, so the bounds lose no row.
    const std::uint64_t most = wanted.row_limit + 1;
    const shortcut::RowRange range = wanted.form.page;
    const store::Page stored = co_await store_->read_page(
        list_read.key, list_read.policy.layout, std::min(range.offset, most), std::min(range.count, most));
    if (!stored.entry || stored.entry->key != list_read.key ||
        !wanted.can_cut(stored.entry->result, stored.total_rows))
      co_return nullptr;
    cache::adopt(*stored.entry, list_read.tags, cache::Clock::now());
    cache::EntryPtr judged =
        co_await judge_page(wanted, *read, *stored.entry, std::move(stored.entry->result), stored.total_rows);
    if (judged) ++redis_pages_;
    co_return judged;
  }

  /// `page` is from `list`, which has `rows` rows. Null unless it may be served.
  io::Task<cache::EntryPtr> judge_page(const PageRequest& wanted, const Read& read, const cache::Entry& list,
                                       wire::ResultSet page, std::uint64_t rows) {
    const auto judged = cache::derive(list, read.key, read.tags, std::move(page));
    judged->diagnostics = diagnostics_of(wanted, rows);
    const bool fit = co_await wanted.channel.may_serve(read, judged);
    if (!fit) co_return nullptr;
    note_list(wanted, judged->result, rows, true);
    co_return judged;
  }

  /// Caches the sorted list as if the server had given it when it gave the other.
  io::Task<cache::EntryPtr> sort_another_order(const PageRequest& wanted, const Read& read) {
    if (wanted.form.items.empty()) co_return nullptr;
    for (const std::string& order : wanted.notes.whole_orders()) {
      const auto other = order != wanted.form.order ? plan_list(wanted, order, 0) : std::nullopt;
      if (!other) continue;
      const cache::EntryPtr source = co_await wanted.channel.look_up(*other);
      if (!source || !wanted.is_whole(source->result.row_count) || source->result.warnings != 0) continue;
      auto result = sorted(source->result, wanted.form.items, unsure_types(wanted.statement, wanted.form));
      if (!result) break;
      cache::EntryPtr list = cache::derive(*source, read.key, read.tags, std::move(*result));
      if (memory_.enabled()) memory_.insert(cache::hash_key(read.key), list);
      if (store_ != nullptr) store_->fill(list, read.policy.layout);
      ++sorts_;
      co_return list;
    }
    co_return nullptr;
  }

  io::Task<cache::EntryPtr> fetch_list(const PageRequest& wanted, Read& read) {
    const session::CacheAccess& access = wanted.statement.access;
    const cache::Time now = cache::Clock::now();
    const bool snapshot_is_old = access.snapshot && !ledger_.fresh(access.snapshot->stamp, read.tags);
    if (wanted.form.page.offset >= wanted.row_limit || snapshot_is_old || !wanted.notes.worth_reading(now))
      co_return nullptr;
    read.arrange = [&wanted](wire::ResultSet& list) {
      if (auto same = sorted(list, wanted.form.items, unsure_types(wanted.statement, wanted.form)))
        list = std::move(*same);
    };
    cache::EntryPtr list = co_await wanted.channel.fetch(read);
    ++lists_;
    notes_.update(wanted.notes_key, [&](ListNotes& notes) {
      notes.on_read(cache::Clock::now());
      const bool failed = !list && (wanted.channel.fetched_too_much() || notes.keeps_wasting_reads());
      // Connections that failed side by side count once.
      if (failed && notes.row_limit(max_rows_, now) == wanted.row_limit) notes.on_failure(now);
    });
    co_return list;
  }

  /// Gives whether the page can be cut from a list of this many rows.
  bool note_list(const PageRequest& wanted, const wire::ResultSet& list, std::uint64_t rows,
                 bool was_cached) {
    notes_.update(wanted.notes_key, [&](ListNotes& notes) {
      if (was_cached) notes.on_hit();
      // An expression may change the rows themselves, as ORDER BY COUNT(*) does.
      if (wanted.is_whole(rows) && !wanted.form.items.empty()) notes.on_whole(wanted.form.order);
    });
    return wanted.can_cut(list, rows);
  }

  Answer cut_page(const PageRequest& wanted, const wire::ResultSet& list, bool was_cached) {
    if (!note_list(wanted, list, list.row_count, was_cached)) return shortcut::Pass{};
    return shortcut::Rows{std::make_shared<const wire::ResultSet>(cut(list, wanted.form.page)),
                          diagnostics_of(wanted, list.row_count)};
  }

  const std::uint64_t max_rows_;
  const cache::Ledger& ledger_;
  cache::MemoryTier& memory_;
  store::Store* const store_;
  cache::Recent<ListNotes> notes_{remembered_lists};
  std::atomic<std::uint64_t> pages_ = 0, redis_pages_ = 0, lists_ = 0, sorts_ = 0, passed_ = 0;
};

}  // namespace

std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const cache::Ledger& ledger,
                                         cache::MemoryTier& memory, store::Store* store) {
  return std::make_unique<Paging>(config.cache.max_page_rows, ledger, memory, store);
}

}  // namespace rowstash::paging
