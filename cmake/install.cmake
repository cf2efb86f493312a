# bin and lib must stay side by side, since each finds the other by a relative path. So the library goes to lib on
# every system, never to lib64.
set(documents share/doc/cudaguard)
install(TARGETS cli DESTINATION bin)
install(TARGETS guard DESTINATION lib)
install(FILES shim/api/cudaguard.h DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cudaguard DESTINATION lib USE_SOURCE_PERMISSIONS)
install(FILES README.md LICENSE NOTICE DESTINATION ${documents})
install(DIRECTORY docs DESTINATION ${documents})

add_custom_command(OUTPUT ${GENERATED}/cudaguard.1 ${GENERATED}/cudaguard.bash DEPENDS cli
                   COMMAND cli --print-man > ${GENERATED}/cudaguard.1
                   COMMAND cli --print-completion > ${GENERATED}/cudaguard.bash)
add_custom_target(product ALL DEPENDS guard helper ${GENERATED}/cudaguard.1)
install(FILES ${GENERATED}/cudaguard.1 DESTINATION share/man/man1)
install(FILES ${GENERATED}/cudaguard.bash DESTINATION share/bash-completion/completions RENAME cudaguard)

# The terms of each bundled library, as the package that it came from states them.
foreach(package libunwind8 libdw1 libelf1 zlib1g liblzma5 libbz2-1.0 libzstd-dev liblz4-dev libminizip-dev libfmt-dev
                libcli11-dev nlohmann-json3-dev rapidjson-dev libstdc++6)
  find_file(terms_of_${package} NAMES ${package}/copyright ${package}t64/copyright PATH_SUFFIXES share/doc)
  if(terms_of_${package})
    install(FILES ${terms_of_${package}} DESTINATION ${documents}/notices RENAME ${package})
  endif()
endforeach()
install(DIRECTORY ${CUDAGUARD_MORE_NOTICES} DESTINATION ${documents}/notices)
foreach(licence GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  install(FILES /usr/share/common-licenses/${licence} DESTINATION ${documents}/notices OPTIONAL)
endforeach()
