# The guard's own GPU code, which shim/gpu/zone_kernels.cpp embeds.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/zones.cu)
set(compile ${NVCC} -std=c++17 -ccbin ${CMAKE_CXX_COMPILER} -Werror all-warnings ${source})
foreach(architecture 75 80 90 100 120)
  list(APPEND machine_code -gencode arch=compute_${architecture},code=sm_${architecture})
endforeach()

add_custom_command(OUTPUT ${GENERATED}/zones.fatbin DEPENDS zones.cu zones.h VERBATIM
                   COMMAND ${compile} -fatbin -no-compress ${machine_code} -o ${GENERATED}/zones.fatbin)

# nvcc 13 labels its PTX for its own driver and sm_75, though these kernels need neither.
add_custom_command(OUTPUT ${GENERATED}/zones.ptx DEPENDS zones.cu zones.h VERBATIM
                   COMMAND ${compile} -ptx -arch=compute_75 -o ${GENERATED}/zones.ptx
                   COMMAND sed -i -e "s/^\\.version .*/.version 7.0/" -e "s/^\\.target .*/.target sm_50/" ${GENERATED}/zones.ptx)

add_custom_target(kernels DEPENDS ${GENERATED}/zones.fatbin ${GENERATED}/zones.ptx)
