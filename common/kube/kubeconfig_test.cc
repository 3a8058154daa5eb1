#include "common/kube/kubeconfig.h"

#include "common/http/client.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud::kube {
namespace {

std::string Kubeconfig(const std::string& cluster, const std::string& user) {
  return "\xEF\xBB\xBF"
         "current-context: b\r\n"
         "contexts: [{name: a, context: {}}, {name: b, context: {cluster: c, user: u}}]\r\n"
         "clusters: [{name: c, cluster: {" +
         cluster + "}}]\r\nusers: [{name: u, user: {" + user + "}}]\r\n";
}

TEST(Kubeconfig, GivesTheCurrentContext) {
  const ScratchDir scratch;
  scratch.Write("pki/client.crt", "certificate");
  const absl::StatusOr<HttpEndpoint> endpoint = FromKubeconfig(scratch.Write(
      "config",
      Kubeconfig("server: 'https://[fd00::1]:6443/k8s/', certificate-authority-data: Q0E=",
                 "client-certificate: pki/client.crt, tokenFile: token")));
  ASSERT_THAT(endpoint, IsOk());
  EXPECT_EQ(endpoint->host, "fd00::1");
  EXPECT_EQ(endpoint->Address(), "[fd00::1]:6443");
  EXPECT_EQ(endpoint->path_prefix, "/k8s");
  EXPECT_EQ(endpoint->tls->authority_pem, "CA");
  EXPECT_EQ(endpoint->tls->certificate_pem, "certificate");
  EXPECT_EQ(endpoint->token_file, scratch / "token");
  Loop loop;
  EXPECT_THAT(HttpClient::Create(loop, *endpoint), FailsWith("certificate or key"));
}

TEST(Kubeconfig, NamesWhatItCannotUse) {
  const ScratchDir scratch;
  const auto load = [&](const std::string& text) {
    return FromKubeconfig(scratch.Write("config", text));
  };
  EXPECT_THAT(load(Kubeconfig("server: 'https://a', insecure-skip-tls-verify: true", "")),
              FailsWith("insecure-skip-tls-verify is not supported"));
  EXPECT_THAT(load(Kubeconfig("server: 'https://a'", "exec: {command: x}")),
              FailsWith("\"exec\" is not supported"));
  EXPECT_THAT(load(Kubeconfig("server: 'https://a:99999'", "")), FailsWith("https://HOST:PORT"));
  EXPECT_THAT(load(Kubeconfig(R"(server: "http://a/b\r\nc")", "")), FailsWith("https://HOST:PORT"));
  for (const std::string url : {"a:1", "ftp://a", "https://", "https://u@a", "https://a?b"}) {
    EXPECT_THAT(load(Kubeconfig("server: '" + url + "'", "")), FailsWith("https://HOST:PORT"));
  }
  EXPECT_THAT(load("current-context: x"), FailsWith("no context named \"x\""));
  EXPECT_THAT(load("{"), FailsWith("config: yaml-cpp"));
}

}  // namespace
}  // namespace npud::kube
