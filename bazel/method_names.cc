// Writes NAME.rpc.h from NAME.proto's descriptor set: one typed constant for each gRPC method.
//
// common/rpc takes these constants in place of generated stubs, so only that package pays for
// gRPC's headers.
#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.pb.h>

#include <fstream>
#include <iostream>
#include <string>

namespace {

std::string CppName(const std::string& proto_name) {
  return absl::StrReplaceAll(proto_name, {{".", "::"}});
}

void WriteHeader(const google::protobuf::FileDescriptorProto& file, std::ostream& out) {
  out << "#pragma once\n#include \"common/rpc/method.h\"\n#include \""
      << absl::StrReplaceAll(file.name(), {{".proto", ".pb.h"}}) << "\"\nnamespace "
      << CppName(file.package()) << " {\n";
  for (const auto& service : file.service()) {
    out << "struct " << service.name() << " {\n";
    for (const auto& method : service.method()) {
      out << "  static constexpr ::npud::rpc::" << (method.server_streaming() ? "Stream" : "Unary")
          << "<" << CppName(method.input_type()) << ", " << CppName(method.output_type()) << "> k"
          << method.name() << "{\"/" << file.package() << "." << service.name() << "/"
          << method.name() << "\"};\n";
    }
    out << "};\n";
  }
  out << "}\n";
}

}  // namespace

int main(int argc, char** argv) {
  google::protobuf::FileDescriptorSet descriptors;
  std::ifstream in(argc == 3 ? argv[1] : "");
  if (!descriptors.ParseFromIstream(&in) || descriptors.file_size() != 1) {
    std::cerr << "usage: method_names DESCRIPTOR_SET_OF_ONE_FILE HEADER\n";
    return 1;
  }
  std::ofstream out(argv[2]);
  WriteHeader(descriptors.file(0), out);
  return out.flush() ? 0 : 1;
}
