// The tests of OdbcLive need a database. tests/e2e/test_odbc.py runs them, with psqlODBC on a real
// PostgreSQL.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "base/cancel.h"
#include "connectors/odbc/session.h"
#include "connectors/odbc/wide.h"

namespace weir::connectors::odbc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string ThereAndBack(std::string_view text) {
  const std::u16string wide = ToWide(text);
  std::string back;
  AppendNarrow(back, {reinterpret_cast<const char*>(wide.data()), 2 * wide.size()});
  return back;
}

TEST(OdbcText, SurvivesUtf16) {
  EXPECT_EQ(ToWide("aé€😀"), u"aé€😀");
  for (const char* text : {"", "aé€😀", "half \xED\xA0\xBD", "\xED\xB8\x80 half"})
    EXPECT_EQ(ThereAndBack(text), text);
  EXPECT_EQ(ThereAndBack("a\xFFz"), "a\uFFFDz");
}

TEST(OdbcConnectionString, NoValueCanAddAKey) {
  EXPECT_EQ(ConnectionString({{"UID", "weir"}, {"PWD", "a};Encrypt=no;{"}, {"APP", " b"}}),
            "UID=weir;PWD={a}};Encrypt=no;{};APP={ b};");
}

class OdbcLive : public ::testing::Test {
 protected:
  void SetUp() override {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables.
    const char* text = std::getenv("WEIR_ODBC_CONNECTION");
    if (text == nullptr) GTEST_SKIP() << "tests/e2e/test_odbc.py runs this";
    connection_ = text;
  }

  [[nodiscard]] Session Connect(Micros timeout = 0) const {
    return Session({.connection_string = connection_, .timeout = timeout});
  }

  static Error Thrown(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      return error;
    }
    throw std::logic_error("nothing was thrown");
  }

  /// Whether the server gives up its sleeping queries within some seconds.
  [[nodiscard]] bool SleepersEnd() const {
    Session session = Connect();
    for (int look = 0; look < 200; ++look) {
      if (session.All({"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"}).empty())
        return true;
      Pause(kMicrosPerSecond / 20);
    }
    return false;
  }

  std::string connection_;
};

TEST_F(OdbcLive, ValuesAreExactWhetherBoundOrReadSingly) {
  const std::string values =
      "SELECT 9007199254740993::int8, (-32768)::int2, 12345678901234567890.12345::numeric(25,5), "
      "-0.5::numeric(2,1), 0.1::float4, 1.0000000000000002::float8, 'NaN'::float8, "
      "'😀😀é'::varchar(3), ''::varchar(1), NULL::varchar(1), NULL::int4";
  Record expected = {"9007199254740993",
                     "-32768",
                     "12345678901234567890.12345",
                     "-0.5",
                     "0.1",
                     "1.0000000000000002",
                     "NaN",
                     "😀😀é",
                     "",
                     std::nullopt,
                     std::nullopt};
  Session session = Connect();
  EXPECT_THAT(session.All({values}), ElementsAre(expected));
  expected.emplace_back("long");
  EXPECT_THAT(session.All({values + ", 'long'::text"}), ElementsAre(expected));
}

TEST_F(OdbcLive, LongValuesGoAndComeWholeAroundThePieceSize) {
  Session session = Connect();
  for (const std::size_t size : {0, 4001, 32'766, 32'767, 65'535, 65'536, 65'537, 1'500'000}) {
    const std::string text = std::string(size, 'a') + "😀z";
    std::string bytes(size, '\0');
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
    const auto rows = session.All({"SELECT ?::text, ?::bytea", {text, Bytes{bytes}}});
    EXPECT_TRUE(rows == std::vector<Record>({{text, bytes}})) << size;
  }
}

TEST_F(OdbcLive, ParametersAreNeverSql) {
  const std::string text = "'; DROP TABLE t; -- ? {fn x} \\";
  EXPECT_THAT(Connect().All({"SELECT ?::text, ?::int8", {text, INT64_MIN}}),
              ElementsAre(Record{text, "-9223372036854775808"}));
}

TEST_F(OdbcLive, RowsOfManyBlocksComeOnceInOrder) {
  Session session = Connect();
  for (const std::string type : {"varchar(9)", "text"}) {
    int count = 0;
    int wrong = 0;
    session.Stream({"SELECT n, nullif(n % 3, 0)::" + type + " FROM generate_series(1, 10241) n"},
                   [&](Row row) {
                     ++count;
                     const bool is_null = row[1].kind == formats::Cell::Kind::kNull;
                     if (row[0].text != std::to_string(count) || is_null != (count % 3 == 0))
                       ++wrong;
                   });
    EXPECT_EQ(count, 10'241);
    EXPECT_EQ(wrong, 0);
  }
}

TEST_F(OdbcLive, AFailureAfterSomeRowsIsThrownAndTheSessionGoesOn) {
  Session session = Connect();
  const Error error =
      Thrown([&] { session.All({"SELECT 1 / (5000 - n) FROM generate_series(1, 9000) n"}); });
  EXPECT_TRUE(error.Is(codes::kSourceRefused));
  EXPECT_THAT(error.cause(), HasSubstr("division by zero"));
  EXPECT_THAT(session.All({"SELECT 1"}), ElementsAre(Record{"1"}));
}

TEST_F(OdbcLive, ALostConnectionMayPass) {
  Session session = Connect();
  const Error error = Thrown([&] { session.Run("SELECT pg_terminate_backend(pg_backend_pid())"); });
  EXPECT_TRUE(error.Is(codes::kSourceUnavailable)) << error.cause();
}

TEST_F(OdbcLive, ATimeoutEndsTheQueryAtTheServer) {
  Session session = Connect(kMicrosPerSecond);
  const Error error = Thrown([&] { session.Run("SELECT pg_sleep(100)"); });
  EXPECT_TRUE(error.Is(codes::kSourceUnavailable));
  EXPECT_THAT(error.cause(), HasSubstr("no answer for 1 second"));
  EXPECT_FALSE(session.is_usable());
  EXPECT_TRUE(SleepersEnd());
}

TEST_F(OdbcLive, ARequestToStopEndsTheQueryAtTheServer) {
  Session session = Connect();
  {
    std::optional<ScopedCancel> cancel;
    const std::jthread stopper([&] {
      Session watcher = Connect();
      while (watcher.All({"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"}).empty())
        Pause(kMicrosPerSecond / 50);
      cancel.emplace();
    });
    EXPECT_TRUE(Thrown([&] { session.Run("SELECT pg_sleep(100)"); }).Is(codes::kCancelled));
  }
  EXPECT_TRUE(SleepersEnd());
}

TEST_F(OdbcLive, AReaderThatThrowsGetsNoMoreRows) {
  Session session = Connect();
  int count = 0;
  const auto take = [&](Row) {
    if (++count == 10) throw std::runtime_error("enough");
  };
  EXPECT_THROW(session.Stream({"SELECT generate_series(1, 100000)"}, take), std::runtime_error);
  EXPECT_EQ(count, 10);
}

}  // namespace
}  // namespace weir::connectors::odbc
