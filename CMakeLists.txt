cmake_minimum_required(VERSION 3.26)
project(tokenloom LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(TOKENLOOM_PYTHON "Build the Python extension" ON)
option(TOKENLOOM_TESTS "Build the native tests" OFF)
set(TOKENLOOM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(TOKENLOOM_SANITIZE)
  add_compile_definitions(TOKENLOOM_SANITIZE _GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=${TOKENLOOM_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${TOKENLOOM_SANITIZE})
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "tokenloom needs GCC or Clang. Add Visual Studio's C++ Clang tools.")
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS native/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS native/python/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/native/python/")

# The core knows nothing of Python. It shares the headers in native/shared with the GPU.
add_library(tokenloom_core STATIC ${core_sources})
target_include_directories(tokenloom_core PUBLIC native)
target_link_libraries(tokenloom_core PUBLIC Threads::Threads)
if(NOT MSVC)
  target_compile_options(tokenloom_core PRIVATE -Wall -Wextra)
else()
  # __builtin_cpu_supports needs Clang's run-time library, which clang-cl does not link unasked.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} /clang:--rtlib=compiler-rt /clang:-print-libgcc-file-name
    OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${builtins}" builtins)
  target_link_libraries(tokenloom_core PUBLIC "${builtins}")
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Hot loops join conditions with & and | so as not to branch.
  target_compile_options(tokenloom_core PRIVATE -Wno-bitwise-instead-of-logical)
endif()

if(TOKENLOOM_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  find_package(nanobind CONFIG REQUIRED)
  # FREE_THREADED has an effect only on a Python without the GIL.
  nanobind_add_module(_core FREE_THREADED NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${binding_sources})
  target_link_libraries(_core PRIVATE tokenloom_core Python::NumPy)
  install(TARGETS _core LIBRARY DESTINATION tokenloom)
  # NVRTC compiles the kernels on the user's machine, for the GPU that is there.
  install(DIRECTORY native/gpu native/shared DESTINATION tokenloom/_kernels)
endif()

if(TOKENLOOM_TESTS)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/native/*.cpp)
  add_executable(native_tests ${test_sources})
  target_link_libraries(native_tests PRIVATE tokenloom_core)
endif()
