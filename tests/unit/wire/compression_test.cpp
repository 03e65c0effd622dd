#include "wire/compression.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace rowstash::wire;

BOOST_AUTO_TEST_SUITE(compressed_packets)

BOOST_AUTO_TEST_CASE(any_bytes_come_back_from_whole_packets_only) {
  std::mt19937 random(5);
  for (const auto algorithm : {CompressionAlgorithm::zlib, CompressionAlgorithm::zstd}) {
    for (const std::size_t size : {1U, 49U, 50U, 65'536U, 200'000U}) {
      for (const unsigned letters : {2U, 256U}) {
        std::string bytes(size, '\0'), packed, part, unpacked;
        for (char& byte : bytes) byte = static_cast<char>(random() % letters);
        CompressedPackets(algorithm).pack(bytes, packed);
        if (letters == 2 && size > 50) BOOST_TEST(packed.size() < size / 2);
        CompressedPackets reader(algorithm);
        for (std::string_view rest = packed; !rest.empty(); unpacked += part) {
          const std::size_t taken = reader.unpack(rest, part).value_or(0);
          BOOST_TEST_REQUIRE(taken > 0U);
          BOOST_TEST((reader.unpack(rest.substr(0, taken - 1), part) == 0U));
          rest.remove_prefix(taken);
        }
        BOOST_TEST((unpacked == bytes));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reply_is_numbered_on_from_its_command) {
  CompressedPackets packets(CompressionAlgorithm::zlib);
  std::string command, reply;
  BOOST_TEST((packets.unpack(std::string("\1\0\0\xFE\0\0\0x", 8), command) == 8U));
  packets.pack("a", reply);
  packets.pack("b", reply);
  BOOST_TEST(reply == std::string("\1\0\0\xFF\0\0\0a\1\0\0\0\0\0\0b", 16));
}

BOOST_AUTO_TEST_CASE(a_packet_that_is_damaged_or_not_of_its_stated_length_is_refused) {
  for (const auto algorithm : {CompressionAlgorithm::zlib, CompressionAlgorithm::zstd}) {
    std::string packed, out;
    CompressedPackets(algorithm).pack(std::string(100, 'x'), packed);
    for (const auto& [at, byte] : {std::pair<std::size_t, char>{4, 99}, {4, 101}, {7, 0}}) {
      std::string damaged = packed;
      damaged[at] = byte;
      BOOST_TEST(!CompressedPackets(algorithm).unpack(damaged, out));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
