# It finds an installed library, as a user's project would.
cmake_minimum_required(VERSION 3.20)
project(cavalcade_tests LANGUAGES C CXX)
find_package(cavalcade 0.1 REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)
get_filename_component(root ../../.. ABSOLUTE)

add_executable(calls calls.cpp)
target_compile_definitions(calls PRIVATE ROOT="${root}")
target_link_libraries(calls PRIVATE cavalcade::shared)

add_executable(street ../benches/street.c)
target_link_libraries(street PRIVATE cavalcade::static)
