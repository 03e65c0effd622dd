// The world's catalog, log and Redis, in place of the parts of proxy::Services that would reach real ones.
#include "cache/definition_tags.hpp"
#include "paging/rows.hpp"
#include "row_loader/row_loader.hpp"
#include "support/fake_probe.hpp"
#include "world.hpp"

namespace rowstash {
namespace {

using test::World;

/// The world tells the held rows of its commits itself.
class WorldsLog : public changes::ChangeLog, private changes::RowFeed {
 public:
  Kind kind() const override { return world_.logs_every_write ? Kind::binary_log : Kind::in_process; }
  std::string describe() const override { return "following the model's log"; }
  changes::RowFeed* rows() override { return world_.logs_every_write ? this : nullptr; }

  io::Task<Ticket> expect(const sql::Writes& /*writes*/) override { co_return 1; }

  // Any OK may be early, and any wait for the log may run out.
  io::Task<> commit(Ticket /*ticket*/, const sql::Writes& writes, bool /*unlogged*/, Ok /*ok*/) override {
    if (writes.empty()) co_return;
    const cache::Time ended = world_.now;
    const std::size_t written = world_.visible;
    const bool is_early = world_.below(2) == 0;
    while (!is_early && world_.followed < written && world_.below(10) != 0) co_await world_.pause();
    if (world_.followed >= written) co_return;
    for (const sql::TableName& table : writes.tables)
      world_.services.ledger.note_unheard(cache::definition_tag(table), ended);
    if (!is_early || writes.everything) world_.hold_until_followed(written);
  }

  io::Task<bool> sync() override {
    const cache::Ledger& ledger = world_.services.ledger;
    const cache::Time asked = world_.now;
    while (ledger.synced() <= asked && world_.below(20) != 0) co_await world_.pause();
    co_return ledger.synced() > asked;
  }

  io::Task<bool> catch_up(cache::Clock::duration /*patience*/) override {
    ++world_.seen["caught up"];
    return sync();
  }

  void want_newer_stamp() override {}
  io::Task<bool> purge(std::optional<sql::TableName> /*table*/) override { co_return false; }
  io::Task<> leave() override { co_return; }

 private:
  using Tables = std::vector<sql::TableName>;

  const std::string& server_identity() const override { return identity_; }
  void subscribe(changes::RowSubscriber& /*subscriber*/, Tables /*tables*/) override {}
  void subscribe_to_all(changes::RowSubscriber& /*subscriber*/) override {}
  void unsubscribe(changes::RowSubscriber& /*subscriber*/) override {}
  cache::Stamp read_so_far() const override { return world_.read_so_far(); }
  void hurry_stamp() override { ++world_.seen["waits for a stamp"]; }
  bool replay(changes::RowSubscriber& /*subscriber*/, Tables /*tables*/, cache::Stamp /*from*/,
              cache::Position /*to*/) override {
    return false;
  }

  const std::string identity_;
  World& world_ = World::current();
};

io::Task<> fill_slowly(cache::EntryPtr entry, [[maybe_unused]] std::shared_ptr<void> held) {
  co_await World::current().pause();
  World::current().write_redis(*entry);
}

}  // namespace

namespace changes {

std::unique_ptr<ChangeLog> open_change_log(const policy::Config& /*config*/, cache::Ledger& /*ledger*/,
                                           mysql::CatalogKeeper& /*catalog*/, redis::Client* /*redis*/) {
  return std::make_unique<WorldsLog>();
}

// Its thread is never started, as the world keeps the contact.
ContactWatch::ContactWatch(mysql::FollowedServer& server, engine::Contact& contact)
    : contact_(contact), thread_(server) {}

ContactWatch::~ContactWatch() = default;

}  // namespace changes

// The world loads rows itself.
std::unique_ptr<row_loader::RowLoader> row_loader::open(rows::HeldRows& /*held*/,
                                                        const cache::Ledger& /*ledger*/,
                                                        mysql::CatalogKeeper& /*catalog*/,
                                                        changes::ChangeLog& /*log*/,
                                                        engine::Replicas& /*replicas*/) {
  return nullptr;
}

// It also says what its replicas have applied.
std::unique_ptr<hosts::Survey> hosts::open_survey(const policy::MysqlUrl& /*url*/,
                                                  const cache::Ledger& /*ledger*/,
                                                  mysql::CatalogKeeper& /*catalog*/,
                                                  changes::ChangeLog& /*log*/,
                                                  engine::Replicas& /*replicas*/) {
  struct NoSurvey final : Survey {
    std::vector<HostReport> reports() const override { return {}; }
    void want_replicas(bool /*is_wanted*/) override {}
  };
  return std::make_unique<NoSurvey>();
}

namespace mysql {

FollowedServer::FollowedServer(policy::MysqlUrl url, policy::Tls tls)
    : url_(std::move(url)), tls_(std::move(tls)), address_(url_.address), facts_(test::fake_facts()) {}

CatalogKeeper::CatalogKeeper(const policy::MysqlUrl& url, const policy::Tls& tls) : server_(url, tls) {}

CatalogKeeper::~CatalogKeeper() = default;

CatalogKeeper::Snapshot CatalogKeeper::current() const {
  return {World::current().catalog, version()};
}

std::uint64_t CatalogKeeper::version() const {
  return World::current().catalog_version;
}

bool CatalogKeeper::rerouted_since(std::uint64_t version) const {
  return version != this->version();
}

bool CatalogKeeper::needs_certificate(std::string_view /*user*/) const {
  return false;
}

}  // namespace mysql

namespace store {

io::Task<std::shared_ptr<cache::Entry>> Store::read(std::string_view key, policy::Layout /*layout*/,
                                                    std::uint32_t /*row_count_hint*/) {
  World& world = World::current();
  co_await world.pause();
  std::shared_ptr<cache::Entry> entry = world.read_redis(std::string(key));
  co_await world.pause();
  co_return entry;
}

io::Task<Page> Store::read_page(std::string_view key, policy::Layout layout, std::uint64_t first,
                                std::uint64_t count, std::uint32_t row_count_hint) {
  Page page;
  page.entry = co_await read(key, layout, row_count_hint);
  if (!page.entry) co_return page;
  page.total_rows = page.entry->result.row_count;
  page.entry->result = paging::cut(page.entry->result, {first, count});
  co_return page;
}

void Store::fill(cache::EntryPtr entry, policy::Layout /*layout*/, std::shared_ptr<void> held) {
  io::Loop::current().spawn(fill_slowly(std::move(entry), std::move(held)));
}

}  // namespace store
}  // namespace rowstash
