# Builds the library with cargo, for add_subdirectory or to install.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version_line REGEX "^version" LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(cavalcade VERSION ${version} LANGUAGES C)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

find_program(CARGO cargo REQUIRED HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
set(CAVALCADE_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

include(cmake/rust-target.cmake)
set(target_option "")
if(cavalcade_rust_target)
    set(target_option --target "${cavalcade_rust_target}")
endif()

set(cavalcade_include_dir "${PROJECT_SOURCE_DIR}/include")
cmake_path(SET cavalcade_library_dir NORMALIZE "${CAVALCADE_TARGET_DIR}/${cavalcade_rust_target}/release")
include(cmake/targets.cmake)

# Only cargo knows what is out of date, so it runs at every build.
set(always "${PROJECT_BINARY_DIR}/always")
add_custom_command(OUTPUT "${always}" COMMAND "${CMAKE_COMMAND}" -E true COMMENT "")
set_source_files_properties("${always}" PROPERTIES SYMBOLIC TRUE)

# It is always a release build: posing is many times slower in any other.
add_custom_command(OUTPUT "${cavalcade_static_library}" "${cavalcade_shared_library}"
    COMMAND "${CMAKE_COMMAND}" -E env ${cavalcade_cargo_environment}
        "${CARGO}" build --release --locked --target-dir "${CAVALCADE_TARGET_DIR}" ${target_option}
    DEPENDS "${always}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)
add_custom_target(cavalcade_cargo ALL DEPENDS "${cavalcade_static_library}" "${cavalcade_shared_library}")
add_dependencies(cavalcade::static cavalcade_cargo)
add_dependencies(cavalcade::shared cavalcade_cargo)

# What is installed finds the rest from its own place, so it can be moved.
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/cavalcade")
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN cavalcade_system_libraries " -l" system_flags)
configure_file(cmake/cavalcade.pc.in cavalcade.pc @ONLY)
configure_file(cmake/cavalcade-config.cmake.in cavalcade-config.cmake @ONLY)
write_basic_package_version_file(cavalcade-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(FILES include/cavalcade.h TYPE INCLUDE)
install(FILES "${cavalcade_static_library}" TYPE LIB)
install(PROGRAMS "${cavalcade_shared_library}" TYPE LIB)
install(FILES "${PROJECT_BINARY_DIR}/cavalcade.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES
    cmake/targets.cmake
    "${PROJECT_BINARY_DIR}/cavalcade-config.cmake"
    "${PROJECT_BINARY_DIR}/cavalcade-config-version.cmake"
    DESTINATION "${package_dir}")
