# Tells cargo what CMake is building for. It sets cavalcade_rust_target, which is empty for the host,
# and cavalcade_cargo_environment.
set(CAVALCADE_RUST_TARGET "" CACHE STRING "Rust's name for the target, if it is not to be worked out")
set(cavalcade_rust_target "${CAVALCADE_RUST_TARGET}")

if(NOT cavalcade_rust_target AND (CMAKE_CROSSCOMPILING OR CMAKE_OSX_ARCHITECTURES))
    set(processor "${CMAKE_SYSTEM_PROCESSOR}")
    if(CMAKE_OSX_ARCHITECTURES)
        set(processor "${CMAKE_OSX_ARCHITECTURES}")
    endif()
    string(TOLOWER "${processor}" processor)
    string(REGEX REPLACE "^arm64$" "aarch64" processor "${processor}")
    string(REGEX REPLACE "^amd64$" "x86_64" processor "${processor}")

    set(system_Linux unknown-linux-gnu)
    if("${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_TARGET}" MATCHES "musl")
        set(system_Linux unknown-linux-musl)
    endif()
    set(system_Android linux-android)
    set(system_Darwin apple-darwin)
    if(NOT processor MATCHES "^(aarch64|x86_64)$" OR NOT DEFINED system_${CMAKE_SYSTEM_NAME})
        message(FATAL_ERROR "Set CAVALCADE_RUST_TARGET to Rust's name for ${CMAKE_SYSTEM_NAME} on "
            "${processor}, from `rustc --print target-list`.")
    endif()
    set(cavalcade_rust_target "${processor}-${system_${CMAKE_SYSTEM_NAME}}")
endif()

# The FBX reader is in C, and the shared library is linked by the C compiler.
set(cavalcade_cargo_environment "")
if(cavalcade_rust_target AND NOT APPLE)
    string(MAKE_C_IDENTIFIER "${cavalcade_rust_target}" lower)
    string(TOUPPER "${lower}" upper)
    set(c_flags "")
    if(CMAKE_C_COMPILER_TARGET)
        list(APPEND c_flags "--target=${CMAKE_C_COMPILER_TARGET}")
    endif()
    if(CMAKE_SYSROOT)
        list(APPEND c_flags "--sysroot=${CMAKE_SYSROOT}")
    endif()
    list(TRANSFORM c_flags PREPEND "-Clink-arg=" OUTPUT_VARIABLE rust_flags)
    list(JOIN c_flags " " c_flags)
    list(JOIN rust_flags " " rust_flags)
    set(cavalcade_cargo_environment
        "CC_${lower}=${CMAKE_C_COMPILER}" "AR_${lower}=${CMAKE_AR}" "CFLAGS_${lower}=${c_flags}"
        "CARGO_TARGET_${upper}_LINKER=${CMAKE_C_COMPILER}" "CARGO_TARGET_${upper}_RUSTFLAGS=${rust_flags}")
endif()
