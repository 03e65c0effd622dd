#include "changes/table_change.hpp"

#include "wire/bytes.hpp"

namespace rowstash::changes {

// A row is the number of its tags and its two images. An image is the number of its cells, and each one's
// state and bytes.
void TableChange::add(const sql::CatalogPtr& catalog, const sql::Table& table, const RowChange& row,
                      std::size_t longest) {
  if (table_ == nullptr) catalog_ = catalog;
  table_ = &table;
  tags_.insert(tags_.end(), row.tags.begin(), row.tags.end());
  wire::put_lenenc(cells_, row.tags.size());
  for (const auto image : {row.before, row.after}) {
    wire::put_lenenc(cells_, image.size());
    for (std::size_t i = 0; i < image.size(); ++i) {
      cache::ImageCell cell = image[i];
      // The cells of a long value must differ if the values do, and one byte is enough for that.
      if (cell.bytes.size() > longest)
        cell = {cache::ImageCell::State::too_long, row.before.empty() || cell == row.before[i] ? "" : "!"};
      cells_ += static_cast<char>(cell.state);
      wire::put_lenenc_string(cells_, cell.bytes);
    }
  }
}

void TableChange::for_each_row(const std::function<void(const RowChange&)>& visit) const {
  std::vector<cache::ImageCell> before, after;
  std::span<const cache::Tag> tags = tags_;
  for (wire::Reader in(cells_); !in.empty();) {
    const std::size_t count = in.lenenc();
    for (auto* const image : {&before, &after}) {
      image->resize(in.lenenc());
      for (cache::ImageCell& cell : *image)
        cell = {static_cast<cache::ImageCell::State>(in.u8()), in.lenenc_string()};
    }
    visit({before, after, tags.first(count)});
    tags = tags.subspan(count);
  }
}

void TableChange::hide() {
  catalog_ = nullptr;
  table_ = nullptr;
  std::string().swap(cells_);
  std::vector<cache::Tag>().swap(tags_);
}

}  // namespace rowstash::changes
