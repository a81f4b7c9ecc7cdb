# Makes cavalcade::static and cavalcade::shared, from cavalcade_include_dir and cavalcade_library_dir.
set(cavalcade_static_library
    "${cavalcade_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}cavalcade_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(cavalcade_shared_library
    "${cavalcade_library_dir}/${CMAKE_SHARED_LIBRARY_PREFIX}cavalcade_c${CMAKE_SHARED_LIBRARY_SUFFIX}")

# What Rust's standard library needs.
set(cavalcade_system_libraries pthread m ${CMAKE_DL_LIBS})

if(TARGET cavalcade::static)
    return()
endif()

add_library(cavalcade::static STATIC IMPORTED GLOBAL)
set_target_properties(cavalcade::static PROPERTIES
    IMPORTED_LOCATION "${cavalcade_static_library}"
    INTERFACE_INCLUDE_DIRECTORIES "${cavalcade_include_dir}"
    INTERFACE_LINK_LIBRARIES "${cavalcade_system_libraries}")

add_library(cavalcade::shared SHARED IMPORTED GLOBAL)
set_target_properties(cavalcade::shared PROPERTIES
    IMPORTED_LOCATION "${cavalcade_shared_library}"
    INTERFACE_INCLUDE_DIRECTORIES "${cavalcade_include_dir}")
if(APPLE)
    set_target_properties(cavalcade::shared PROPERTIES IMPORTED_SONAME "@rpath/libcavalcade_c.dylib")
else()
    set_target_properties(cavalcade::shared PROPERTIES IMPORTED_NO_SONAME TRUE)
endif()
