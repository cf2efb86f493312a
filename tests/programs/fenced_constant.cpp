// AddressSanitizer puts red zones around this, among the program's other constants.
extern const char kFenced[] = "CUDA and GTEST";
