#include "connectors/kafka/key_store.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pkcs12.h>
#include <openssl/x509.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "storage/storage.h"

namespace weir::connectors::kafka {
namespace {

constexpr std::size_t kSha1Bytes = 20;
constexpr const char* kConvertStore =
    "convert it with `keytool -importkeystore`, or give a PEM file";

[[noreturn]] void FailStore(const KeyStore& store, std::string_view problem, std::string remedy) {
  ERR_clear_error();
  throw Error(codes::kInvalidOption, store.location,
              {.cause = fmt::format("the store {} {}", Printable(store.path), problem),
               .remedy = std::move(remedy)});
}

[[noreturn]] void FailPassword(const KeyStore& store) {
  FailStore(store, "does not open with its password", "check the password, and that of its key");
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): OpenSSL's bytes are unsigned.
const unsigned char* AsUnsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string AsBytes(const unsigned char* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}
// NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)

std::string Pem(std::string_view kind, std::string_view der) {
  constexpr std::size_t kLineBytes = 48;
  std::string text = fmt::format("-----BEGIN {}-----\n", kind);
  for (std::size_t at = 0; at < der.size(); at += kLineBytes)
    text += EncodeBase64(der.substr(at, kLineBytes)) + "\n";
  return text + fmt::format("-----END {}-----\n", kind);
}

template <class Object>
std::string PemOf(std::string_view kind, const Object* object,
                  int (*encode)(const Object*, unsigned char**)) {
  unsigned char* der = nullptr;
  const int size = encode(object, &der);
  Require(size > 0, "what was decoded can be encoded");
  const std::string bytes = AsBytes(der, size);
  OPENSSL_free(der);
  return Pem(kind, bytes);
}

std::string Sha1(std::string_view bytes) {
  std::array<unsigned char, kSha1Bytes> digest{};
  Require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha1(), nullptr) == 1,
          "SHA-1 is available");
  return AsBytes(digest.data(), digest.size());
}

/// Java allows only ASCII in the password of a JKS file, and hashes it as UTF-16.
std::string JavaCharacters(std::string_view password) {
  std::string wide;
  for (const char c : password) wide += {'\0', c};
  return wide;
}

class JksReader {
 public:
  static constexpr std::string_view kMagic = "\xFE\xED\xFE\xED";

  JksReader(const KeyStore& store, std::string_view bytes) : store_(store), rest_(bytes) {}

  StoreContents Read() {
    const std::string_view whole = rest_;
    Take(kMagic.size());
    names_types_ = Number(4) == 2;
    for (std::size_t entries = Number(4); entries > 0; --entries) ReadEntry();
    // As in Java, a store is checked only if it is given a password.
    const std::string body(whole.substr(0, whole.size() - rest_.size()));
    if (!store_.password.empty() &&
        Sha1(JavaCharacters(store_.password) + "Mighty Aphrodite" + body) != rest_) {
      FailPassword(store_);
    }
    contents_.certificates += contents_.chain;
    return std::move(contents_);
  }

 private:
  void ReadEntry() {
    constexpr std::size_t kDateBytes = 8;
    const bool is_key = Number(4) == 1;
    Take(Number(2) + kDateBytes);
    if (!is_key) {
      contents_.certificates += Certificate();
      return;
    }
    const std::string_view sealed = Take(Number(4));
    std::string chain;
    for (std::size_t links = Number(4); links > 0; --links) chain += Certificate();
    if (!contents_.chain.empty()) return;
    contents_.chain = std::move(chain);
    contents_.key = Unseal(sealed);
  }

  std::string Certificate() {
    if (names_types_) Take(Number(2));
    return Pem("CERTIFICATE", Take(Number(4)));
  }

  /// A salt, the key XORed with a chain of hashes, and a hash to check. Empty if that differs.
  [[nodiscard]] std::string Unseal(std::string_view sealed) const {
    const unsigned char* at = AsUnsigned(sealed);
    const std::unique_ptr<X509_SIG, decltype(&X509_SIG_free)> info(
        d2i_X509_SIG(nullptr, &at, std::ssize(sealed)), X509_SIG_free);
    if (!info) FailStore(store_, "is damaged", kConvertStore);
    const ASN1_OCTET_STRING* octets = nullptr;
    X509_SIG_get0(info.get(), nullptr, &octets);
    const std::string data = AsBytes(ASN1_STRING_get0_data(octets), ASN1_STRING_length(octets));
    if (data.size() <= 2 * kSha1Bytes) FailStore(store_, "is damaged", kConvertStore);

    const std::string password =
        JavaCharacters(store_.key_password.empty() ? store_.password : store_.key_password);
    std::string pad = data.substr(0, kSha1Bytes);
    std::string key = data.substr(kSha1Bytes, data.size() - (2 * kSha1Bytes));
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (i % kSha1Bytes == 0) pad = Sha1(pad.insert(0, password));
      key[i] = static_cast<char>(key[i] ^ pad[i % kSha1Bytes]);
    }
    return data.ends_with(Sha1(password + key)) ? Pem("PRIVATE KEY", key) : "";
  }

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) FailStore(store_, "is cut short", "copy the file again");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::size_t Number(std::size_t bytes) {
    std::size_t number = 0;
    for (const char c : Take(bytes)) number = (number << 8U) | static_cast<unsigned char>(c);
    return number;
  }

  const KeyStore& store_;
  std::string_view rest_;
  bool names_types_ = true;
  StoreContents contents_;
};

StoreContents ReadPkcs12(const KeyStore& store, std::string_view bytes) {
  const unsigned char* at = AsUnsigned(bytes);
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> file(
      d2i_PKCS12(nullptr, &at, std::ssize(bytes)), PKCS12_free);
  if (!file) FailStore(store, "is not JKS, PKCS #12 or PEM", kConvertStore);
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(file.get(), store.password.c_str(), &key, &own, &others) != 1) {
    if (PKCS12_verify_mac(file.get(), store.password.c_str(), -1) != 1) FailPassword(store);
    FailStore(store, "uses a cipher that is too old, or a second password", kConvertStore);
  }
  StoreContents contents;
  if (own != nullptr) contents.certificates = PemOf("CERTIFICATE", own, i2d_X509);
  for (int i = 0; i < sk_X509_num(others); ++i)
    contents.certificates += PemOf<X509>("CERTIFICATE", sk_X509_value(others, i), i2d_X509);
  if (key != nullptr && own != nullptr) {
    PKCS8_PRIV_KEY_INFO* info = EVP_PKEY2PKCS8(key);
    contents.key = PemOf("PRIVATE KEY", info, i2d_PKCS8_PRIV_KEY_INFO);
    contents.chain = contents.certificates;
    PKCS8_PRIV_KEY_INFO_free(info);
  }
  EVP_PKEY_free(key);
  X509_free(own);
  sk_X509_pop_free(others, X509_free);
  return contents;
}

StoreContents ReadPem(std::string_view text) {
  constexpr std::string_view kDashes = "-----";
  constexpr std::string_view kEnd = "-----END ";
  StoreContents contents;
  for (std::size_t begin = 0; (begin = text.find("-----BEGIN ")) != std::string_view::npos;) {
    const std::size_t last = text.find(kEnd, begin);
    const std::size_t end =
        last == std::string_view::npos ? last : text.find(kDashes, last + kEnd.size());
    if (end == std::string_view::npos) break;
    const std::string block = std::string(text.substr(begin, end + kDashes.size() - begin));
    if (block.ends_with("CERTIFICATE-----")) contents.certificates += block + "\n";
    if (block.ends_with("PRIVATE KEY-----") && contents.key.empty()) contents.key = block + "\n";
    text.remove_prefix(end + kDashes.size());
  }
  if (!contents.key.empty()) contents.chain = contents.certificates;
  return contents;
}

}  // namespace

StoreContents ReadKeyStore(const KeyStore& store) {
  const std::optional<std::string> bytes = storage::OpenLocalStorage()->Read(store.path);
  if (!bytes) FailStore(store, "does not exist", "a relative path starts at the project's folder");
  StoreContents contents;
  if (bytes->starts_with(JksReader::kMagic)) {
    contents = JksReader(store, *bytes).Read();
  } else if (bytes->find("-----BEGIN ") != std::string::npos) {
    contents = ReadPem(*bytes);
  } else {
    contents = ReadPkcs12(store, *bytes);
  }
  if (contents.certificates.empty())
    FailStore(store, "holds no certificate", "add one, or name another file");
  return contents;
}

}  // namespace weir::connectors::kafka
