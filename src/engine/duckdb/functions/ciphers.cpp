// AES, in Spark's layout: the initialisation vector, the cipher text and, for GCM, the tag. No
// message shows a key or the data.

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

constexpr std::size_t kAesBlockBytes = 16;

unsigned char* Unsigned(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}
const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

[[noreturn]] void FailAes(std::string cause, std::string remedy) {
  throw Error(codes::kAesCrypto, {std::move(cause), std::move(remedy)});
}

class Aes {
 public:
  /// Of the data, the key, the mode, the padding and, last, the additional data.
  explicit Aes(const Row& args)
      : key_(args[1].AsString()),
        mode_(ToUpper(args[2].AsString())),
        extra_(args.back().AsString()) {
    if (key_.size() != 16 && key_.size() != 24 && key_.size() != 32) {
      FailAes(fmt::format("an AES key cannot have {} bytes", key_.size()), "give 16, 24 or 32");
    }
    const std::string padding = ToUpper(args[3].AsString());
    const bool is_known = IsGcm() || mode_ == "CBC" || mode_ == "ECB";
    if (!is_known || (padding != "DEFAULT" && padding != (IsGcm() ? "NONE" : "PKCS"))) {
      FailAes(fmt::format("AES has no mode '{}' with the padding '{}'", Printable(mode_),
                          Printable(padding)),
              "use GCM with NONE, or CBC or ECB with PKCS");
    }
  }

  [[nodiscard]] std::string Encrypt(std::string_view plain, std::string vector) const {
    RequireExtraIsUsed();
    if (vector.empty()) {
      vector.resize(VectorBytes());
      Require(RAND_bytes(Unsigned(vector), static_cast<int>(vector.size())) == 1,
              "OpenSSL draws random bytes");
    }
    if (vector.size() != VectorBytes()) {
      FailAes(fmt::format("{} cannot take a vector of {} bytes", mode_, vector.size()),
              fmt::format("give {}, or none", VectorBytes()));
    }
    std::string tag(TagBytes(), '\0');
    const std::string hidden = Run(/*encrypts=*/true, vector, plain, tag).value();
    return vector + hidden + tag;
  }

  [[nodiscard]] std::string Decrypt(std::string_view bytes) const {
    if (mode_ != "ECB") RequireExtraIsUsed();
    std::optional<std::string> plain;
    if (bytes.size() >= VectorBytes() + TagBytes()) {
      std::string tag(bytes.substr(bytes.size() - TagBytes()));
      const auto hidden = bytes.substr(VectorBytes(), bytes.size() - VectorBytes() - TagBytes());
      if (hidden.empty() && !IsGcm()) return {};
      plain = Run(/*encrypts=*/false, bytes.substr(0, VectorBytes()), hidden, tag);
    }
    if (plain) return *std::move(plain);
    FailAes("the bytes were not encrypted with this key and mode, or are damaged",
            "check the arguments, or use try_aes_decrypt to get NULL");
  }

 private:
  [[nodiscard]] bool IsGcm() const { return mode_ == "GCM"; }
  [[nodiscard]] std::size_t TagBytes() const { return IsGcm() ? kAesBlockBytes : 0; }
  [[nodiscard]] std::size_t VectorBytes() const {
    constexpr std::size_t kGcmVectorBytes = 12;
    if (IsGcm()) return kGcmVectorBytes;
    return mode_ == "CBC" ? kAesBlockBytes : 0;
  }

  void RequireExtraIsUsed() const {
    if (IsGcm() || extra_.empty()) return;
    FailAes(fmt::format("{} takes no additional authenticated data", mode_), "use GCM");
  }

  /// Writes `tag` when it encrypts, and otherwise checks it.
  std::optional<std::string> Run(bool encrypts, std::string_view vector, std::string_view input,
                                 std::string& tag) const {
    const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(
        EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
    EVP_CIPHER_CTX* context = owner.get();
    const std::string name = fmt::format("AES-{}-{}", key_.size() * 8, mode_);
    Require(context != nullptr &&
                EVP_CipherInit(context, EVP_get_cipherbyname(name.c_str()), Unsigned(key_),
                               Unsigned(vector), encrypts ? 1 : 0) == 1,
            "OpenSSL has AES");
    const auto update = [context](unsigned char* to, int& size, std::string_view from) {
      return EVP_CipherUpdate(context, to, &size, Unsigned(from), static_cast<int>(from.size())) ==
             1;
    };
    const auto pass_tag = [&](int request) {
      return !IsGcm() || EVP_CIPHER_CTX_ctrl(context, request, kAesBlockBytes, tag.data()) == 1;
    };
    std::string out(input.size() + kAesBlockBytes, '\0');
    int body = 0;
    int last = 0;
    const bool succeeded = (!IsGcm() || update(nullptr, body, extra_)) &&
                           update(Unsigned(out), body, input) &&
                           (encrypts || pass_tag(EVP_CTRL_GCM_SET_TAG)) &&
                           EVP_CipherFinal_ex(context, Unsigned(out) + body, &last) == 1 &&
                           (!encrypts || pass_tag(EVP_CTRL_GCM_GET_TAG));
    out.resize(static_cast<std::size_t>(body) + static_cast<std::size_t>(last));
    return succeeded ? std::optional(std::move(out)) : std::nullopt;
  }

  std::string_view key_;
  std::string mode_;
  std::string_view extra_;
};

Value AesEncrypt(const Row& args) {
  if (std::ranges::any_of(args, &Value::IsNull)) return {};
  return {Aes(args).Encrypt(args[0].AsString(), args[4].AsString())};
}

Value AesDecrypt(const Row& args) {
  if (std::ranges::any_of(args, &Value::IsNull)) return {};
  return {Aes(args).Decrypt(args[0].AsString())};
}

Value TryAesDecrypt(const Row& args) try { return AesDecrypt(args); } catch (const Error& error) {
  if (!error.Is(codes::kAesCrypto)) throw;
  return {};
}

}  // namespace

std::vector<Function> CipherFunctions() {
  Kernel with_random_vector = ValueWise(AesEncrypt);
  with_random_vector.is_random = true;
  return {
      {"aes_encrypt", Native(ValueWise(AesEncrypt))},
      {"aes-encrypt-random", Native(std::move(with_random_vector))},
      {"aes_decrypt", Native(ValueWise(AesDecrypt))},
      {"try_aes_decrypt", Native(NeverFails(ValueWise(TryAesDecrypt)))},
  };
}

}  // namespace weir::engine::duck::functions
