#include <gmock/gmock.h>
#include <sys/stat.h>

#include "common/rpc/snapshots.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"
#include "protos/hardware.rpc.h"

namespace npud::rpc {
namespace {

constexpr Duration kPatience = 30s;

api::Hardware Saying(const std::string& text) {
  api::Hardware hardware;
  hardware.set_waiting_for(text);
  return hardware;
}

class RpcTest : public testing::Test {
 protected:
  absl::StatusOr<api::Vnpu> Create(int chip, Duration timeout = kPatience) {
    api::CreateVnpuRequest request;
    request.set_chip(chip);
    return client.CallAndWait(api::Monitor::kCreateVnpu, request, timeout);
  }

  void ServeDoubling() {
    server.OnCall(api::Monitor::kCreateVnpu, [](const auto& request, const auto& reply) {
      api::Vnpu vnpu;
      vnpu.set_id(request.chip() * 2);
      if (request.chip() < 0) {
        reply(absl::NotFoundError("no such chip"));
      } else {
        reply(vnpu);
      }
    });
    ASSERT_THAT(server.Listen(socket), IsOk());
  }

  ScratchDir scratch;
  Path socket = scratch / "odd %20?# name.sock";
  Loop loop;
  Server server{loop};
  Client client{loop, socket};
};

TEST_F(RpcTest, CarriesAnswersAndErrors) {
  ServeDoubling();
  EXPECT_EQ(Create(21)->id(), 42);
  EXPECT_EQ(Create(-1).status(), absl::NotFoundError("no such chip"));
}

TEST_F(RpcTest, OnlyTheOwnerMayConnect) {
  ServeDoubling();
  struct stat file{};
  ASSERT_EQ(stat(socket.c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777U, 0600);
}

TEST_F(RpcTest, FailsWithoutAServerAndWorksAsSoonAsThereIsOne) {
  EXPECT_THAT(Create(1), FailsWith("nothing answers on " + socket.string()));
  ServeDoubling();
  EXPECT_THAT(Create(1), IsOk());
}

TEST_F(RpcTest, UnknownMethodIsUnimplemented) {
  ASSERT_THAT(server.Listen(socket), IsOk());
  EXPECT_TRUE(absl::IsUnimplemented(Create(1).status()));
}

TEST_F(RpcTest, SilentServerMeetsTheDeadline) {
  decltype(api::Monitor::kCreateVnpu)::Reply kept;
  server.OnCall(api::Monitor::kCreateVnpu,
                [&](const auto&, auto reply) { kept = std::move(reply); });
  ASSERT_THAT(server.Listen(socket), IsOk());
  EXPECT_TRUE(absl::IsDeadlineExceeded(Create(1, 20ms).status()));
}

TEST_F(RpcTest, ACallThatTheHandlerDropsIsCancelled) {
  server.OnCall(api::Monitor::kCreateVnpu, [](const auto&, const auto&) {});
  ASSERT_THAT(server.Listen(socket), IsOk());
  EXPECT_TRUE(absl::IsCancelled(Create(1).status()));
}

TEST_F(RpcTest, AnAnswerAfterTheServerHasClosedIsIgnored) {
  decltype(api::Monitor::kCreateVnpu)::Reply kept;
  server.OnCall(api::Monitor::kCreateVnpu, [&](const auto&, auto reply) {
    kept = std::move(reply);
    server.Close();
  });
  ASSERT_THAT(server.Listen(socket), IsOk());
  EXPECT_TRUE(absl::IsUnavailable(Create(1).status()));
  EXPECT_FALSE(Exists(socket));
  kept(api::Vnpu());
  ServeDoubling();
  EXPECT_EQ(Create(2)->id(), 4);
}

TEST_F(RpcTest, ServersOfOneProcessKeepTheirOwnRoutesAndLifetimes) {
  ServeDoubling();
  Server other(loop);
  ASSERT_THAT(other.Listen(scratch / "other.sock"), IsOk());
  Client others_client(loop, scratch / "other.sock");
  EXPECT_TRUE(absl::IsUnimplemented(
      others_client.CallAndWait(api::Monitor::kCreateVnpu, {}, kPatience).status()));
  other.Close();
  EXPECT_THAT(Create(1), IsOk());
}

TEST_F(RpcTest, TheServerHearsOfAReaderThatLeaves) {
  Publisher<api::Hardware> publisher(server, api::Monitor::kWatch);
  ASSERT_THAT(server.Listen(socket), IsOk());
  Handle read = client.Read(api::Monitor::kWatch, {}, [](const auto&) {}, [](const auto&) {});
  ASSERT_TRUE(loop.RunUntil([&] { return publisher.subscribers() == 1; }, kPatience));
  read.Cancel();
  EXPECT_TRUE(loop.RunUntil([&] { return publisher.subscribers() == 0; }, kPatience));
}

TEST_F(RpcTest, ListenNamesWhatIsWrongWithThePath) {
  EXPECT_THAT(server.Listen(scratch / "missing/a.sock"), FailsWith("No such file or directory"));
  EXPECT_THAT(server.Listen(scratch / std::string(120, 'x')), FailsWith("too long"));
}

TEST_F(RpcTest, SubscriberEndsAtTheNewestAndSkipsOnTheWay) {
  Publisher<api::Hardware> publisher(server, api::Monitor::kWatch);
  publisher.Publish(Saying("first"));
  ASSERT_THAT(server.Listen(socket), IsOk());
  int heard = 0;
  const Subscription<api::Hardware> subscription(loop, socket, api::Monitor::kWatch,
                                                 [&] { ++heard; });
  ASSERT_TRUE(loop.RunUntil([&] { return subscription.live(); }, kPatience));
  EXPECT_EQ(subscription.latest().waiting_for(), "first");
  EXPECT_FALSE(publisher.Publish(Saying("first")));

  for (int i = 1; i <= 1000; ++i) publisher.Publish(Saying(std::to_string(i)));
  ASSERT_TRUE(
      loop.RunUntil([&] { return subscription.latest().waiting_for() == "1000"; }, kPatience));
  EXPECT_LE(heard, 3);
}

TEST_F(RpcTest, SubscriberKeepsTheLastSnapshotAndResubscribes) {
  Publisher<api::Hardware> publisher(server, api::Monitor::kWatch);
  publisher.Publish(Saying("before"));
  ASSERT_THAT(server.Listen(socket), IsOk());
  const Subscription<api::Hardware> subscription(loop, socket, api::Monitor::kWatch, [] {});
  ASSERT_TRUE(loop.RunUntil([&] { return subscription.live(); }, kPatience));

  server.Close();
  ASSERT_TRUE(loop.RunUntil([&] { return !subscription.live() && publisher.subscribers() == 0; },
                            kPatience));
  EXPECT_EQ(subscription.latest().waiting_for(), "before");

  publisher.Publish(Saying("after"));
  ASSERT_THAT(server.Listen(socket), IsOk());
  ASSERT_TRUE(loop.RunUntil([&] { return subscription.live(); }, kPatience));
  EXPECT_EQ(subscription.latest().waiting_for(), "after");
}

TEST_F(RpcTest, StreamDeliversEveryQueuedMessageThenItsStatus) {
  server.OnStream(api::Monitor::kWatch, [](const auto&, const Server::Call& call) {
    for (const char* key : {"a", "b", "c"})
      call->Write(Saying(call->Header(key)).SerializeAsString());
    call->Finish(absl::AbortedError("done"));
  });
  ASSERT_THAT(server.Listen(socket), IsOk());
  std::vector<std::string> heard;
  const Handle read = client.Read(
      api::Monitor::kWatch, {},
      [&](const auto& message) { heard.push_back(message.waiting_for()); },
      [&](const absl::Status& status) { heard.push_back(MessageOf(status)); },
      {{"a", "1"}, {"c", "3"}});
  ASSERT_TRUE(loop.RunUntil([&] { return heard.size() == 4; }, kPatience));
  EXPECT_THAT(heard, testing::ElementsAre("1", "", "3", "done"));
}

}  // namespace
}  // namespace npud::rpc
