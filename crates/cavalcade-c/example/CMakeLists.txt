cmake_minimum_required(VERSION 3.20)
project(cavalry LANGUAGES C)

# Or, once it is installed: find_package(cavalcade REQUIRED)
add_subdirectory(.. cavalcade)
find_package(Threads REQUIRED)

get_filename_component(samples ../../../data ABSOLUTE)
add_executable(cavalry cavalry.c)
target_compile_features(cavalry PRIVATE c_std_99)
target_compile_definitions(cavalry PRIVATE SAMPLES="${samples}")
target_link_libraries(cavalry PRIVATE cavalcade::static Threads::Threads)
