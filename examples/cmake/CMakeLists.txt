#   cmake -S . -B build && cmake --build build && ctest --test-dir build

cmake_minimum_required(VERSION 3.21)
project(kernels LANGUAGES NONE)

include(gcnls.cmake)

gcnls_add_code_object(vector_add SOURCE ../vector_add.s)
gcnls_add_code_object(gemm SOURCE ../tuning/tuned.s TARGET gfx942:xnack- INCLUDES ../tuning)

enable_testing()
add_test(NAME check_kernels COMMAND "${GCNLS}" check --deny-warnings "${CMAKE_CURRENT_SOURCE_DIR}/..")
