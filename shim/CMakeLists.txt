find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(PRIVATE_FOLDER ${PROJECT_BINARY_DIR}/lib/cudaguard)
add_compile_options(-ffunction-sections -fdata-sections)
# libgcc stays shared: a private copy aborts when the host throws through it. Dropping unused sections also drops
# the parts of libstdc++ that need a glibc newer than 2.34.
add_link_options(-static-libstdc++ LINKER:--gc-sections,--as-needed)

file(GLOB core_sources CONFIGURE_DEPENDS support/*.cpp options/*.cpp stack/*.cpp gpu/*.cpp state/*.cpp report/*.cpp rules/*.cpp)
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC . .. PRIVATE ${GENERATED})
add_dependencies(core kernels)
set_source_files_properties(gpu/zone_kernels.cpp PROPERTIES OBJECT_DEPENDS "${GENERATED}/zones.fatbin;${GENERATED}/zones.ptx"
                            COMPILE_OPTIONS -Wa,-I${GENERATED})
target_link_libraries(core PUBLIC cuda_headers fmt::fmt-header-only)

file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.cpp)
add_library(guard SHARED ${hook_sources})
target_link_libraries(guard PRIVATE core)
target_link_options(guard PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-z,defs,-z,nodelete,-z,now)
set_target_properties(guard PROPERTIES OUTPUT_NAME cudaguard LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(cli ${cli_sources})
target_link_libraries(cli PRIVATE core CLI11::CLI11)
target_compile_definitions(cli PRIVATE CUDAGUARD_VERSION="${PROJECT_VERSION}")
set_target_properties(cli PROPERTIES OUTPUT_NAME cudaguard RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(GLOB helper_sources CONFIGURE_DEPENDS helper/*.cpp)
add_executable(helper ${helper_sources})
target_include_directories(helper PRIVATE .)
target_link_libraries(helper PRIVATE dw elf)
# An RPATH, unlike a RUNPATH, also serves libdw's own dependencies.
target_link_options(helper PRIVATE LINKER:--disable-new-dtags)
set_target_properties(helper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PRIVATE_FOLDER} BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN")

# Private copies, so that bin and lib work on a machine without these packages.
foreach(name libunwind.so.8 libdw.so.1 libelf.so.1 libz.so.1 liblzma.so.5 libbz2.so.1.0)
  find_library(path_of_${name} ${name} REQUIRED)
  file(REAL_PATH ${path_of_${name}} original)
  configure_file(${original} ${PRIVATE_FOLDER}/${name} COPYONLY)
endforeach()
