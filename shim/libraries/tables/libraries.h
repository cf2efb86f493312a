// NVIDIA's libraries whose calls are explained, as their functions and files are named.
#pragma once

#include <optional>
#include <string_view>

namespace cudaguard {

// cuBLASLt shares cuBLAS's statuses and handles, so it counts as a part of it.
enum class Library { cublas, cudnn, cufft, cusparse, cusolver, curand, nccl };

constexpr int kLibraryCount = 7;

std::string_view library_name(Library library);  // "cuBLAS"

// By the name alone. Allocates nothing, since every dlsym of the process asks.
std::optional<Library> library_of_function(std::string_view symbol);

// Also true of the renamed copies that wheels bundle, such as libcublas-3b81d170.so.12.
std::optional<Library> library_of_file(std::string_view path);

// False for any function that is not known to, such as one of a later release.
bool returns_status(std::string_view symbol);

enum class FunctionRole {
  work,
  housekeeping,  // makes, changes or frees a descriptor
  question,      // searches for an algorithm or a plan, or asks whether something is supported
  create_handle,
  destroy_handle,
  set_pointer_mode,
  logger,       // sets up the library's own log
  last_error,   // cudnnGetLastErrorString
  async_error,  // ncclCommGetAsyncError, which gives a status through a pointer
};

FunctionRole role_of(std::string_view symbol);

// Whether it makes no CUDA call, and takes at most six integers and pointers. Most calls of a framework are such.
bool only_edits_descriptor(std::string_view symbol);

// These do not fail, and a framework makes several for each product.
bool only_destroys_descriptor(std::string_view symbol);

// Without the suffixes that the headers hide or that only widen the integers: cublasSgemm for cublasSgemm_v2_64.
std::string_view plain_function_name(std::string_view symbol);

}  // namespace cudaguard
